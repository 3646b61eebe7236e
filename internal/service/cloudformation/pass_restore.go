package cloudformation

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
)

// restore undoes a failed update: it returns to the resources that were replaced, and gives those that were
// changed their stored specs again. What the update made is deleted afterwards, by cleanUp.
func (p *pass) restore() error {
	if err := p.reinstate(); err != nil {
		return err
	}
	needs := map[string][]string{}
	for name, r := range p.current {
		if needs[name] = r.Spec.Needs; r.Stable != nil {
			needs[name] = r.Stable.Needs
		}
	}
	unfinished := map[string]bool{}
	for _, name := range plan.Order(needs) {
		if p.spent() {
			return nil
		}
		r := p.current[name]
		if p.running(r) || !slices.ContainsFunc(needs[name], func(other string) bool { return unfinished[other] }) {
			if err := p.restoreOne(r); err != nil {
				return err
			}
		}
		unfinished[name] = !p.succeeded(r)
	}
	switch failures := p.failures(); {
	case slices.ContainsFunc(p.all, p.running):
		return nil
	case failures != "":
		return p.stack.enter(p.call, updateRollbackFailed, failures)
	}
	return p.stack.enter(p.call, updateRollbackCleanup, "")
}

// reinstate does nothing after the first pass of a rollback.
func (p *pass) reinstate() error {
	for _, r := range p.all {
		if r.Fresh && r.Standing != dropped {
			r.Standing = dropped
			delete(p.current, r.LogicalID)
			// It is not saved as taken up, since its failure was the update's and not the rollback's.
			if err := receipts.Update(p.call.Tx, *r); err != nil {
				return err
			}
		}
	}
	for _, r := range p.all {
		if r.Standing == replaced {
			r.Standing, p.current[r.LogicalID] = current, r
			if err := p.announce(r, updateComplete, ""); err != nil {
				return err
			}
			if err := receipts.Update(p.call.Tx, *r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) restoreOne(r *receipt) error {
	switch {
	case p.running(r):
		return p.pollUpdate(r)
	case p.taken(r):
		return nil
	case r.Stable == nil && r.Status.failed():
		return p.mark(r, updateComplete, "")
	case r.Stable == nil:
		return p.save(r)
	}
	reason := ""
	if slices.Contains(p.stack.Skip, r.LogicalID) {
		reason = "Resource skipped during UpdateRollback"
	} else if r.From != nil || plan.Compare(p.typeOf(r), r.Spec, *r.Stable).Touches() {
		return p.update(r, *r.Stable)
	}
	r.Spec, r.Stable, r.From, r.Action, r.Progress, r.Roll = *r.Stable, nil, nil, "", "", nil
	return p.mark(r, updateComplete, reason)
}
