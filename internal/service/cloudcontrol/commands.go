package cloudcontrol

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// changeInput is what the three operations that change a resource share.
type changeInput struct {
	TypeName    string `wire:",required"`
	RoleArn     string
	ClientToken string
}

// submit stores a request, once for each client token. Its fill runs as the request's actor.
func (s *Service) submit(c *api.Call, action string, in changeInput, arguments any, fill func(*api.Call, resource.Type, *request) error) (progressOutput, error) {
	if err := authorize(c, action); err != nil {
		return progressOutput{}, err
	}
	token := api.ClientToken{Operation: serviceName, Token: in.ClientToken, Arguments: arguments}
	if replay, err := c.Replay(token); err != nil {
		return progressOutput{}, err
	} else if replay.SameArguments {
		r, err := findRequest(c, replay.ID)
		return progressOutput{r.progressEvent}, err
	} else if replay.ID != "" {
		return progressOutput{}, clientTokenConflict.Errorf("The client token was used for another request.")
	}
	r, err := s.newRequest(c, in, fill)
	if err != nil {
		return progressOutput{}, err
	}
	if err := requests.Insert(c.Tx, r); err != nil {
		return progressOutput{}, err
	}
	c.Tx.Notify(submitted, r.Token)
	return progressOutput{r.progressEvent}, c.Remember(token, r.Token)
}

func (s *Service) newRequest(c *api.Call, in changeInput, fill func(*api.Call, resource.Type, *request) error) (r request, err error) {
	t, err := s.typeNamed(in.TypeName)
	if err != nil {
		return r, err
	}
	if err := delegate.PassRole(c, in.RoleArn); err != nil {
		return r, err
	}
	r = request{Scope: c.Scope, Desired: "{}", Previous: "{}", progressEvent: progressEvent{Token: uuid.NewString(), TypeName: in.TypeName, Status: inProgress, Updated: c.Now}}
	if r.Actor, err = delegate.For(c, s.config.Sessions, in.RoleArn, ""); err != nil {
		return r, err
	}
	if err := c.As(r.Actor.Principal, func(c *api.Call) error { return fill(c, t, &r) }); err != nil || r.Identifier == "" {
		return r, err
	}
	n, err := requests.Count(c.Tx, "WHERE scope = $1 AND type = $2 AND identifier = $3 AND status = $4", r.Scope, r.TypeName, r.Identifier, inProgress)
	if err == nil && n > 0 {
		err = concurrentOperation.Errorf("Another request is in progress for the %s %s.", r.TypeName, r.Identifier)
	}
	return r, err
}

func (r *request) want(t resource.Type, properties resource.Properties) error {
	if refusal, ok := errors.AsType[*api.Error](t.Check(properties)); ok {
		return invalid.Errorf("Model validation failed: %s", refusal.Message)
	}
	text, err := json.Marshal(properties)
	r.Desired = string(text)
	return err
}

type createInput struct {
	changeInput
	DesiredState string `wire:",required"`
}

func (s *Service) createResource(c *api.Call, in createInput) (progressOutput, error) {
	return s.submit(c, "CreateResource", in.changeInput, in, func(_ *api.Call, t resource.Type, r *request) error {
		properties, err := parseModel("DesiredState", in.DesiredState)
		if err != nil {
			return err
		}
		r.Operation = create
		return r.want(t, properties)
	})
}

type updateInput struct {
	changeInput
	Identifier    string `wire:",required"`
	PatchDocument string `wire:",required"`
}

func (s *Service) updateResource(c *api.Call, in updateInput) (progressOutput, error) {
	return s.submit(c, "UpdateResource", in.changeInput, in, func(c *api.Call, t resource.Type, r *request) error {
		state, err := read(c, t, in.Identifier)
		if err != nil {
			return err
		}
		properties, err := patched(state, in.PatchDocument)
		if err != nil {
			return err
		}
		if err := r.want(t, properties); err != nil {
			return err
		}
		if fixed := t.Replaces(state.Properties, properties); len(fixed) > 0 {
			return notUpdatable.Errorf("Invalid patch update: createOnlyProperties [/properties/%s] cannot be updated", strings.Join(fixed, ", /properties/"))
		}
		previous, err := json.Marshal(state.Properties)
		r.Operation, r.Identifier, r.UID, r.Previous = update, state.ID, state.UID, string(previous)
		return err
	})
}

type deleteInput struct {
	changeInput
	Identifier string `wire:",required"`
}

func (s *Service) deleteResource(c *api.Call, in deleteInput) (progressOutput, error) {
	return s.submit(c, "DeleteResource", in.changeInput, in, func(c *api.Call, t resource.Type, r *request) error {
		state, err := read(c, t, in.Identifier)
		r.Operation, r.Identifier, r.UID = remove, in.Identifier, state.UID
		// As on AWS, it is the request that fails, and not the call.
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == resourceNotFound {
			r.fail(delegate.NotFound.Errorf("%s", refusal.Message))
			return nil
		}
		return err
	})
}
