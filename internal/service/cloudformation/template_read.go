package cloudformation

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// getTemplateInput's stage changes nothing, since no template has a transform.
type getTemplateInput struct{ StackName, ChangeSetName, TemplateStage string }

type getTemplateOutput struct {
	TemplateBody    string
	StagesAvailable []string
}

func getTemplate(c *api.Call, in getTemplateInput) (out getTemplateOutput, err error) {
	id, err := in.deploymentID(c)
	if err != nil {
		return out, err
	}
	body, err := templateBody(c.Tx, id)
	return getTemplateOutput{body, []string{"Original", "Processed"}}, err
}

func (in getTemplateInput) deploymentID(c *api.Call) (string, error) {
	if in.ChangeSetName != "" {
		_, cs, err := changeSetRef{in.ChangeSetName, in.StackName}.find(c, "GetTemplate")
		return cs.DeploymentID, err
	}
	if in.StackName == "" {
		return "", invalid.Errorf("StackName is required if ChangeSetName is not specified.")
	}
	st, err := find(c, "GetTemplate", in.StackName)
	if err != nil {
		return "", err
	}
	return st.DeploymentID, nil
}

type templateFacts struct {
	Description, CapabilitiesReason string
	Capabilities                    []string
}

func (s *Service) factsOf(t *template.Template) templateFacts {
	f := templateFacts{Description: t.Description}
	if needed, resources := plan.Capability(s.config.Types, t); needed != "" {
		f.Capabilities = []string{string(needed)}
		f.CapabilitiesReason = "The following resource(s) require capabilities: [" + strings.Join(typesOf(t, resources), ", ") + "]"
	}
	return f
}

func typesOf(t *template.Template, resources []string) []string {
	types := make([]string, len(resources))
	for i, name := range resources {
		types[i] = t.Resources[name].Type
	}
	slices.Sort(types)
	return slices.Compact(types)
}

type declaredParameter struct {
	ParameterKey, Description string
	DefaultValue              *string
	NoEcho                    bool
}

func declarationOf(key string, p template.Parameter) declaredParameter {
	if p.NoEcho && p.Default != nil {
		p.Default = new(masked)
	}
	return declaredParameter{key, p.Description, p.Default, p.NoEcho}
}

type validateOutput struct {
	templateFacts
	Parameters []declaredParameter `wire:",always"`
}

func (s *Service) validateTemplate(c *api.Call, in templateSource) (out validateOutput, err error) {
	if err := c.Authorize("cloudformation:ValidateTemplate", "*"); err != nil {
		return out, err
	}
	_, t, err := s.templateFor(c, nil, in, false)
	if err != nil {
		return out, err
	}
	out.templateFacts = s.factsOf(t)
	for _, key := range slices.Sorted(maps.Keys(t.Parameters)) {
		out.Parameters = append(out.Parameters, declarationOf(key, t.Parameters[key]))
	}
	return out, nil
}

type summaryInput struct {
	templateSource
	StackName string
}

type constraints struct{ AllowedValues []string }

type summarizedParameter struct {
	declaredParameter
	ParameterType        string
	ParameterConstraints constraints
}

type summaryOutput struct {
	templateFacts
	Parameters        []summarizedParameter `wire:",always"`
	ResourceTypes     []string
	Version, Metadata string
}

func (s *Service) getTemplateSummary(c *api.Call, in summaryInput) (out summaryOutput, err error) {
	var st *stack
	if in.StackName != "" {
		st, err = find(c, "GetTemplateSummary", in.StackName)
	} else {
		err = c.Authorize("cloudformation:GetTemplateSummary", "*")
	}
	if err != nil {
		return out, err
	}
	_, t, err := s.templateFor(c, st, in.templateSource, st != nil)
	if err != nil {
		return out, err
	}
	out = summaryOutput{templateFacts: s.factsOf(t), ResourceTypes: typesOf(t, t.Order), Version: template.FormatVersion}
	for _, key := range slices.Sorted(maps.Keys(t.Parameters)) {
		p := t.Parameters[key]
		out.Parameters = append(out.Parameters, summarizedParameter{declarationOf(key, p), p.Type, constraints{p.AllowedValues}})
	}
	if t.Metadata == nil {
		return out, nil
	}
	metadata, err := json.Marshal(t.Metadata)
	out.Metadata = string(metadata)
	return out, err
}
