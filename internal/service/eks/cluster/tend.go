package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/store"
)

// tend stores what was seen of the members, and takes the ladder's next step. If it took one, p is
// out of date and another pass follows. An obstacle is why the step could not be taken.
func (r *reconciler) tend(ctx context.Context, cl Cluster, p *plane) (stepped bool, obstacle issue, err error) {
	now := time.Now()
	if err := r.note(ctx, cl, p, now); err != nil {
		return false, issue{}, err
	}
	ladder := repair.Plane{Size: cl.Members, Order: p.order, WatchedSince: r.watchedSince}
	for _, s := range p.members {
		ladder.Members = append(ladder.Members, s.forRepair())
	}
	step := ladder.Next(now)
	if step.Action == repair.Wait {
		return false, issue{}, nil
	}
	err = r.write(ctx, cl, func(tx *store.Tx, cl Cluster) error {
		return errors.Join(r.take(tx, cl, step, p.order, now), publish(tx, cl))
	})
	if why, refused := obstacleOf(err); refused {
		return false, why, nil
	}
	if err == nil && cl.Replicated() {
		r.logStep(step, p.order)
	}
	return err == nil, issue{}, err
}

func (r *reconciler) logStep(step repair.Step, order *fleet.Order) {
	switch step.Action {
	case repair.Issue:
		r.executor.Log.Info("repairing the control plane", "order", step.Kind, "member", step.Member)
	case repair.Drop:
		r.executor.Log.Warn("an order failed or ran out of time", "order", step.Kind, "member", step.Member, "problem", order.Problem)
	case repair.Tell:
		r.executor.Log.Info("changing a member", "member", step.Member)
	}
}

// note writes only when a record changes, so a control plane at rest costs no transaction.
func (r *reconciler) note(ctx context.Context, cl Cluster, p *plane, now time.Time) error {
	var changed []Member
	moved := false
	for i := range p.members {
		// A lone member has no stand-in, so its standing would tell nobody anything.
		if s := &p.members[i]; cl.Replicated() && s.forRepair().Note(now) != s.Record {
			was := s.Record
			s.Record = s.forRepair().Note(now)
			changed, moved = append(changed, s.Member), moved || s.Standing != was.Standing || s.Role != was.Role
		}
	}
	if len(changed)+len(p.retired) == 0 {
		return nil
	}
	return r.write(ctx, cl, func(tx *store.Tx, cl Cluster) (err error) {
		for _, m := range changed {
			err = errors.Join(err, members.Update(tx, m))
		}
		for _, m := range p.retired {
			err = errors.Join(err, r.release(tx, cl, m))
		}
		if err != nil || !moved {
			return err
		}
		return publish(tx, cl)
	})
}

func (r *reconciler) take(tx *store.Tx, cl Cluster, step repair.Step, order *fleet.Order, now time.Time) error {
	all, err := Members(tx, cl.ID)
	if err != nil {
		return err
	}
	switch step.Action {
	case repair.Recruit:
		m, err := r.newMember(tx, cl, all)
		if err != nil {
			return err
		}
		m.Origin, m.Record = controlplane.Joined, repair.Record{Role: repair.Joining, Standing: repair.Down, ActedAt: now}
		return members.Insert(tx, m)
	case repair.Drop:
		return fleet.RemoveOrder(tx, order.ID)
	case repair.Settle:
		if err := fleet.RemoveOrder(tx, order.ID); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(all, func(m Member) bool { return m.ID == step.Member })
	if i < 0 {
		return nil
	}
	m := all[i]
	m.Record = m.After(step, now)
	return errors.Join(members.Update(tx, m), r.act(tx, cl, step, m, all))
}

// act does what a step does beyond the member's record.
func (r *reconciler) act(tx *store.Tx, cl Cluster, step repair.Step, m Member, all []Member) error {
	switch {
	case step.Action == repair.Issue:
		return r.issue(tx, fleet.Order{Kind: step.Kind, MachineID: step.Via, Subject: m.ID, Peer: m.Address})
	case step.Action == repair.Tell:
		spec, err := r.render(tx, cl, &m)
		if err != nil {
			return err
		}
		return errors.Join(members.Update(tx, m), fleet.SetSpec(tx, m.ID, spec))
	case step.Action == repair.Settle && step.Kind == fleet.AddLearner:
		for _, peer := range all {
			m.Peers = append(m.Peers, peer.peer())
		}
		return r.launch(tx, cl, m)
	case step.Action == repair.Settle && step.Kind == fleet.RemovePeer:
		return fleet.SetDesire(tx, m.ID, fleet.Destroy) // which also revokes its credential
	}
	return nil
}

func (r *reconciler) issue(tx *store.Tx, o fleet.Order) error {
	o.ID, o.Owner, o.Epoch, o.IssuedAt = "order-"+api.RandomHex(17), r.executor.ClusterID, r.executor.Epoch, time.Now()
	return fleet.IssueOrder(tx, o)
}

// advertise keeps the kubernetes Service on the members that serve. It runs apart from the
// probes, which must not wait for a write to Kubernetes.
func (r *reconciler) advertise(ctx context.Context, id string) (time.Duration, error) {
	var cl Cluster
	var all []Member
	err := r.executor.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if cl, err = Get(tx, id); err == nil {
			all, err = Members(tx, id)
		}
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return 0, nil
	case err != nil || !cl.Replicated() || !cl.Serving() || !slices.ContainsFunc(all, Member.Serves):
		return 0, err
	case controlplane.Advertise(ctx, r.executor.Kube, addressesInUse(all)) != nil:
		return memberPoll, nil //nolint:nilerr // it is called for just when a member has failed, so failures are usual
	}
	return 0, nil
}
