package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	listTimeout = 5 * time.Second
	// logTail is how many bytes of a kubelet's log are searched for its last line.
	logTail = 1024
)

// snapshot is all that the store says about a group at one moment.
type snapshot struct {
	cluster      cluster.Cluster
	group        group
	issues       []issue
	progress     []progress // by instance id
	rollout      *rolloutRow
	history      *History           // of that rollout
	releases     map[int]release    // by version of the group's launch template
	scalingGroup *autoscaling.Group // nil before it is made and after it has gone
	// machines has the status of each member of the Auto Scaling group that is not being terminated.
	machines map[string]fleet.Status
}

func (s *Service) read(tx *store.Tx, id string) (seen snapshot, err error) {
	if seen.group, err = groups.Get(tx, id); err != nil {
		return seen, err
	}
	if seen.cluster, err = cluster.Get(tx, seen.group.ClusterID); err != nil {
		return seen, err
	}
	if seen.issues, err = issuesOf(tx, id); err != nil {
		return seen, err
	}
	if seen.progress, err = progressRows.All(tx, "WHERE nodegroup_id = $1 ORDER BY instance_id", id); err != nil {
		return seen, err
	}
	if seen.rollout, err = rolloutOf(tx, id); err != nil {
		return seen, err
	}
	if seen.rollout != nil {
		if seen.history, err = latestHistory(tx, id); err != nil {
			return seen, err
		}
	}
	if seen.releases, err = releasesOf(tx, id); err != nil {
		return seen, err
	}
	scalingGroup, err := s.Scaling.Group(tx, seen.group.ScalingGroupID)
	if errors.Is(err, store.ErrNotFound) {
		return seen, nil
	}
	if err != nil {
		return seen, err
	}
	seen.scalingGroup = &scalingGroup
	seen.machines, err = machineStatuses(tx, scalingGroup.Instances)
	return seen, err
}

func machineStatuses(tx *store.Tx, members []autoscaling.Member) (map[string]fleet.Status, error) {
	statuses := map[string]fleet.Status{}
	for _, m := range members {
		if m.LifecycleState == autoscaling.Terminating {
			continue
		}
		status, err := fleet.GetStatus(tx, m.InstanceID)
		if err != nil {
			return nil, err
		}
		statuses[m.InstanceID] = status
	}
	return statuses, nil
}

func (s snapshot) members() []autoscaling.Member {
	if s.scalingGroup == nil {
		return nil
	}
	return s.scalingGroup.Instances
}

// member is zero for an instance that has left the Auto Scaling group.
func (s snapshot) member(id string) autoscaling.Member {
	if i := slices.IndexFunc(s.members(), func(m autoscaling.Member) bool { return m.InstanceID == id }); i >= 0 {
		return s.members()[i]
	}
	return autoscaling.Member{}
}

// instanceIDs lists in order the group's instances, and those that it had whose Nodes may be left.
func (s snapshot) instanceIDs() []string {
	var ids []string
	for _, p := range s.progress {
		ids = append(ids, p.InstanceID)
	}
	for _, m := range s.members() {
		ids = append(ids, m.InstanceID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// view joins the snapshot with the cluster's nodes, which are keyed by instance id.
func (s snapshot) view(nodes map[string]*corev1.Node, now time.Time) view {
	v := view{Now: now, Status: s.group.Status, Issues: s.issues, Desired: s.scalingGroup.Desired, Rolling: s.rollout.running()}
	if failure := s.scalingGroup.LastFailure; failure != nil && len(s.machines) < v.Desired {
		v.LaunchFailure = new(s.group.launchIssue(failure.Code, failure.Message))
	}
	for _, id := range s.instanceIDs() {
		n := nodes[id]
		if n == nil && s.member(id).InstanceID == "" {
			continue
		}
		machine, stays := s.machines[id]
		w := workerView{progress: progress{InstanceID: id, NodegroupID: s.group.ID}, Leaving: !stays, Machine: machine, Registered: n != nil}
		if i := slices.IndexFunc(s.progress, func(p progress) bool { return p.InstanceID == id }); i >= 0 {
			w.progress = s.progress[i]
		}
		// A Node says Ready for most of a minute after its machine has stopped.
		w.Ready = n != nil && readiness(n).Status == corev1.ConditionTrue && machine.Phase == fleet.Running
		v.Workers = append(v.Workers, w)
	}
	return v
}

func readiness(n *corev1.Node) corev1.NodeCondition {
	for _, condition := range n.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// listNodes keys the cluster's nodes by instance id, since anybody may change a node's labels.
func (r *reconciler) listNodes(ctx context.Context, s snapshot) (map[string]*corev1.Node, error) {
	if !s.cluster.Serving() {
		return nil, fmt.Errorf("the cluster is %s", s.cluster.Status)
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	all, err := client.Nodes.In(r.executor.Kube, "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	r.watchNodes()
	nodes := map[string]*corev1.Node{}
	for _, n := range all {
		nodes[node.InstanceID(n)] = n
	}
	return nodes, nil
}

// gather makes do with what the host can tell.
func (r *reconciler) gather(ctx context.Context, w workerView, n *corev1.Node) evidence {
	e := evidence{Machine: w.Machine, Registered: n != nil}
	if n != nil {
		e.NodeSays = readiness(n).Message
	}
	programs, programsErr := r.Hosts.Programs(ctx, w.InstanceID)
	log, logErr := r.Hosts.Log(ctx, w.InstanceID, worker.Kubelet, logTail)
	networkErr := r.executor.DB.Read(ctx, func(tx *store.Tx) error {
		way, err := cluster.WayFrom(tx, w.InstanceID)
		e.Blocked = way.Err()
		return err
	})
	if err := errors.Join(programsErr, logErr, networkErr); err != nil {
		r.executor.Log.Debug("asking a host about a worker", "machine", w.InstanceID, "error", err)
	}
	e.Programs, e.KubeletLog = programs, string(log)
	return e
}
