package cloudcontrol

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/store"
)

// submitted is notified with the token of a new request.
const submitted store.Topic = "cloudcontrol"

const (
	pollInterval = 100 * time.Millisecond
	// kept is how long a finished request can be looked up, as on AWS.
	kept = 7 * 24 * time.Hour
)

// Run carries requests out until ctx ends. Each step is one transaction, so any number of servers may run it.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log, Topics: []store.Topic{submitted},
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, "SELECT token FROM cloudcontrol_requests WHERE status = $1 OR updated < $2", inProgress, s.config.Calls.Now().Add(-kept))
		},
		Reconcile: func(ctx context.Context, token string) (again time.Duration, err error) {
			err = local.Preparing(ctx, func(ctx context.Context) error {
				return s.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
					again, err = s.advance(tx, token)
					return err
				})
			})
			return again, err
		},
	}).Run(ctx)
}

func (s *Service) advance(tx *store.Tx, token string) (again time.Duration, err error) {
	was, err := requests.Get(tx, token)
	now := s.config.Calls.Now()
	switch {
	case errors.Is(err, store.ErrNotFound):
		return 0, nil
	case err != nil:
		return 0, err
	case was.Status != inProgress && now.Sub(was.Updated) > kept:
		return 0, requests.Delete(tx, token)
	case was.Status != inProgress:
		return 0, nil
	}
	r := was
	if _, err := r.Actor.Renew(s.config.Calls.AsService(tx, delegate.Principal, r.Scope), s.config.Sessions); err != nil {
		return 0, err
	}
	c := api.NewCall(tx, s.config.Calls.Authorizer, r.Actor.Principal, r.Scope.Region, now)
	if refusal, err := delegate.Refusal(tx.Savepoint(func() error { return s.step(c, &r) })); err != nil {
		return 0, err
	} else if refusal != nil {
		r.fail(refusal)
	}
	if r.Status == inProgress {
		again = pollInterval
	}
	if r == was {
		return again, nil
	}
	r.Updated = now
	return again, requests.Update(tx, r)
}

// step calls the request's handler once, and only on the very resource that the request began with.
func (s *Service) step(c *api.Call, r *request) error {
	t, err := s.typeNamed(r.TypeName)
	if err != nil {
		return err
	}
	call := resource.Request{Call: c, ID: r.Identifier, Progress: r.Progress}
	if call.Properties, err = parseModel("DesiredState", r.Desired); err != nil {
		return err
	}
	if call.Previous, err = parseModel("The resource", r.Previous); err != nil {
		return err
	}
	if r.Identifier != "" {
		if _, err := delegate.Verify(t, call, r.UID); delegate.NotFound.Is(err) && r.Operation == remove {
			r.Status = success
			return nil
		} else if err != nil {
			return err
		}
	}
	outcome, err := map[string]func(resource.Request) (resource.Outcome, error){create: t.Create, update: t.Update, remove: t.Delete}[r.Operation](call)
	if err != nil {
		return err
	}
	if r.Progress = outcome.Progress; r.Operation != remove {
		r.Identifier, r.UID = outcome.ID, outcome.UID
	}
	if outcome.Done {
		r.Status = success
	}
	return nil
}

func (r *request) fail(refusal *api.Error) {
	r.Status, r.ErrorCode, r.Message = failed, handlerCode(r.Operation, refusal), fmt.Sprintf("%s (Error Code: %s)", refusal.Message, refusal.Code.Name)
}

// handlerCode sorts any service's refusal into Cloud Control's few codes.
func handlerCode(operation string, refusal *api.Error) string {
	switch name := refusal.Code.Name; {
	case refusal.Code == api.AccessDenied, refusal.Code == delegate.NotFound, refusal.Code == resource.NotStabilized, refusal.Code == resource.NotUpdatable:
		return name
	case operation == create && delegate.Conflict(refusal):
		return "AlreadyExists"
	case strings.Contains(name, "LimitExceeded"):
		return "ServiceLimitExceeded"
	case name == "DependencyViolation", delegate.Conflict(refusal), strings.Contains(name, "Conflict"):
		return "ResourceConflict"
	}
	return "InvalidRequest"
}
