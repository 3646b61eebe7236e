package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/store"
)

// snapshotRetry is how soon a scheduled snapshot that failed is tried again.
const snapshotRetry = time.Minute

// Schedule says when snapshots are taken, by the service clock, and how many are kept.
type Schedule struct {
	Interval time.Duration // 0 for never
	Keep     int           // of each reason, so that the schedule never pushes out a manual one
}

// due is when the next scheduled snapshot should be taken. Both methods take the snapshots newest first.
func (s Schedule) due(created time.Time, all []fleet.Snapshot) time.Time {
	switch i := slices.IndexFunc(all, func(s fleet.Snapshot) bool { return s.Reason == fleet.Scheduled }); {
	case i < 0:
		return created.Add(s.Interval)
	case all[i].State == fleet.SnapshotFailed:
		return all[i].TakenAt.Add(min(s.Interval, snapshotRetry))
	default:
		return all[i].TakenAt.Add(s.Interval)
	}
}

// expired never counts a failure against a snapshot that can be used. It keeps the last failure for whoever waits for it.
func (s Schedule) expired(all []fleet.Snapshot) (old []fleet.Snapshot) {
	type class struct {
		reason fleet.SnapshotReason
		state  fleet.SnapshotState
	}
	seen := map[class]int{}
	for _, snapshot := range all {
		c := class{snapshot.Reason, snapshot.State}
		if seen[c]++; c.state == fleet.SnapshotReady && seen[c] > max(s.Keep, 1) || c.state == fleet.SnapshotFailed && seen[c] > 1 {
			old = append(old, snapshot)
		}
	}
	return old
}

func newSnapshot(cl Cluster, reason fleet.SnapshotReason, now time.Time) fleet.Snapshot {
	return fleet.Snapshot{ID: "snap-" + api.RandomHex(17), Owner: cl.ID, Reason: reason, Version: cl.Version, TakenAt: now, State: fleet.SnapshotWanted}
}

// Snapshots lists those of a cluster's snapshots that can be restored, newest first.
func Snapshots(tx *store.Tx, clusterID string) ([]fleet.Snapshot, error) {
	all, err := fleet.SnapshotsOf(tx, clusterID)
	return slices.DeleteFunc(all, func(s fleet.Snapshot) bool { return s.State != fleet.SnapshotReady }), err
}

// RequestSnapshot asks the executor for a snapshot, which ends up ready or failed.
func (s *Service) RequestSnapshot(tx *store.Tx, clusterID string) (fleet.Snapshot, error) {
	cl, err := Get(tx, clusterID)
	if err != nil {
		return fleet.Snapshot{}, err
	}
	switch rec, err := runningRecovery(tx, cl.ID); {
	case err != nil:
		return fleet.Snapshot{}, err
	case rec != nil:
		return fleet.Snapshot{}, refusef("cluster %s is being restored", cl.Name)
	case !cl.Serving():
		return fleet.Snapshot{}, refusef("cluster %s is %s", cl.Name, cl.Status)
	}
	snapshot := newSnapshot(cl, fleet.Manual, s.config.Calls.Now())
	return snapshot, fleet.PutSnapshot(tx, snapshot)
}

func failSnapshot(tx *store.Tx, s fleet.Snapshot, problem string) error {
	s.State, s.Problem = fleet.SnapshotFailed, problem
	return fleet.PutSnapshot(tx, s)
}

// abandonSnapshots fails those that are not taken yet.
func abandonSnapshots(tx *store.Tx, clusterID string) error {
	all, err := fleet.SnapshotsOf(tx, clusterID)
	for _, s := range all {
		if s.State == fleet.SnapshotWanted {
			err = errors.Join(err, failSnapshot(tx, s, "the cluster is being restored"))
		}
	}
	return err
}

// keepSnapshots takes the snapshots that are wanted or due, one at a time, and removes old ones.
func (r *reconciler) keepSnapshots(ctx context.Context, id string) (time.Duration, error) {
	var again time.Duration
	var work func(*store.Tx) error
	decide := func(tx *store.Tx) (err error) {
		if again, work, err = r.nextSnapshotStep(tx, id); errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	}
	// Most passes have nothing to write. One that has decides again inside the write.
	if err := r.executor.DB.Read(ctx, decide); err != nil || work == nil {
		return again, err
	}
	return time.Millisecond, r.executor.Write(ctx, func(tx *store.Tx) error {
		if err := decide(tx); err != nil || work == nil {
			return err
		}
		return work(tx)
	})
}

func (r *reconciler) nextSnapshotStep(tx *store.Tx, id string) (again time.Duration, work func(*store.Tx) error, err error) {
	cl, err1 := Get(tx, id)
	rec, err2 := runningRecovery(tx, id)
	all, err3 := fleet.SnapshotsOf(tx, id)
	orders, err4 := fleet.OrdersOf(tx, id)
	if err := errors.Join(err1, err2, err3, err4); err != nil || rec != nil || !cl.Serving() {
		return 0, nil, err
	}
	if i := slices.IndexFunc(orders, func(o fleet.Order) bool { return o.Kind == fleet.SaveSnapshot }); i >= 0 {
		over, problem := repair.Outcome(orders[i], r.watchedSince, time.Now())
		if !over {
			return time.Second, nil, nil
		}
		return 0, func(tx *store.Tx) error { return r.closeSave(tx, orders[i], problem) }, nil
	}
	if i := slices.IndexFunc(all, func(s fleet.Snapshot) bool { return s.State == fleet.SnapshotWanted }); i >= 0 {
		return 0, func(tx *store.Tx) error { return r.orderSave(tx, all[i]) }, nil
	}
	if old := r.Snapshots.expired(all); len(old) > 0 {
		return 0, func(tx *store.Tx) error { return fleet.RemoveSnapshot(tx, old[0]) }, nil
	}
	if r.Snapshots.Interval == 0 {
		return 0, nil, nil
	}
	now := r.Calls.Now()
	if wait := r.Snapshots.due(cl.CreatedAt, all).Sub(now); wait > 0 {
		return wait, nil, nil
	}
	return 0, func(tx *store.Tx) error { return fleet.PutSnapshot(tx, newSnapshot(cl, fleet.Scheduled, now)) }, nil
}

func (r *reconciler) orderSave(tx *store.Tx, s fleet.Snapshot) error {
	all, err := Members(tx, s.Owner)
	if err != nil {
		return err
	}
	problem := "no member serves"
	for _, m := range where(all, Member.Serves) {
		switch seen, _, err := readSighting(tx, m); {
		case err != nil:
			return err
		case seen.unattended:
			problem = "no member that serves is on a host with a live server"
		case !seen.gone:
			return r.issue(tx, fleet.Order{Kind: fleet.SaveSnapshot, MachineID: m.ID, SnapshotID: s.ID})
		}
	}
	return failSnapshot(tx, s, problem)
}

func (r *reconciler) closeSave(tx *store.Tx, o fleet.Order, problem string) error {
	s, err := fleet.GetSnapshot(tx, o.SnapshotID)
	if err == nil && s.State == fleet.SnapshotWanted {
		r.executor.Log.Warn("a snapshot failed", "snapshot", s.ID, "problem", problem)
		err = failSnapshot(tx, s, cmp.Or(problem, "its host stored nothing"))
	}
	return errors.Join(err, fleet.RemoveOrder(tx, o.ID))
}
