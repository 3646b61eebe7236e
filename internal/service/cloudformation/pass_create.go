package cloudformation

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

const creationInitiated = "Resource creation Initiated"

func (p *pass) newReceipt(name string, spec plan.Spec) *receipt {
	return &receipt{StackID: p.stack.ID, LogicalID: name, OperationID: p.stack.OperationID, Standing: current, Fresh: true, Spec: spec, Action: creating}
}

// create makes a resource and its receipt. A refusal is why its properties could not be evaluated.
func (p *pass) create(name string, spec plan.Spec, refusal *api.Error) (err error) {
	r := p.newReceipt(name, spec)
	p.add(r)
	if err := p.announce(r, createInProgress, ""); err != nil {
		return err
	}
	var outcome resource.Outcome
	if refusal == nil {
		if outcome, refusal, err = p.make(r); err != nil {
			return err
		}
	}
	if refusal != nil {
		return p.fail(r, refusal)
	}
	return p.claim(r, outcome, createInProgress)
}

// replace makes a resource in the place of another, which stays until the whole update has succeeded.
func (p *pass) replace(old *receipt, spec plan.Spec) error {
	if err := p.announce(old, updateInProgress, "Requested update requires the creation of a new physical resource; hence creating one."); err != nil {
		return err
	}
	if p.stack.OnFailure == doNothing {
		return p.fail(old, resource.NotUpdatable.Errorf("Replacement type updates not supported on stack with disable-rollback."))
	}
	r := p.newReceipt(old.LogicalID, spec)
	outcome, refusal, err := p.make(r)
	if err != nil {
		return err
	}
	if refusal != nil {
		if name := p.typeOf(r).CustomName(spec.Properties); name != "" && name == p.typeOf(r).CustomName(old.Spec.Properties) && delegate.Conflict(refusal) {
			refusal.Message = "CloudFormation cannot update a stack when a custom-named resource requires replacing. Rename " + name + " and update the stack again."
		}
		return p.fail(old, refusal)
	}
	old.Standing, old.Status = replaced, updateComplete
	if err := p.save(old); err != nil {
		return err
	}
	p.add(r)
	return p.claim(r, outcome, updateInProgress)
}

func (p *pass) make(r *receipt) (outcome resource.Outcome, refusal *api.Error, err error) {
	refusal, err = p.attempt(func() (err error) {
		if err := p.verifyUsed(r.Spec); err != nil {
			return err
		}
		outcome, err = p.typeOf(r).Create(p.request(r))
		return err
	})
	return outcome, refusal, err
}

// verifyUsed keeps a stack from building on a stranger that has taken the name of one of its resources,
// such as by adding a node group to it. Referring to a resource needs no permission on AWS, so the account
// looks in the actor's place, and all that the actor learns is whether it is still the stack's.
func (p *pass) verifyUsed(spec plan.Spec) error {
	for _, name := range spec.Uses {
		used := p.current[name]
		if used == nil || used.Ref == used.UID {
			continue
		}
		request := p.request(used)
		request.Call = api.NewCall(p.call.Tx, p.config.Calls.Authorizer, accountOf(p.stack.Scope), p.stack.Scope.Region, p.call.Now)
		if _, err := delegate.Verify(p.typeOf(used), request, used.UID); err != nil {
			return err
		}
	}
	return nil
}

func accountOf(scope api.Scope) api.Principal {
	arn := "arn:" + scope.Partition + ":iam::" + scope.Account + ":root"
	return api.Principal{Kind: api.Root, Account: scope.Account, ARN: arn, UserID: scope.Account, EntityID: scope.Account, EntityARN: arn}
}

// claim writes the receipt of a resource that this transaction has made.
func (p *pass) claim(r *receipt, outcome resource.Outcome, inProgress status) error {
	r.note(outcome)
	if err := p.announce(r, inProgress, creationInitiated); err != nil {
		return err
	}
	if outcome.Done {
		if err := p.finish(r); err != nil {
			return err
		}
	}
	r.Phase = p.stack.phase()
	return receipts.Insert(p.call.Tx, *r)
}

// finish announces that a creation or an update has succeeded. The caller saves the receipt.
func (p *pass) finish(r *receipt) error {
	verb, _, _ := strings.Cut(string(r.Status), "_")
	r.Action, r.Progress, r.From, r.Roll = "", "", nil, nil
	return p.announce(r, status(verb+"_COMPLETE"), "")
}

func (p *pass) pollCreation(r *receipt) error {
	outcome, refusal, err := p.resume(r, p.typeOf(r).Create)
	switch {
	case err != nil:
		return err
	case refusal != nil:
		return p.fail(r, refusal)
	case !outcome.Done:
		return p.wait(r, outcome)
	}
	r.note(outcome)
	if err := p.finish(r); err != nil {
		return err
	}
	return p.save(r)
}

// resume calls a handler on a resource that exists.
func (p *pass) resume(r *receipt, handler func(resource.Request) (resource.Outcome, error)) (outcome resource.Outcome, refusal *api.Error, err error) {
	refusal, err = p.attempt(func() (err error) {
		if _, err := p.verify(r); err != nil {
			return err
		}
		outcome, err = handler(p.request(r))
		return err
	})
	return outcome, refusal, err
}

// wait stores what a handler that is not done has reported, if that is news.
func (p *pass) wait(r *receipt, outcome resource.Outcome) error {
	if slices.Equal([]string{r.Progress, r.UID, r.Ref}, []string{outcome.Progress, outcome.UID, outcome.Ref}) && maps.EqualFunc(r.Attributes, outcome.Attributes, template.Equal) {
		return nil
	}
	r.note(outcome)
	return p.save(r)
}
