package cloudformation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

type parsedDeployment struct {
	deployment
	*template.Bound
}

func (p *pass) target() (*parsedDeployment, error) {
	if known, ok := p.parsed.Load(p.stack.ID); ok && known.(*parsedDeployment).ID == p.stack.DeploymentID {
		return known.(*parsedDeployment), nil
	}
	d, bound, err := p.stack.load(p.call.Tx, p.stack.DeploymentID)
	if err != nil {
		return nil, err
	}
	target := &parsedDeployment{d, bound}
	p.parsed.Store(p.stack.ID, target)
	return target, nil
}

func (p *pass) surroundings() surroundings {
	return surroundings{&outside{call: p.call, services: p.config.Types.Services, stackID: p.stack.ID}, p.current}
}

// deploy creates and updates the template's resources, each as soon as those that it needs are ready.
// After a failure it starts no more, unless rollback is disabled.
func (p *pass) deploy() error {
	st := p.stack
	target, err := p.target()
	if err != nil {
		return err
	}
	if !st.Deadline.IsZero() && p.call.Now.After(st.Deadline) && st.Failure == "" {
		st.Failure, p.wrote = "Stack creation time exceeded the specified timeout.", true
	}
	stopping := st.Failure != "" || st.OnFailure != doNothing && slices.ContainsFunc(p.all, p.failed)
	for _, name := range target.Active {
		if p.spent() {
			return nil
		}
		if err := p.deployOne(target, name, stopping); err != nil {
			return err
		}
		stopping = stopping || st.OnFailure != doNothing && p.failed(p.current[name])
	}
	if stopping {
		if err := p.cancelCreations(); err != nil {
			return err
		}
	}
	switch failures := p.failures(); {
	case slices.ContainsFunc(p.all, p.running):
		return nil
	case st.Failure != "" || failures != "":
		return p.giveUp(cmp.Or(st.Failure, failures))
	}
	return p.succeed(target)
}

func (p *pass) deployOne(target *parsedDeployment, name string, stopping bool) error {
	r := p.current[name]
	switch {
	case p.awaitsCreation(r):
		return p.pollCreation(r)
	case p.running(r) && r.Status == updateInProgress:
		return p.pollUpdate(r)
	case p.taken(r) && !p.running(r):
		return nil
	case !p.running(r) && (stopping || slices.ContainsFunc(target.Needs[name], func(other string) bool { return !p.succeeded(p.current[other]) })):
		return nil
	}
	if r != nil && !r.whole() {
		// An earlier operation, with rollback disabled, left this half made.
		if err := p.remove(r); err != nil || !r.gone() {
			return err
		}
		if err := p.end(r); err != nil {
			return err
		}
		r = nil
	}
	var spec plan.Spec
	refusal, err := p.attempt(func() (err error) {
		spec, err = plan.SpecOf(target.Bound, name, target.Tags, p.surroundings())
		return err
	})
	switch {
	case err != nil:
		return err
	case r == nil:
		return p.create(name, spec, refusal)
	case refusal != nil:
		r.Status = updateInProgress
		return p.fail(r, refusal)
	}
	return p.change(r, spec)
}

func (p *pass) awaitsCreation(r *receipt) bool {
	return p.running(r) && r.Action == creating && r.Status != deleteInProgress
}

// cancelCreations stops waiting for resources that are about to be deleted. Updates run to their end,
// since a service would refuse to undo one that is still in progress.
func (p *pass) cancelCreations() error {
	for _, r := range p.all {
		if p.awaitsCreation(r) {
			verb, _, _ := strings.Cut(string(r.Status), "_")
			if err := p.mark(r, status(verb+"_FAILED"), "Resource creation cancelled"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) giveUp(reason string) error {
	st := p.stack
	st.Failure = "" // or it would stop the rollback too
	switch {
	case st.OnFailure == doNothing && st.Status == createInProgress:
		return st.enter(p.call, createFailed, reason)
	case st.OnFailure == doNothing:
		return st.enter(p.call, updateFailed, reason)
	case st.OnFailure == deleteAfter:
		st.Deleted = p.call.Now
		return st.enter(p.call, deleteInProgress, reason+" Delete requested by user.")
	case st.StableID == "":
		reason += " Rollback requested by user."
	}
	return st.enter(p.call, st.turnBack(), reason)
}

// succeed publishes the outputs. From then on nothing is rolled back.
func (p *pass) succeed(target *parsedDeployment) error {
	st := p.stack
	refusal, err := p.attempt(func() error {
		results, err := target.Results(p.surroundings())
		if err != nil {
			return err
		}
		if err := st.publish(p.call.Tx, results); err != nil {
			return err
		}
		st.Outputs = outputsOf(results)
		return nil
	})
	if err != nil {
		return err
	} else if refusal != nil {
		return p.giveUp(refusal.Message)
	}
	for _, r := range p.all {
		if r.Standing == current && !target.IsActive(r.LogicalID) {
			r.Standing = dropped
			if err := p.save(r); err != nil {
				return err
			}
		}
	}
	if err := p.call.Tx.Exec("UPDATE cfn_receipts SET fresh = FALSE, stable_spec = NULL WHERE stack_id = $1 AND standing <> $2", st.ID, ended); err != nil {
		return err
	}
	st.StableID = st.DeploymentID
	if st.Status == createInProgress {
		return st.enter(p.call, createComplete, "")
	}
	return st.enter(p.call, updateCleanup, "")
}
