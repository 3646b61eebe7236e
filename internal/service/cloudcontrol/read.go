package cloudcontrol

import (
	"cmp"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

func read(c *api.Call, t resource.Type, identifier string) (resource.State, error) {
	state, err := t.Read(resource.Request{Call: c, ID: identifier})
	if errors.Is(err, resource.ErrNotFound) {
		return state, resourceNotFound.Errorf("Resource of type '%s' with identifier '%.300s' was not found.", t.Name(), identifier)
	}
	return state, translated(err)
}

// translated gives another service's refusal a code that Cloud Control's clients know.
func translated(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != api.AccessDenied && refusal.Code != api.NotImplemented {
		return invalidRequest.Errorf("%s (Error Code: %s)", refusal.Message, refusal.Code.Name)
	}
	return err
}

type description struct{ Identifier, Properties string }

func describe(c *api.Call, t resource.Type, identifier string) (description, error) {
	state, err := read(c, t, identifier)
	if err != nil {
		return description{}, err
	}
	model, err := modelOf(state)
	return description{state.ID, string(model)}, err
}

type getInput struct {
	TypeName   string `wire:",required"`
	Identifier string `wire:",required"`
}

type getOutput struct {
	TypeName            string
	ResourceDescription description
}

func (s *Service) getResource(c *api.Call, in getInput) (getOutput, error) {
	if err := authorize(c, "GetResource"); err != nil {
		return getOutput{}, err
	}
	t, err := s.typeNamed(in.TypeName)
	if err != nil {
		return getOutput{}, err
	}
	d, err := describe(c, t, in.Identifier)
	return getOutput{in.TypeName, d}, err
}

type listInput struct {
	TypeName      string `wire:",required"`
	ResourceModel string
	MaxResults    *int
	NextToken     string
}

type listOutput struct {
	TypeName             string
	ResourceDescriptions []description `wire:",always"`
	NextToken            string
}

func (s *Service) listResources(c *api.Call, in listInput) (out listOutput, err error) {
	if err := authorize(c, "ListResources"); err != nil {
		return out, err
	}
	t, err := s.typeNamed(in.TypeName)
	if err != nil {
		return out, err
	}
	l, err := listing("ListResources/"+in.TypeName+in.ResourceModel, in.NextToken, in.MaxResults)
	if err != nil {
		return out, err
	}
	parent, err := parseModel("ResourceModel", cmp.Or(in.ResourceModel, "{}"))
	if err != nil {
		return out, err
	}
	identifiers, err := t.List(resource.Request{Call: c, Properties: parent})
	if err != nil {
		return out, translated(err)
	}
	out.TypeName = in.TypeName
	if identifiers, out.NextToken, err = api.Page(c.Scope, l, identifiers, func(id string) string { return id }); err != nil {
		return out, err
	}
	for _, id := range identifiers {
		// Permission to list is enough for the identifier.
		d, err := describe(c, t, id)
		if api.AccessDenied.Is(err) {
			d = description{id, "{}"}
		} else if err != nil {
			return out, err
		}
		out.ResourceDescriptions = append(out.ResourceDescriptions, d)
	}
	return out, nil
}
