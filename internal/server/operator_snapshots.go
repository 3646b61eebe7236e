package server

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	outcomePoll = 100 * time.Millisecond
	// regrowTimeout is how long a recovery waits for the other members once the first serves.
	regrowTimeout = 5 * time.Minute
)

// errRehearsal rolls back a transaction that ran only for its checks.
var errRehearsal = errors.New("only a rehearsal")

func clusterRefusal(err error) error {
	if refused, ok := errors.AsType[cluster.Refusal](err); ok {
		return operator.Refusal(refused)
	}
	return err
}

func describeSnapshot(s fleet.Snapshot) operator.Snapshot {
	return operator.Snapshot{ID: s.ID, TakenAt: s.TakenAt.UTC(), Reason: string(s.Reason), Version: s.Version, Size: s.Size, Revision: s.Revision}
}

// awaitRows reads until done says so. The work may be another server's.
func (b backend) awaitRows(ctx context.Context, done func(*store.Tx) (bool, error)) error {
	for {
		if ok, err := store.Load(ctx, b.db, done); errors.Is(err, store.ErrNotFound) {
			return operator.Refusal("the cluster or the snapshot was deleted meanwhile")
		} else if ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(outcomePoll):
		}
	}
}

func (b backend) SaveSnapshot(ctx context.Context, name string) (operator.Snapshot, error) {
	cl, err := b.findCluster(ctx, name)
	if err != nil {
		return operator.Snapshot{}, err
	}
	var s fleet.Snapshot
	err = b.db.Write(ctx, func(tx *store.Tx) (err error) {
		s, err = b.clusters.RequestSnapshot(tx, cl.ID)
		return err
	})
	if err != nil {
		return operator.Snapshot{}, clusterRefusal(err)
	}
	err = b.awaitRows(ctx, func(tx *store.Tx) (_ bool, err error) {
		s, err = fleet.GetSnapshot(tx, s.ID)
		return s.State != fleet.SnapshotWanted, err
	})
	if s.State == fleet.SnapshotFailed {
		err = operator.Refusef("no snapshot of cluster %s could be taken: %s", cl.Name, s.Problem)
	}
	return describeSnapshot(s), err
}

func (b backend) Snapshots(ctx context.Context, name string) ([]operator.Snapshot, error) {
	cl, err := b.findCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	all, err := store.Load(ctx, b.db, func(tx *store.Tx) ([]fleet.Snapshot, error) { return cluster.Snapshots(tx, cl.ID) })
	described := make([]operator.Snapshot, len(all))
	for i, s := range all {
		described[i] = describeSnapshot(s)
	}
	return described, err
}

// checkedSnapshot reads the whole snapshot that a restore would use. For a reform it is zero.
func (b backend) checkedSnapshot(ctx context.Context, r operator.Recovery) (cl cluster.Cluster, s fleet.Snapshot, err error) {
	if cl, err = b.findCluster(ctx, r.Cluster); err != nil || r.Reform {
		return cl, s, err
	}
	if s, err = store.Load(ctx, b.db, func(tx *store.Tx) (fleet.Snapshot, error) { return cluster.ChooseSnapshot(tx, cl, r.Snapshot) }); err != nil {
		return cl, s, clusterRefusal(err)
	}
	if err = fleet.CopySnapshot(ctx, b.db, s, io.Discard); errors.Is(err, fleet.ErrCorruptSnapshot) {
		err = operator.Refusef("snapshot %s cannot be used, and nothing was stopped: %s", s.ID, err)
	}
	return cl, s, err
}

func (b backend) PlanRecovery(ctx context.Context, r operator.Recovery) (plan operator.RecoveryPlan, err error) {
	cl, s, err := b.checkedSnapshot(ctx, r)
	if err != nil {
		return plan, err
	}
	if !r.Reform {
		plan.Snapshot, plan.Age = describeSnapshot(s), b.clock.Now().Sub(s.TakenAt)
	}
	var members []cluster.Member
	err = b.db.Write(ctx, func(tx *store.Tx) (err error) {
		if members, err = cluster.Members(tx, cl.ID); err != nil {
			return err
		}
		if _, err := b.clusters.BeginRecovery(tx, cl.ID, s.ID, r.AssumeDead); err != nil {
			return err
		}
		return errRehearsal
	})
	if !errors.Is(err, errRehearsal) {
		return plan, clusterRefusal(err)
	}
	for _, m := range members {
		plan.Members = append(plan.Members, m.ID)
	}
	return plan, nil
}

func (b backend) Recover(ctx context.Context, r operator.Recovery) (operator.Snapshot, error) {
	cl, s, err := b.checkedSnapshot(ctx, r)
	if err != nil {
		return operator.Snapshot{}, err
	}
	var rec cluster.Recovery
	err = b.db.Write(ctx, func(tx *store.Tx) (err error) {
		rec, err = b.clusters.BeginRecovery(tx, cl.ID, s.ID, r.AssumeDead)
		return err
	})
	if err != nil {
		return operator.Snapshot{}, clusterRefusal(err)
	}
	b.Log.Warn("replacing a control plane", "cluster", cl.ID, "snapshot", s.ID, "reform", r.Reform, "assumedDead", r.AssumeDead)
	err = b.awaitRows(ctx, func(tx *store.Tx) (_ bool, err error) {
		switch rec, err = cluster.GetRecovery(tx, cl.ID, rec.Serial); {
		case err != nil:
			return false, err
		case rec.Stage == cluster.Superseded:
			return false, operator.Refusal("a later restore or reform has taken over")
		case rec.Problem != "":
			return false, operator.Refusef("the old members' disks are kept, and the recovery waits: %s", rec.Problem)
		case rec.Stage != cluster.Recovered:
			return false, nil
		}
		s, err = fleet.GetSnapshot(tx, rec.SnapshotID)
		return true, err
	})
	if err != nil {
		return operator.Snapshot{}, err
	}
	return describeSnapshot(s), b.awaitMembers(ctx, cl)
}

func (b backend) awaitMembers(ctx context.Context, cl cluster.Cluster) error {
	ctx, cancel := context.WithTimeoutCause(ctx, regrowTimeout,
		operator.Refusef("cluster %s serves again, but does not have all its members yet; see `slipway status`", cl.Name))
	defer cancel()
	return b.awaitRows(ctx, func(tx *store.Tx) (bool, error) {
		all, err := cluster.Members(tx, cl.ID)
		return len(all) == cl.Members && !slices.ContainsFunc(all, func(m cluster.Member) bool { return !m.Serves() }), err
	})
}
