// Package teardown deletes whatever of an account takes a host's processes, ports or disk. It acts
// as the account's root, through the services' own operations.
package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/store"
)

const agent = "slipway account delete"

// Service keeps no state: each step starts from what the account holds then.
type Service struct {
	db    *store.DB
	calls api.Calls

	// The two versions of Elastic Load Balancing share their names, so classic has the older one.
	current, classic *local.Services
}

// New takes the services whose resources it deletes.
func New(db *store.DB, calls api.Calls, services []api.Service) *Service {
	var current, classic []api.Service
	for _, s := range services {
		if slices.ContainsFunc(s.Operations, func(op api.Operation) bool { return op.Name() == "AttachLoadBalancerToSubnets" }) {
			classic = append(classic, s)
		} else {
			current = append(current, s)
		}
	}
	return &Service{db, calls, local.New(agent, current), local.New(agent, classic)}
}

// resource is one thing that must go.
type resource struct {
	title  string
	remove []request // empty while it is on its way out, or waits for another
}

// request is one call of an operation.
type request struct {
	services  *local.Services
	operation string
	input     local.Input
}

// region is an account's root at work in one Region.
type region struct {
	*Service
	call *api.Call
}

func (s *Service) in(tx *store.Tx, root api.Principal, name string) region {
	return region{s, api.NewCall(tx, s.calls.Authorizer, root, name, s.calls.Now())}
}

// Step asks for the deletions that can begin, and describes what is left. Once nothing is, it
// calls finish, in a transaction in which that is still so.
func (s *Service) Step(ctx context.Context, root api.Principal, finish func(*store.Tx) error) (left []string, err error) {
	// Most Regions are empty, and finding that out need not hold up other writers.
	busy, err := store.Load(ctx, s.db, func(tx *store.Tx) (busy []string, _ error) {
		for _, name := range api.Regions() {
			found, err := s.in(tx, root, name).survey()
			if err != nil {
				return nil, err
			}
			if len(found) > 0 {
				busy = append(busy, name)
			}
		}
		return busy, nil
	})
	if err != nil {
		return nil, err
	}
	err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
		if left, err = s.sweep(tx, root, busy); err != nil || len(left) > 0 {
			return err
		}
		if left, err = s.sweep(tx, root, api.Regions()); err != nil || len(left) > 0 {
			return err
		}
		for _, name := range api.Regions() {
			if err := s.in(tx, root, name).removeNetworks(); err != nil {
				return err
			}
		}
		return finish(tx)
	})
	return left, err
}

func (s *Service) sweep(tx *store.Tx, root api.Principal, regions []string) (left []string, err error) {
	for _, name := range regions {
		here, err := s.in(tx, root, name).sweep()
		if err != nil {
			return nil, err
		}
		left = append(left, here...)
	}
	return left, nil
}

// survey returns the resources by kind, in the order of their deletion.
func (r region) survey() (kinds [][]resource, err error) {
	for _, find := range []func() ([]resource, error){r.clusters, r.classicBalancers, r.balancers, r.instances, r.groups, r.volumes} {
		found, err := find()
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			kinds = append(kinds, found)
		}
	}
	return kinds, nil
}

// sweep leaves the later kinds alone after a refusal. A node group that cannot be deleted while
// it rolls would otherwise lose its instances at every step, and never finish.
func (r region) sweep() (left []string, err error) {
	kinds, err := r.survey()
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		refused := false
		for _, res := range kind {
			title := res.title + " in " + r.call.Scope.Region
			refusal, err := r.attempt(res.remove...)
			if err != nil {
				return nil, err
			}
			if refusal != "" {
				title, refused = fmt.Sprintf("%s (%s)", title, refusal), true
			}
			left = append(left, title)
		}
		if refused {
			break
		}
	}
	return left, nil
}

// attempt stops at the first refusal, and returns its message.
func (r region) attempt(requests ...request) (refusal string, err error) {
	for _, req := range requests {
		err := req.services.Invoke(r.call, req.operation, req.input, nil)
		if refused, ok := errors.AsType[*api.Error](err); ok {
			return refused.Message, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

func (r region) request(operation string, input local.Input) request {
	return request{r.current, operation, input}
}

func (r region) read(operation string, input local.Input, out any) error {
	return r.current.Invoke(r.call, operation, input, out)
}
