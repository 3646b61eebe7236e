package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	recoveryPoll = 200 * time.Millisecond
	maxAttempts  = 3
	// revisionsPerLife keeps apart the revisions before and after each recovery. Bumping by a fixed
	// amount would repeat revisions that clients have seen when one snapshot is restored twice.
	revisionsPerLife = 10_000_000_000
)

// recover takes a recovery one step further. The old members' disks stay until a new member serves.
func (r *reconciler) recover(ctx context.Context, cl Cluster, rec Recovery) (time.Duration, error) {
	p, err := r.look(ctx, cl)
	if err != nil {
		return 0, err
	}
	var nodes []*corev1.Node
	if len(p.members) == 1 && p.members[0].complete() {
		if nodes, err = client.Nodes.In(r.executor.Kube, "").List(ctx, metav1.ListOptions{}); err != nil {
			return 0, err
		}
	}
	next := rec
	err = r.write(ctx, cl, func(tx *store.Tx, cl Cluster) error {
		next = rec
		next.Problem = ""
		err := tx.Savepoint(func() error { return r.advance(tx, cl, &next, p) })
		if why, refused := obstacleOf(err); refused {
			next = rec
			next.Problem = why.message
		} else if err != nil {
			return err
		}
		if next.Stage == Recovered {
			if err := r.rebootStrangers(tx, cl, nodes); err != nil {
				return err
			}
		}
		if next.Stage != rec.Stage {
			next.Attempts = 0
			tx.Notify(Changed, cl.ID)
		} else if next.Attempts == rec.Attempts && next.Problem == rec.Problem {
			return nil
		}
		return recoveries.Update(tx, next)
	})
	if next.Problem != "" {
		return 10 * recoveryPoll, err
	}
	return recoveryPoll, err
}

func (r *reconciler) advance(tx *store.Tx, cl Cluster, rec *Recovery, p plane) error {
	orders, err := fleet.OrdersOf(tx, cl.ID)
	if err != nil {
		return err
	}
	var failure string
	for _, o := range orders {
		over, problem := repair.Outcome(o, r.watchedSince, time.Now())
		if !over {
			return nil
		}
		failure = cmp.Or(failure, problem)
	}
	switch {
	case rec.Stage == Fencing:
		return r.awaitFence(tx, cl, rec)
	case rec.Stage == Salvaging:
		return r.salvage(tx, cl, rec, failure)
	case len(p.members) == 0:
		return r.launchSeed(tx, cl)
	}
	return r.seed(tx, cl, rec, p.members[0], len(orders) > 0 && failure == "", failure)
}

// awaitFence goes on once each old member's host has reported it stopped, or is assumed dead.
func (*reconciler) awaitFence(tx *store.Tx, cl Cluster, rec *Recovery) error {
	if hosts, err := fleet.UnprovenHosts(tx, cl.ID); err != nil || len(hosts) > 0 {
		rec.Problem = unproven(hosts)
		return err
	}
	all, err := allMembers(tx, cl.ID)
	if err != nil {
		return err
	}
	for _, m := range all {
		s, exists, err := readSighting(tx, m)
		if err != nil || exists && !s.fenced() {
			if s.acted && s.seen.machine.Problem != "" {
				rec.Problem = fmt.Sprintf("member %s cannot be stopped: %s", m.ID, s.seen.machine.Problem)
			}
			return err
		}
	}
	if rec.Stage = Seeding; rec.SnapshotID == "" {
		rec.Stage = Salvaging
	}
	return nil
}

func (s sighting) stopped() bool { return s.acted && s.seen.machine.Phase == fleet.Stopped }

// fenced takes a lost host's member for stopped. Once the host is back, the member may run until the host reports otherwise.
func (s sighting) fenced() bool {
	return s.stopped() || s.unattended && s.seen.machine.Phase == fleet.Lost
}

// salvage makes a snapshot of each survivor's disk, and chooses the most advanced.
// It leaves out a disk that cannot be read only after several attempts.
func (r *reconciler) salvage(tx *store.Tx, cl Cluster, rec *Recovery, failure string) error {
	if rec.Attempts == 0 || failure != "" && rec.Attempts < maxAttempts {
		rec.Attempts++
		return errors.Join(fleet.RemoveOrdersOf(tx, cl.ID), abandonSnapshots(tx, cl.ID), r.orderSalvage(tx, cl, rec.BegunAt))
	}
	all, err := Snapshots(tx, cl.ID)
	if err != nil {
		return err
	}
	salvaged := slices.DeleteFunc(all, func(s fleet.Snapshot) bool { return s.Reason != fleet.Salvaged || s.TakenAt.Before(rec.BegunAt) })
	if len(salvaged) == 0 {
		rec.Problem = "no survivor's disk can be read (" + cmp.Or(failure, "there is none") + "); `slipway snapshot restore` brings back a snapshot"
		return nil
	}
	life, err := store.Value[int64](tx, "SELECT COALESCE(MAX(serial), 0) FROM eks_recoveries WHERE cluster_id = $1 AND stage = $2", cl.ID, Recovered)
	if err != nil {
		return err
	}
	best := mostAdvanced(salvaged, life)
	rec.SnapshotID, rec.Stage = best.ID, Seeding
	for _, s := range salvaged {
		if s.ID != best.ID {
			err = errors.Join(err, fleet.RemoveSnapshot(tx, s))
		}
	}
	return errors.Join(err, fleet.RemoveOrdersOf(tx, cl.ID), abandonSnapshots(tx, cl.ID))
}

// mostAdvanced prefers the members of the cluster's present life, which is the serial of its last recovery that succeeded.
// The seed of a later one that failed has the highest revision of all, and only an old snapshot's objects.
func mostAdvanced(salvaged []fleet.Snapshot, life int64) fleet.Snapshot {
	own := slices.DeleteFunc(slices.Clone(salvaged), func(s fleet.Snapshot) bool { return s.Revision/revisionsPerLife > life })
	if len(own) == 0 {
		own = salvaged
	}
	return slices.MaxFunc(own, func(a, b fleet.Snapshot) int { return cmp.Compare(a.Revision, b.Revision) })
}

// orderSalvage dates the snapshots by the recovery's beginning, since another host's clock may have set that.
func (r *reconciler) orderSalvage(tx *store.Tx, cl Cluster, begunAt time.Time) error {
	all, err := Members(tx, cl.ID)
	for _, m := range all {
		s, _, readErr := readSighting(tx, m)
		if err = errors.Join(err, readErr); s.stopped() {
			snapshot := newSnapshot(cl, fleet.Salvaged, begunAt)
			err = errors.Join(err, fleet.PutSnapshot(tx, snapshot), r.issue(tx, fleet.Order{Kind: fleet.SalvageSnapshot, MachineID: m.ID, SnapshotID: snapshot.ID}))
		}
	}
	return err
}

// launchSeed starts the first member of the new control plane. Its etcd waits for its data.
func (r *reconciler) launchSeed(tx *store.Tx, cl Cluster) error {
	m, err := r.placeSeed(tx, cl)
	if err != nil {
		return err
	}
	m.Origin, m.Peers, m.Record = controlplane.Restored, []controlplane.Peer{m.peer()}, repair.Settled(time.Now())
	return errors.Join(r.launch(tx, cl, m), publish(tx, cl))
}

// placeSeed takes an old member's interface over, and so needs no free address. One of several has to be
// known to be stopped for that. A lone member's is always taken, as its workers know no other address.
func (r *reconciler) placeSeed(tx *store.Tx, cl Cluster) (Member, error) {
	all, err := Members(tx, cl.ID)
	if err != nil {
		return Member{}, err
	}
	for _, old := range all {
		s, _, err := readSighting(tx, old)
		if err != nil {
			return Member{}, err
		}
		if old.InterfaceID != "" && (s.stopped() || !cl.Replicated()) {
			m := Member{ID: newMemberID(), ClusterID: cl.ID, InterfaceID: old.InterfaceID, Address: old.Address, Zone: old.Zone}
			old.InterfaceID = ""
			return m, members.Update(tx, old)
		}
	}
	return r.newMember(tx, cl, nil)
}

func (r *reconciler) seed(tx *store.Tx, cl Cluster, rec *Recovery, s sighting, planted bool, failure string) error {
	switch {
	case s.complete():
		rec.Stage = Recovered
		return finishRecovery(tx, cl)
	case s.gone || s.seen.machine.Phase == fleet.Failed || s.seen.crashing():
		rec.Problem = s.seen.diagnosis()
	case planted || s.seen.machine.Phase != fleet.Running:
	case rec.Attempts >= maxAttempts:
		rec.Problem = "the snapshot cannot be unpacked: " + failure
	default:
		snapshot, err := fleet.GetSnapshot(tx, rec.SnapshotID)
		if err != nil {
			return err
		}
		rec.Attempts++
		return errors.Join(fleet.RemoveOrdersOf(tx, cl.ID), r.issue(tx, fleet.Order{
			Kind: fleet.RestoreSnapshot, MachineID: s.ID, SnapshotID: snapshot.ID, Revision: max(rec.Serial*revisionsPerLife-snapshot.Revision, 1),
		}))
	}
	return nil
}

func finishRecovery(tx *store.Tx, cl Cluster) error {
	all, err := Members(tx, cl.ID)
	for _, m := range withRole(all, repair.Fenced) {
		m.Role = repair.Retired
		err = errors.Join(err, members.Update(tx, m), fleet.SetDesire(tx, m.ID, fleet.Destroy))
	}
	cl.IssueCode, cl.IssueMessage = "", ""
	return errors.Join(err, fleet.RemoveOrdersOf(tx, cl.ID), save(tx, cl))
}

// rebootStrangers restarts the workers that joined after the snapshot, as a kubelet registers its Node only when it starts.
func (r *reconciler) rebootStrangers(tx *store.Tx, cl Cluster, nodes []*corev1.Node) error {
	machines, err := fleet.MachinesOf(tx, cl.ID)
	if err != nil {
		return err
	}
	for _, m := range machines {
		if m.Kind != fleet.Worker || m.Desired != fleet.Run {
			continue
		}
		spec, err := fleet.GetSpec(tx, m.ID)
		if err == nil && !slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return n.Name == spec.Hostname }) {
			err = r.issue(tx, fleet.Order{Kind: fleet.RestartMachine, MachineID: m.ID, Subject: m.ID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
