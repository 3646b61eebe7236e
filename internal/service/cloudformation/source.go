package cloudformation

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// templateSource is how a request gives a template.
type templateSource struct{ TemplateBody, TemplateURL string }

func (s *Service) read(c *api.Call, in templateSource) (string, error) {
	switch {
	case (in.TemplateBody == "") == (in.TemplateURL == ""):
		return "", invalid.Errorf("Either TemplateURL or TemplateBody must be specified, and not both.")
	case in.TemplateURL != "":
		return "", api.NotBuilt("TemplateURL")
	case len(in.TemplateBody) > template.MaxInlineBytes:
		return "", invalid.Errorf("TemplateBody must have length less than or equal to %d bytes. Give a larger template by TemplateURL.", template.MaxInlineBytes)
	}
	return in.TemplateBody, nil
}

// templateFor returns the request's template or the stack's own, with its types checked.
func (s *Service) templateFor(c *api.Call, st *stack, in templateSource, usePrevious bool) (body string, t *template.Template, err error) {
	switch {
	case !usePrevious:
		body, err = s.read(c, in)
	case in != templateSource{}:
		err = invalid.Errorf("You cannot specify both a template and the use of the stack's own.")
	default:
		body, err = templateBody(c.Tx, st.DeploymentID)
	}
	if err != nil {
		return "", nil, err
	}
	if t, err = template.Parse(body); err != nil {
		return "", nil, err
	}
	return body, t, plan.CheckTypes(s.config.Types, t)
}
