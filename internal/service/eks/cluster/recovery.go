package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Refusal says why an operator's command cannot be carried out. Nothing has changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// RecoveryStage is how far a recovery has come.
type RecoveryStage string

// The stages, in their order.
const (
	Fencing    RecoveryStage = "fencing"   // the old members are being stopped
	Salvaging  RecoveryStage = "salvaging" // their disks are being read, if no snapshot was named
	Seeding    RecoveryStage = "seeding"   // a new member is being started on the snapshot
	Recovered  RecoveryStage = "recovered"
	Superseded RecoveryStage = "superseded" // by a later command
)

// Recovery replaces a control plane with one that holds a snapshot's objects. Only an operator
// begins one, as it can lose writes. Its row stays as the record of that.
type Recovery struct {
	ClusterID   string        `db:"cluster_id"`
	Serial      int64         `db:"serial"`
	SnapshotID  string        `db:"snapshot_id"` // empty until the most advanced survivor is known, if none was named
	AssumedDead []string      `db:"assumed_dead"`
	BegunAt     time.Time     `db:"begun_at"`
	Stage       RecoveryStage `db:"stage"`
	Attempts    int           `db:"attempts"` // at the stage's orders
	Problem     string        `db:"problem"`  // why it does not go on
}

var recoveries = store.NewTable[Recovery]("eks_recoveries", "cluster_id", "serial")

// GetRecovery returns one of a cluster's recoveries, or store.ErrNotFound.
func GetRecovery(tx *store.Tx, clusterID string, serial int64) (Recovery, error) {
	return recoveries.Get(tx, clusterID, serial)
}

func runningRecovery(tx *store.Tx, clusterID string) (*Recovery, error) {
	rec, err := recoveries.One(tx, "WHERE cluster_id = $1 AND stage NOT IN ($2, $3)", clusterID, Recovered, Superseded)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return &rec, err
}

// ChooseSnapshot returns the cluster's snapshot with this id, or its latest if the id is empty.
func ChooseSnapshot(tx *store.Tx, cl Cluster, id string) (fleet.Snapshot, error) {
	if id == "" {
		all, err := Snapshots(tx, cl.ID)
		if err != nil {
			return fleet.Snapshot{}, err
		}
		if len(all) == 0 {
			return fleet.Snapshot{}, refusef("cluster %s has no snapshot; `slipway snapshot save` takes one", cl.Name)
		}
		return all[0], nil
	}
	s, err := fleet.GetSnapshot(tx, id)
	switch {
	case errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadText) || err == nil && s.State != fleet.SnapshotReady:
		err = refusef("there is no snapshot %.64q; `slipway snapshot list` shows them", id)
	case err == nil && s.Owner != cl.ID:
		err = refusef("snapshot %s was taken of another cluster, whose certificates, keys and nodes are not those of %s", id, cl.Name)
	}
	return s, err
}

// BeginRecovery stops a cluster's members and revokes their credentials. The executor then restores the
// snapshot, whose content the caller has checked, or with none re-forms etcd from the most advanced survivor.
func (s *Service) BeginRecovery(tx *store.Tx, clusterID, snapshotID string, assumeDead []string) (Recovery, error) {
	cl, err := Get(tx, clusterID)
	if err != nil {
		return Recovery{}, err
	}
	if err := s.checkRecovery(tx, cl, snapshotID, assumeDead); err != nil {
		return Recovery{}, err
	}
	earlier, err := recoveries.Count(tx, "WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return Recovery{}, err
	}
	rec := Recovery{ClusterID: cl.ID, Serial: int64(earlier + 1), SnapshotID: snapshotID, AssumedDead: assumeDead, BegunAt: s.config.Calls.Now(), Stage: Fencing}
	cl.Generation, cl.IssueCode, cl.IssueMessage = cl.Generation+1, issueUnreachable, beingRestored
	return rec, errors.Join(
		tx.Exec("UPDATE eks_recoveries SET stage = $2 WHERE cluster_id = $1 AND stage <> $3", cl.ID, Superseded, Recovered),
		recoveries.Insert(tx, rec), fleet.RemoveOrdersOf(tx, cl.ID), abandonSnapshots(tx, cl.ID), fence(tx, cl), save(tx, cl))
}

const beingRestored = "The control plane is being restored."

func (s *Service) checkRecovery(tx *store.Tx, cl Cluster, snapshotID string, assumeDead []string) error {
	if !cl.Serving() {
		return refusef("cluster %s is %s", cl.Name, cl.Status)
	}
	if refusal, ok := errors.AsType[*api.Error](s.config.requireKey(tx, cl)); ok {
		return Refusal(refusal.Message)
	}
	for _, host := range assumeDead {
		switch err := fleet.AssumeDead(tx, host, time.Now()); {
		case errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadText):
			return refusef("there is no host %.64q; `slipway host list` shows them", host)
		case errors.Is(err, fleet.ErrHostAnswers):
			return refusef("host %s answers, so it cannot be assumed dead; leave out --assume-dead, and it stops its members itself", host)
		case err != nil:
			return err
		}
	}
	if hosts, err := fleet.UnprovenHosts(tx, cl.ID); err != nil || len(hosts) > 0 {
		return errors.Join(err, Refusal(unproven(hosts)))
	}
	if snapshotID != "" {
		_, err := ChooseSnapshot(tx, cl, snapshotID)
		return err
	}
	return checkReform(tx, cl)
}

func unproven(hosts []string) string {
	return fmt.Sprintf("an old member may still run on %s, which cannot be reached; bring that back, or make sure that it is off and add --assume-dead %s",
		strings.Join(hosts, " and "), strings.Join(hosts, " --assume-dead "))
}

// checkReform returns a Refusal unless the cluster has lost its quorum and a member's disk is left.
func checkReform(tx *store.Tx, cl Cluster) error {
	all, err := Members(tx, cl.ID)
	if err != nil {
		return err
	}
	if !cl.Replicated() {
		return refusef("cluster %s has one member, so it has no quorum to lose; `slipway snapshot restore` replaces its data", cl.Name)
	}
	// Beside fenced members, a voter is the seed of a recovery that has not succeeded.
	answering := slices.ContainsFunc(all, func(m Member) bool { return m.Role == repair.Voter && m.Standing != repair.Down })
	if answering && len(withRole(all, repair.Fenced)) == 0 {
		return refusef("cluster %s has a quorum, and replaces lost members by itself", cl.Name)
	}
	for _, m := range all {
		if s, exists, err := readSighting(tx, m); err != nil || exists && !s.gone {
			return err
		}
	}
	return refusef("no member of cluster %s is left; `slipway snapshot restore` brings back a snapshot", cl.Name)
}

func fence(tx *store.Tx, cl Cluster) error {
	all, err := Members(tx, cl.ID)
	for _, m := range all {
		m.Record = repair.Record{Role: repair.Fenced, Standing: repair.Down}
		err = errors.Join(err, members.Update(tx, m), fleet.SetDesire(tx, m.ID, fleet.Stop))
	}
	return errors.Join(err, publish(tx, cl))
}
