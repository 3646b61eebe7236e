package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/drain"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// terminationPause is how long AWS keeps a node that it has drained.
	terminationPause = time.Minute
	// drainPoll is how often the pods of a reserved worker are looked at.
	drainPoll = 250 * time.Millisecond
	// slowestDrainPoll is what that grows to while a budget or a lifecycle hook holds the worker.
	slowestDrainPoll = 2 * time.Second
	// quotedPods is how many of the pods that would not leave a failure names.
	quotedPods = 10
)

// rolling is one pass over a group that has a rollout.
type rolling struct {
	*reconciler
	snapshot
	nodes map[string]*corev1.Node
	seen  rollout.Group
	// reasons says, by instance id, why a worker has not joined or is not empty.
	reasons map[string]string
	// These are by instance id too, and only for the timeline.
	refusals map[string][]string
	cordoned map[string]bool
	now      time.Time
}

// roll acts on the reservations that are stored, and then stores the next step. No pod is ever
// evicted under a reservation that a crash could lose.
func (r *reconciler) roll(ctx context.Context, s snapshot, v view, nodes map[string]*corev1.Node) (time.Duration, error) {
	p := &rolling{
		reconciler: r, snapshot: s, nodes: nodes, now: v.Now,
		reasons: map[string]string{}, refusals: map[string][]string{}, cordoned: map[string]bool{},
	}
	p.observe(v)
	if v.Unreachable != "" {
		return retryPoll, p.outlast(ctx, v)
	}
	if err := p.cordon(ctx); apierrors.IsConflict(err) {
		return drainPoll, nil
	} else if err != nil {
		r.executor.Log.Warn("a rollout cannot change a node", "nodegroup", s.group.Name, "error", err)
	}
	if err := p.countPods(ctx); err != nil {
		return 0, err
	}
	p.evict(ctx)
	plan := s.rollout.Next(p.seen, v.Now, r.Clock.Pause(terminationPause))
	return pollFor(plan.Slots, v.Now), p.commit(ctx, plan)
}

// pollFor adds about a fortieth to a drain, so that a quick one stays quick and a blocked one is cheap.
func pollFor(slots []rollout.Slot, now time.Time) (again time.Duration) {
	for _, slot := range slots {
		held := rollout.EvictionTimeout - slot.Deadline.Sub(now)
		again = sooner(again, min(max(held/40, drainPoll), slowestDrainPoll))
	}
	return again
}

func sizesOf(g autoscaling.Group) rollout.Sizes {
	return rollout.Sizes{Min: g.Min, Max: g.Max, Desired: g.Desired}
}

func (p *rolling) observe(v view) {
	p.seen = rollout.Group{Sizes: sizesOf(*p.scalingGroup), Increases: p.scalingGroup.Increases}
	if v.LaunchFailure != nil {
		p.seen.Obstacle = v.LaunchFailure.failure()
	}
	for _, w := range v.Workers {
		member, refused := p.member(w.InstanceID), w.Machine.Phase == fleet.Failed
		if p.reasons[w.InstanceID] = w.Diagnosis; refused {
			p.reasons[w.InstanceID] = w.Machine.Problem
		}
		p.seen.Workers = append(p.seen.Workers, rollout.Worker{
			ID: w.InstanceID, Zone: member.Zone, Outdated: !p.releases[member.TemplateVersion].same(p.rollout.release),
			Ready: w.Ready, Leaving: w.Leaving, JoinBy: w.Deadline, Refused: refused,
		})
	}
}

func (i issue) failure() *rollout.Failure {
	e := i.updateError()
	return &rollout.Failure{Code: e.ErrorCode, Message: e.ErrorMessage, Resources: e.ResourceIDs}
}

// outlast plans nothing while the nodes cannot be seen, except to give up once that has become a health issue.
func (p *rolling) outlast(ctx context.Context, v view) error {
	issues := v.health().issues
	i := slices.IndexFunc(issues, func(i issue) bool { return i.Code == clusterUnreachable })
	if i < 0 || !p.rollout.running() {
		blind := p.timeline()
		blind.Waits = []rollout.Wait{{For: "the cluster's API server to answer"}}
		return p.noteTimeline(ctx, blind)
	}
	p.seen.Obstacle = issues[i].failure()
	return p.commit(ctx, p.rollout.Next(p.seen, v.Now, 0))
}

// cordon comes before any eviction, so that no pod moves to a node that is about to go.
func (p *rolling) cordon(ctx context.Context) (err error) {
	for _, w := range p.seen.Workers {
		n, change := p.nodes[w.ID], drain.Uncordon
		if p.rollout.Cordons(w) {
			change = drain.Cordon
		}
		if n == nil || w.Leaving {
			continue
		}
		if failure := change(ctx, p.executor.Kube, n); failure != nil {
			err, p.reasons[w.ID] = errors.Join(err, failure), failure.Error()
		} else {
			p.cordoned[w.ID] = p.rollout.Cordons(w)
		}
	}
	return err
}

// countPods is needed only to choose who goes, so it spares the API server while no slot can be filled.
func (p *rolling) countPods(ctx context.Context) error {
	draining := 0
	for _, w := range p.seen.Workers {
		if p.rollout.Reserved(w.ID) && !w.Leaving {
			draining++
		}
	}
	if phase := p.rollout.Phase; phase == rollout.Surging || phase == rollout.Replacing && draining == p.rollout.Budget {
		return nil
	}
	counts, err := drain.Census(ctx, p.executor.Kube)
	if err != nil {
		return fmt.Errorf("counting pods: %w", err)
	}
	for i, w := range p.seen.Workers {
		if n := p.nodes[w.ID]; n != nil {
			p.seen.Workers[i].Pods = counts[n.Name]
		}
	}
	return nil
}

func (p *rolling) evict(ctx context.Context) {
	for i, w := range p.seen.Workers {
		if p.rollout.Reserved(w.ID) && !w.Leaving {
			p.seen.Workers[i].Drained = p.evictFrom(ctx, w)
		}
	}
}

func (p *rolling) evictFrom(ctx context.Context, w rollout.Worker) (drained bool) {
	n := p.nodes[w.ID]
	if n == nil {
		return true
	}
	if !n.Spec.Unschedulable {
		return false // the next pass sees the cordon
	}
	left, err := drain.Step(ctx, p.executor.Kube, n.Name, p.rollout.Force)
	p.refusals[w.ID] = left.Refusals
	switch {
	case err != nil:
		p.reasons[w.ID] = err.Error()
	case len(left.Running) > 0:
		p.reasons[w.ID] = n.Name + " still runs " + strings.Join(left.Running[:min(len(left.Running), quotedPods)], ", ")
	case left.Terminating > 0 && w.Ready: // without a kubelet they would never vanish
		p.reasons[w.ID] = n.Name + " has pods that do not finish terminating"
	default:
		return true
	}
	return false
}

// commit writes only a plan that changes something, since every change of any node leads here.
func (p *rolling) commit(ctx context.Context, plan rollout.Plan) error {
	timeline := p.timelineAfter(plan)
	if reflect.DeepEqual(plan, rollout.Plan{State: p.rollout.State, Sizes: p.seen.Sizes}) {
		return p.noteTimeline(ctx, timeline)
	}
	return p.writeScaling(ctx, p.snapshot, func(c *api.Call) error {
		if err := p.scale(c, plan); err != nil {
			return err
		}
		if err := p.saveTimeline(c.Tx, timeline); err != nil {
			return err
		}
		c.Tx.Notify(changed, p.group.ClusterID)
		row := *p.rollout
		switch row.State = plan.State; {
		case plan.Failure != nil:
			return errors.Join(row.save(c.Tx), p.fail(c, *plan.Failure))
		case !plan.Done:
			return row.save(c.Tx)
		case row.running():
			return errors.Join(rollouts.Delete(c.Tx, row.NodegroupID), p.succeed(c))
		}
		return rollouts.Delete(c.Tx, row.NodegroupID)
	})
}

// writeScaling runs fn only if the Auto Scaling group is the one that the snapshot has, and has not
// changed. Its count of increases shows even a raise that has since been undone.
func (r *reconciler) writeScaling(ctx context.Context, s snapshot, fn func(*api.Call) error) error {
	return r.write(ctx, s, func(tx *store.Tx) error {
		live, err := r.Scaling.Group(tx, s.scalingGroup.ID)
		if errors.Is(err, store.ErrNotFound) || err == nil && !reflect.DeepEqual(live, *s.scalingGroup) {
			return executor.ErrOutdated
		}
		if err != nil {
			return err
		}
		return fn(r.asService(tx, s.cluster))
	})
}

func (p *rolling) scale(c *api.Call, plan rollout.Plan) error {
	id := p.scalingGroup.ID
	if plan.Terminate != "" {
		if err := p.Scaling.TerminateMember(c, id, plan.Terminate, plan.Sizes.Desired < p.seen.Desired); err != nil {
			return err
		}
	}
	return p.Scaling.Resize(c, id, plan.Sizes.Min, plan.Sizes.Max, plan.Sizes.Desired)
}

func (p *rolling) succeed(c *api.Call) error {
	g := p.group
	g.release, g.InstanceTypes = p.rollout.release, p.rollout.InstanceTypes
	return endUpdate(c, g, nil)
}

func (p *rolling) fail(c *api.Call, why rollout.Failure) error {
	failure := &eksapi.UpdateError{ErrorCode: why.Code, ErrorMessage: why.Message, ResourceIDs: why.Resources}
	if len(why.Resources) > 0 && p.reasons[why.Resources[0]] != "" {
		failure.ErrorMessage += " " + why.Resources[0] + ": " + p.reasons[why.Resources[0]]
	}
	if err := p.Scaling.SetTemplateVersion(c, p.scalingGroup.ID, p.rollout.PreviousTemplateVersion); err != nil {
		return err
	}
	return endUpdate(c, p.group, failure)
}

func endUpdate(c *api.Call, g group, failure *eksapi.UpdateError) error {
	g.Status, g.ModifiedAt = active, c.Now
	return errors.Join(save(c.Tx, g), finishUpdate(c.Tx, g, failure))
}
