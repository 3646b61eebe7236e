package cloudformation

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// change takes a resource that the stack has to a spec: by doing nothing, in place, or by replacing it.
func (p *pass) change(r *receipt, spec plan.Spec) error {
	d := plan.Compare(p.typeOf(r), *cmp.Or(r.From, &r.Spec), spec)
	switch {
	case len(d.Replacing) > 0:
		return p.replace(r, spec)
	case d.Touches() || r.From != nil:
		return p.update(r, spec)
	}
	if d.Any() || !slices.Equal(r.Spec.Needs, spec.Needs) || r.Spec.NoEcho != spec.NoEcho {
		r.Stable, r.Spec = cmp.Or(r.Stable, new(r.Spec)), spec
	}
	if d.Any() || r.Status.failed() {
		return p.mark(r, updateComplete, "")
	}
	return p.save(r)
}

// update starts to change a resource in place. If the first step is refused, the receipt stays as it was.
func (p *pass) update(r *receipt, spec plan.Spec) error {
	if err := p.announce(r, updateInProgress, ""); err != nil {
		return err
	}
	next := *r
	var outcome resource.Outcome
	refusal, err := p.attempt(func() error {
		state, err := p.verify(r)
		if err != nil {
			return err
		}
		if err := p.verifyUsed(spec); err != nil {
			return err
		}
		next.Stable, next.From, next.Spec = cmp.Or(r.Stable, new(r.Spec)), new(p.startingPoint(r, state)), spec
		next.Action, next.Progress, next.Roll = updating, "", nil
		outcome, err = p.typeOf(r).Update(p.request(&next))
		return err
	})
	if err != nil {
		return err
	} else if refusal != nil {
		return p.fail(r, refusal)
	}
	*r = next
	r.note(outcome)
	if err := p.save(r); err != nil || !outcome.Done {
		return err
	}
	return p.updated(r)
}

// startingPoint is the spec that a resource has. After an update that failed half-way, what cannot
// be seen is assumed to be still to do: so a retry applies it again, and a rollback undoes it.
func (p *pass) startingPoint(r *receipt, seen resource.State) plan.Spec {
	switch {
	case r.From == nil:
		return r.Spec
	case p.stack.Status == updateRollbackInProgress:
		return plan.Reached(r.Spec, *r.From, seen.Properties)
	}
	return plan.Reached(*r.From, r.Spec, seen.Properties)
}

func (p *pass) pollUpdate(r *receipt) error {
	if r.Roll != nil {
		return p.roll(r)
	}
	outcome, refusal, err := p.resume(r, p.typeOf(r).Update)
	switch {
	case err != nil:
		return err
	case refusal != nil:
		return p.fail(r, refusal)
	case !outcome.Done:
		return p.wait(r, outcome)
	}
	r.note(outcome)
	return p.updated(r)
}

// updated follows the type's own update with a rolling one, where the resource's UpdatePolicy asks for that.
func (p *pass) updated(r *receipt) error {
	if rolls, err := p.beginRoll(r); rolls || err != nil {
		return err
	}
	return p.completeUpdate(r)
}

func (p *pass) completeUpdate(r *receipt) error {
	if p.stack.Status == updateRollbackInProgress {
		r.Stable = nil
	}
	if err := p.finish(r); err != nil {
		return err
	}
	return p.save(r)
}
