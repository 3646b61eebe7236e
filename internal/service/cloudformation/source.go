package cloudformation

import (
	"errors"
	"net/url"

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
		return s.fetch(c, in.TemplateURL)
	case len(in.TemplateBody) > template.MaxInlineBytes:
		return "", invalid.Errorf("TemplateBody must have length less than or equal to %d bytes. Give a larger template by TemplateURL.", template.MaxInlineBytes)
	}
	return in.TemplateBody, nil
}

// fetch reads a template from this server's own S3. It never dials the URL.
func (s *Service) fetch(c *api.Call, location string) (string, error) {
	if s.config.Objects == nil {
		return "", api.NotBuilt("TemplateURL while S3 is forwarded")
	}
	at, err := url.Parse(location)
	if err != nil || at.Scheme != "https" && at.Scheme != "http" || at.RawQuery != "" {
		return "", invalid.Errorf("TemplateURL must be the http or https URL of an object in Slipway's S3, without a query.")
	}
	body, err := s.config.Objects.Fetch(c, at, template.MaxBytes)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		err = &api.Error{Code: invalid, Message: "TemplateURL is read from Slipway's own S3, which says: " + refusal.Message, Explanation: refusal.Explanation}
	}
	return string(body), err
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
