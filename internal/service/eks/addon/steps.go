package addon

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
)

// pass is one attempt at an add-on's step: what it starts from, and what it finds.
type pass struct {
	addon     addon
	inventory inventory
	wanted    []*apply.Object

	outcome
	handovers []handover // stored together with the verdict
}

// handover is a change in the custody of objects.
type handover struct {
	refs []apply.Ref
	to   custody
}

func (p *pass) hand(refs []apply.Ref, to custody) {
	if len(refs) > 0 {
		p.handovers = append(p.handovers, handover{refs, to})
	}
}

// attempt does what the add-on's step asks of the cluster. Every step is safe to repeat.
func (r *reconciler) attempt(ctx context.Context, p *pass) error {
	a, owned := p.addon, p.inventory.managedBy(p.addon.Name)
	if _, done := r.stamped.Load(a.ID); !done {
		// An object that admission keeps us from changing must not keep the add-on from being
		// deleted, and the steps that do change it will meet and report the same refusal.
		err := r.cluster.Stamp(ctx, owned)
		switch {
		case err == nil || apply.Rejected(err):
			r.stamped.Store(a.ID, true)
		case a.Step == removing && apply.WebhookDown(err):
			// The webhook may be among the objects that are to go.
		default:
			return err
		}
	}
	selections, err := r.selectObjects(ctx, owned, a.Name)
	if err != nil {
		return err
	}
	err = r.act(ctx, p, owned)
	r.watches.set(ctx, a.Name, append(selections, selectPods(p.health.Pods)...))
	return err
}

func (r *reconciler) act(ctx context.Context, p *pass, owned []apply.Ref) (err error) {
	switch p.addon.Step {
	case checking:
		return r.check(ctx, p)
	case applying:
		_, err = r.deliver(ctx, p, p.addon.Resolve.policy())
	case reverting:
		_, err = r.deliver(ctx, p, apply.Preserve)
	case awaiting, awaitingPrior, keeping:
		return r.keep(ctx, p)
	case removing:
		p.waiting, err = r.retire(ctx, p, owned)
	case releasing:
		p.hand(owned, selfManaged)
	case stopped:
	}
	return err
}

// check makes the dry run, and claims the objects if it passes: the manifest's, and those of a
// self-managed copy. An add-on whose first check fails owns nothing, so deleting it removes nothing.
func (r *reconciler) check(ctx context.Context, p *pass) error {
	name := p.addon.Name
	if err := p.inventory.checkClaim(name, p.wanted); err != nil {
		return err
	}
	if err := r.cluster.Check(ctx, p.wanted, p.addon.Resolve.policy()); err != nil {
		return err
	}
	p.hand(p.inventory.refs(func(e entry) bool { return e.Addon == name && e.Custody == selfManaged }), managed)
	p.hand(refsOf(p.wanted), managed)
	return nil
}

func (r *reconciler) deliver(ctx context.Context, p *pass, policy apply.Policy) ([]*apply.Object, error) {
	live, err := r.cluster.Apply(ctx, p.wanted, policy)
	if !apply.Missing(err) {
		return live, err
	}
	// The namespace may come to hold the user's objects too, so the add-on never owns it.
	namespace := &apply.Object{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(p.addon.Namespace)
	if err := r.cluster.Create(ctx, []*apply.Object{namespace}); err != nil {
		return nil, err
	}
	return r.cluster.Apply(ctx, p.wanted, policy)
}

// keep repairs drift and looks at the pods. What the manifest has dropped
// goes only once a rollback can no longer need it.
func (r *reconciler) keep(ctx context.Context, p *pass) error {
	live, err := r.deliver(ctx, p, apply.Preserve)
	if err != nil {
		return err
	}
	// Pods' times are real, and the step's are by the service clock.
	began := time.Now().Add(p.addon.Deadline.Add(-patience).Sub(r.clock.Now()))
	if p.health, err = r.cluster.Health(ctx, live, began); err != nil {
		return err
	}
	if p.addon.Step == keeping {
		_, err = r.retire(ctx, p, p.inventory.surplus(p.addon.Name, p.wanted))
	}
	return err
}

func (r *reconciler) retire(ctx context.Context, p *pass, refs []apply.Ref) (waiting bool, err error) {
	gone, err := r.cluster.Delete(ctx, refs)
	if gone {
		p.hand(refs, retired)
	}
	return !gone, err
}
