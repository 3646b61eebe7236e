package cloudformation

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// demolish deletes every resource, for a deletion or for the rollback of a creation.
func (p *pass) demolish() error {
	st := p.stack
	if over, err := p.removeAll(p.all, true); err != nil || !over {
		return err
	}
	complete, failed := deleteComplete, deleteFailed
	if st.Status == rollbackInProgress {
		complete, failed = rollbackComplete, rollbackFailed
	}
	if failures := p.failures(); failures != "" {
		return st.enter(p.call, failed, failures)
	}
	if err := keepImports(p.call.Tx, st, nil); err != nil {
		return err
	}
	return st.enter(p.call, complete, "")
}

// cleanUp deletes what an update or its rollback has left over. As on AWS, a resource that cannot be
// deleted then does not fail the stack, and is no longer the stack's.
func (p *pass) cleanUp() error {
	st := p.stack
	leftovers := slices.DeleteFunc(slices.Clone(p.all), func(r *receipt) bool { return r.Standing == current })
	if over, err := p.removeAll(leftovers, false); err != nil || !over {
		return err
	}
	reason := p.failures()
	for _, r := range leftovers {
		if err := p.end(r); err != nil {
			return err
		}
	}
	d, err := st.deployment(p.call.Tx)
	if err != nil {
		return err
	}
	if err := keepImports(p.call.Tx, st, d.Imports); err != nil {
		return err
	}
	if st.Status == updateCleanup {
		return st.enter(p.call, updateComplete, reason)
	}
	return st.enter(p.call, updateRollbackComplete, reason)
}

func (p *pass) end(r *receipt) error {
	if r.Standing = ended; p.current[r.LogicalID] == r {
		delete(p.current, r.LogicalID)
	}
	return p.save(r)
}

// removeAll deletes each resource once all that need it are gone, and reports whether nothing more can happen.
func (p *pass) removeAll(doomed []*receipt, failureBlocks bool) (over bool, err error) {
	byName, needs := map[string][]*receipt{}, map[string][]string{}
	for _, r := range doomed {
		byName[r.LogicalID], needs[r.LogicalID] = append(byName[r.LogicalID], r), append(needs[r.LogicalID], r.Spec.Needs...)
	}
	needed := map[string]bool{}
	for _, name := range slices.Backward(plan.Order(needs)) {
		for _, r := range byName[name] {
			if p.spent() {
				return false, nil
			}
			if !r.gone() && !p.failed(r) && (!needed[name] || p.running(r)) {
				if err := p.removeOrRetain(r); err != nil {
					return false, err
				}
			}
			if needed[name] || !r.gone() && (failureBlocks || !p.failed(r)) {
				for _, other := range r.Spec.Needs {
					needed[other] = true
				}
			}
		}
	}
	return !slices.ContainsFunc(doomed, p.running), nil
}

func (p *pass) removeOrRetain(r *receipt) error {
	if r.ID != "" && p.retains(r) {
		return p.mark(r, deleteSkipped, "")
	}
	if err := p.remove(r); err != nil || !p.stack.Force || !p.failed(r) {
		return err
	}
	return p.mark(r, deleteSkipped, r.Reason)
}

func (p *pass) retains(r *receipt) bool {
	st := p.stack
	if st.Status == deleteInProgress && slices.Contains(st.Skip, r.LogicalID) {
		return true
	}
	if successor := p.current[r.LogicalID]; r.Standing == replaced && successor != nil {
		return successor.Spec.UpdateReplacePolicy == template.Retain
	}
	if r.Fresh && (st.RetainExceptOnCreate || r.Spec.DeletionPolicy == template.RetainExceptOnCreate) {
		return false
	}
	return r.Spec.DeletionPolicy != template.Delete
}

// remove starts or polls a deletion. A resource that is not the receipt's counts as deleted, and is not touched.
func (p *pass) remove(r *receipt) error {
	if r.ID == "" {
		return p.mark(r, deleteComplete, "")
	}
	if !p.running(r) {
		if err := p.mark(r, deleteInProgress, ""); err != nil {
			return err
		}
	}
	next := *r
	if r.Action != deleting {
		next.Action, next.Progress = deleting, ""
	}
	outcome, refusal, err := p.resume(&next, p.typeOf(r).Delete)
	switch {
	case err != nil:
		return err
	case refusal != nil && refusal.Code == delegate.NotFound && r.Action != deleting:
		return p.mark(r, deleteComplete, refusal.Message)
	case refusal != nil && refusal.Code == delegate.NotFound, refusal == nil && outcome.Done:
		return p.mark(r, deleteComplete, "")
	case refusal != nil:
		if waits, err := p.stillCreating(r); waits || err != nil {
			return err
		}
		if r.Action == deleting {
			r.Progress = "" // so that another attempt asks the service again
		}
		return p.fail(r, refusal)
	case r.Action == deleting && r.Progress == outcome.Progress:
		return nil
	}
	r.Action, r.Progress = deleting, outcome.Progress
	return p.save(r)
}

// stillCreating reports whether a deletion was refused for a resource whose cancelled creation goes on.
// It is true once more when that has ended, so the deletion gets a last try.
func (p *pass) stillCreating(r *receipt) (bool, error) {
	if r.Action != creating {
		return false, nil
	}
	outcome, refusal, err := p.resume(r, p.typeOf(r).Create)
	if err != nil {
		return false, err
	}
	if refusal == nil && !outcome.Done {
		return true, p.wait(r, outcome)
	}
	if refusal == nil {
		r.note(outcome)
	}
	r.Action, r.Progress = deleting, ""
	return true, p.save(r)
}
