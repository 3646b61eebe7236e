package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/drain"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// drainPause is how long AWS lets pods leave before it terminates their instances anyway.
	drainPause = 5 * time.Minute
	// shortestDrain leaves a pod that heeds TERM the time to stop, whatever the clock's timing.
	shortestDrain = 3 * time.Second
	// deletePoll is how often a deletion looks at pods, and at whatever is in its way.
	deletePoll = 200 * time.Millisecond
)

func (s *Service) deleteNodegroup(c *api.Call, in reference) (output, error) {
	cl, g, err := s.open(c, "eks:DeleteNodegroup", in)
	if err != nil {
		return output{}, err
	}
	if g.Status != deleting {
		g.Status, g.Generation, g.ModifiedAt = deleting, g.Generation+1, c.Now
		g.DrainDeadline = c.Now.Add(max(s.Clock.Pause(drainPause), shortestDrain))
		abandoned := &eksapi.UpdateError{ErrorCode: "Unknown", ErrorMessage: "The node group was deleted.", ResourceIDs: []string{g.Name}}
		if err := errors.Join(save(c.Tx, g), setIssues(c.Tx, g.ID, nil), finishUpdate(c.Tx, g, abandoned)); err != nil {
			return output{}, err
		}
	}
	return describe(c.Tx, cl, g)
}

func finishUpdate(tx *store.Tx, g group, failure *eksapi.UpdateError) error {
	running, err := eksapi.RunningUpdate(tx, g.ID)
	if err != nil || running == nil {
		return err
	}
	return eksapi.FinishUpdate(tx, running.ID, failure)
}

// tearDown starts from the top on every pass. The row goes last, so the group stays DELETING until all that it owns is gone.
func (r *reconciler) tearDown(ctx context.Context, s snapshot) (time.Duration, error) {
	// Nodes that cannot be listed cannot be drained either, and must not keep the group from going.
	nodes, _ := r.listNodes(ctx, s)
	own := s.ownNodes(nodes)
	if deadline := s.group.DrainDeadline; !deadline.IsZero() {
		if r.Clock.Now().Before(deadline) && !r.drained(ctx, own) {
			return deletePoll, nil
		}
		return deletePoll, r.remove(ctx, s, r.terminate)
	}
	if s.scalingGroup != nil || len(own) > 0 {
		return deletePoll, nil // Auto Scaling ends the instances, and the cluster's node task deletes their Nodes
	}
	if err := r.unmapRole(ctx, s); err != nil {
		return 0, err
	}
	return deletePoll, r.remove(ctx, s, r.forget)
}

func (s snapshot) ownNodes(nodes map[string]*corev1.Node) []*corev1.Node {
	var own []*corev1.Node
	for _, id := range s.instanceIDs() {
		if n := nodes[id]; n != nil {
			own = append(own, n)
		}
	}
	return own
}

// drained cordons every node before it evicts from any, so that no pod moves to a node that is about to go.
func (r *reconciler) drained(ctx context.Context, nodes []*corev1.Node) bool {
	for _, n := range nodes {
		if err := drain.Cordon(ctx, r.executor.Kube, n); err != nil {
			r.executor.Log.Debug("draining", "error", err)
			return false
		}
	}
	empty := true
	// Pods never leave a node that is not Ready, so there is nothing to wait for there.
	for _, n := range slices.DeleteFunc(nodes, func(n *corev1.Node) bool { return readiness(n).Status != corev1.ConditionTrue }) {
		left, err := drain.Evict(ctx, r.executor.Kube, n.Name)
		if err != nil {
			r.executor.Log.Debug("draining", "error", err)
		}
		empty = empty && left == 0 && err == nil
	}
	return empty
}

func (r *reconciler) unmapRole(ctx context.Context, s snapshot) error {
	if !s.cluster.Serving() {
		return nil
	}
	// Under this lock, a group that is made with the same role maps it only after this has unmapped it.
	r.roles.Lock()
	defer r.roles.Unlock()
	shared, err := store.Load(ctx, r.executor.DB, s.group.sharesRole)
	if err != nil || shared {
		return err
	}
	if err := r.Access.UnmapNodeRole(ctx, r.executor, s.cluster, s.group.RoleARN); err != nil {
		return fmt.Errorf("removing %s from aws-auth: %w", s.group.RoleARN, err)
	}
	return nil
}

// sharesRole leaves out groups that are being deleted, or two of them could each leave the role to the other.
// Their kubelets have certificates by now, and need the role no more.
func (g group) sharesRole(tx *store.Tx) (bool, error) {
	others, err := groups.Count(tx, "WHERE cluster_id = $1 AND role_arn = $2 AND status <> $3", g.ClusterID, g.RoleARN, deleting)
	return others > 0, err
}

// remove takes one step of a deletion, and shows another service's refusal as a health issue.
func (r *reconciler) remove(ctx context.Context, s snapshot, step func(*api.Call, snapshot) error) error {
	return r.write(ctx, s, func(tx *store.Tx) error {
		err := tx.Savepoint(func() error { return step(r.asService(tx, s.cluster), s) })
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			return setIssues(tx, s.group.ID, []issue{{"InternalFailure", "The node group cannot be removed yet: " + refusal.Message, []string{s.group.Name}}})
		}
		return err
	})
}

// terminate first notes the instances, as their Nodes may outlast them.
func (r *reconciler) terminate(c *api.Call, s snapshot) error {
	var all []progress
	for _, id := range s.instanceIDs() {
		all = append(all, progress{InstanceID: id, NodegroupID: s.group.ID})
	}
	s.group.DrainDeadline = time.Time{}
	if err := errors.Join(setProgress(c.Tx, s.group.ID, all), save(c.Tx, s.group)); err != nil {
		return err
	}
	return r.Scaling.DeleteManaged(c, s.group.ScalingGroupID)
}

func (r *reconciler) forget(c *api.Call, s snapshot) error {
	g := s.group
	if err := r.discard(c, g); err != nil {
		return err
	}
	shared, err := g.sharesRole(c.Tx)
	if err == nil && !shared {
		err = r.Access.DismissNodeRole(c.Tx, s.cluster, g.RoleARN)
	}
	if err != nil {
		return err
	}
	if err := eksapi.RemoveResource(c.Tx, g.ARN); err != nil {
		return err
	}
	c.Tx.Notify(changed, g.ClusterID)
	return groups.Delete(c.Tx, g.ID)
}
