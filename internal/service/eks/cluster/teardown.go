package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// blockedPoll is how often a deletion looks again at something that is in its way.
const blockedPoll = 500 * time.Millisecond

// tearDown starts from the top on every pass. The row goes last, so the cluster stays
// DELETING, and says what holds it, until all that it owns is gone.
func (r *reconciler) tearDown(ctx context.Context, seen Cluster) (time.Duration, error) {
	var blocker issue
	var gone bool
	err := r.write(ctx, seen, func(tx *store.Tx, cl Cluster) error {
		blocker, gone = issue{}, false
		left, err := retireMachines(tx, cl.ID, fleet.Destroy)
		if err != nil {
			return err
		}
		if len(left) > 0 {
			blocker, err = stuckMachine(tx, left)
			return err
		}
		err = tx.Savepoint(func() error { return r.remove(tx, cl) })
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			blocker = issue{issueConflict, "The cluster cannot be removed yet: " + refusal.Message}
			return nil
		}
		gone = true
		return err
	})
	if err != nil || gone {
		return 0, err
	}
	return blockedPoll, r.reportIssue(ctx, seen, blocker)
}

// retireMachines closes a cluster's endpoint, stops or destroys its machines, and returns those that still exist.
func retireMachines(tx *store.Tx, clusterID string, desire fleet.Desire) ([]fleet.Machine, error) {
	machines, err := fleet.MachinesOf(tx, clusterID)
	if err != nil {
		return nil, err
	}
	for _, m := range machines {
		if err := fleet.SetDesire(tx, m.ID, desire); err != nil {
			return nil, err
		}
	}
	return machines, fleet.RemoveForward(tx, clusterID)
}

func stuckMachine(tx *store.Tx, machines []fleet.Machine) (issue, error) {
	for _, m := range machines {
		status, err := fleet.GetStatus(tx, m.ID)
		if err != nil {
			return issue{}, err
		}
		if m.Desired == fleet.Destroy && status.Generation == m.Generation && status.Phase == fleet.Failed {
			return issue{issueConflict, fmt.Sprintf("Machine %s cannot be removed yet: %s", m.ID, status.Problem)}, nil
		}
	}
	return issue{}, nil
}

func (r *reconciler) remove(tx *store.Tx, cl Cluster) error {
	c := r.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope)
	all, err := allMembers(tx, cl.ID)
	if err != nil {
		return err
	}
	for _, m := range all {
		if err := r.release(tx, cl, m); err != nil {
			return err
		}
	}
	if err := errors.Join(fleet.RemoveOrdersOf(tx, cl.ID), fleet.RemoveSnapshotsOf(tx, cl.ID)); err != nil {
		return err
	}
	if err := r.Network.DeleteManagedGroup(c, cl.ClusterGroupID); err != nil {
		return err
	}
	if err := errors.Join(eksapi.Forget(tx, cl.ID), r.discardEncryption(tx, cl.ID), spares.Delete(tx, cl.ID)); err != nil {
		return err
	}
	tx.Notify(Changed, cl.ID)
	return clusters.Delete(tx, cl.ID)
}
