package nodegroup

import (
	"cmp"
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

const (
	// repairWait is how long a node may be not Ready before it is replaced.
	repairWait = 30 * time.Minute

	// By default, repair stops in a group of more than smallGroup nodes while more than
	// this percentage is unhealthy: the cause is then unlikely to lie in the nodes.
	defaultUnhealthyPercentage = 20
	smallGroup                 = 5
)

// repairConfig is a group's nodeRepairConfig. At most one of each pair is set.
type repairConfig struct {
	Enabled                             *bool `db:"node_repair"`
	MaxUnhealthyNodeThresholdCount      *int  `db:"repair_unhealthy_count"`
	MaxUnhealthyNodeThresholdPercentage *int  `db:"repair_unhealthy_percentage"`
	MaxParallelNodesRepairedCount       *int  `db:"repair_parallel_count"`
	MaxParallelNodesRepairedPercentage  *int  `db:"repair_parallel_percentage"`
}

func (r repairConfig) on() bool { return toggle{r.Enabled}.on() }

func (r repairConfig) check() error {
	return cmp.Or(
		r.checkLimit("maxUnhealthyNodeThreshold", r.MaxUnhealthyNodeThresholdCount, r.MaxUnhealthyNodeThresholdPercentage),
		r.checkLimit("maxParallelNodesRepaired", r.MaxParallelNodesRepairedCount, r.MaxParallelNodesRepairedPercentage),
	)
}

func (r repairConfig) checkLimit(name string, count, percentage *int) error {
	switch {
	case count == nil && percentage == nil:
	case !r.on():
		return eksapi.InvalidParameter.Errorf("nodeRepairConfig takes %sCount or %[1]sPercentage only if it is enabled.", name)
	case count != nil && percentage != nil:
		return eksapi.InvalidParameter.Errorf("nodeRepairConfig takes %sCount or %[1]sPercentage, and not both.", name)
	case count != nil && *count < 1:
		return eksapi.InvalidParameter.Errorf("nodeRepairConfig's %sCount is %d; it must be at least 1.", name, *count)
	case percentage != nil && (*percentage < 1 || *percentage > 100):
		return eksapi.InvalidParameter.Errorf("nodeRepairConfig's %sPercentage is %d; it must be between 1 and 100.", name, *percentage)
	}
	return nil
}

func (r repairConfig) tooMany(unhealthy, nodes int) bool {
	switch {
	case r.MaxUnhealthyNodeThresholdCount != nil:
		return unhealthy > *r.MaxUnhealthyNodeThresholdCount
	case r.MaxUnhealthyNodeThresholdPercentage != nil:
		return unhealthy*100 > *r.MaxUnhealthyNodeThresholdPercentage*nodes
	}
	return nodes > smallGroup && unhealthy*100 > defaultUnhealthyPercentage*nodes
}

func (r repairConfig) parallel(unhealthy int) int {
	if percentage := r.MaxParallelNodesRepairedPercentage; percentage != nil {
		return (unhealthy**percentage + 99) / 100
	}
	return *cmp.Or(r.MaxParallelNodesRepairedCount, &unhealthy)
}

// repairAt follows the deadline, which was set when the worker was first seen not to be Ready.
func (w workerView) repairAt() time.Time { return w.Deadline.Add(repairWait - joinTimeout) }

// dead reports a node whose machine its host can no longer start, as EC2's status checks would.
func (w workerView) dead(now time.Time) bool {
	return w.Registered && w.Machine.Phase == fleet.Failed && w.overdue(now)
}

// nextRepair picks one worker to replace. If there is none, it says when to look again, or 0.
func (r repairConfig) nextRepair(v view) (id string, recheck time.Duration) {
	unhealthy, underWay := 0, max(v.Desired-v.staying(), 0)
	for _, w := range v.Workers {
		switch left := w.repairAt().Sub(v.Now); {
		case w.dead(v.Now):
			return w.InstanceID, 0
		case w.Leaving || w.Ready:
		case !w.Registered && !w.overdue(v.Now):
			underWay++
		case left > 0 || w.Deadline.IsZero():
			unhealthy, recheck = unhealthy+1, sooner(recheck, left)
		default:
			unhealthy, id = unhealthy+1, cmp.Or(id, w.InstanceID)
		}
	}
	if !r.on() {
		return "", 0
	}
	if r.tooMany(unhealthy, v.Desired) || underWay >= r.parallel(unhealthy+underWay) {
		return "", recheck
	}
	return id, recheck
}

// sooner picks between two waits, either of which may be none.
func sooner(a, b time.Duration) time.Duration {
	if a <= 0 || b > 0 && b < a {
		return max(b, 0)
	}
	return a
}

// repair does not drain: a node that is not Ready cannot stop its pods.
func (r *reconciler) repair(ctx context.Context, s snapshot, v view) (time.Duration, error) {
	if v.Status == creating || v.Unreachable != "" {
		return 0, nil
	}
	id, recheck := s.group.nextRepair(v)
	if id == "" {
		return recheck, nil
	}
	return 0, r.writeScaling(ctx, s, func(c *api.Call) error { return r.Scaling.TerminateMember(c, s.scalingGroup.ID, id, false) })
}
