package rolling

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// BatchLimit is how long, by the service clock, a group may take to be at its capacity again.
const BatchLimit = 20 * time.Minute

// Group is an Auto Scaling group as its API describes it.
type Group struct {
	MinSize, MaxSize, DesiredCapacity int
	LaunchTemplate                    *LaunchTemplate
	Instances                         []Instance
	SuspendedProcesses                []struct{ ProcessName string }
}

// LaunchTemplate is a version of a launch template.
type LaunchTemplate struct{ LaunchTemplateID, Version string }

// Instance is a member of a group.
type Instance struct {
	InstanceID, LifecycleState string
	LaunchTemplate             LaunchTemplate
}

// Size is a group's least and desired capacity.
type Size struct{ Min, Desired int }

// Roll is how far a rolling update has come. It is stored as one TEXT column.
type Roll struct {
	Outdated  []string // instances that are yet to be terminated
	Leaving   []string // the last batch
	Batch     int
	Pause     time.Duration
	Raised    *Size    // the size during the update, if it is not the group's own
	Own       Size     // the size to go back to
	Suspended []string // processes to resume

	Deadline   time.Time // for the group to be at its capacity
	PauseUntil time.Time // zero until it is
}

type storedRoll Roll

// MarshalText writes JSON.
func (r Roll) MarshalText() ([]byte, error) { return json.Marshal(storedRoll(r)) }

// UnmarshalText reads JSON.
func (r *Roll) UnmarshalText(text []byte) error { return json.Unmarshal(text, (*storedRoll)(r)) }

// Begin plans the update of a group whose properties have just changed. The triggers say which.
func Begin(p Policy, g Group, triggers []string, now time.Time) (Roll, error) {
	if p.MinInService >= g.MaxSize && g.MaxSize > 0 {
		return Roll{}, api.InvalidParameter.Errorf("MinInstancesInService (%d) must be less than the autoscaling group's MaxSize (%d).", p.MinInService, g.MaxSize)
	}
	r := Roll{Pause: p.Pause, Own: Size{g.MinSize, g.DesiredCapacity}, Deadline: now.Add(BatchLimit)}
	onlyTemplate := g.LaunchTemplate != nil && slices.Equal(triggers, []string{"LaunchTemplate"})
	for _, i := range g.Instances {
		if !onlyTemplate || i.LaunchTemplate != *g.LaunchTemplate {
			r.Outdated = append(r.Outdated, i.InstanceID)
		}
	}
	if len(r.Outdated) == 0 {
		return r, nil
	}
	size := max(g.DesiredCapacity, min(p.MinInService+min(p.Batch, len(r.Outdated)), g.MaxSize))
	if r.Batch = max(1, min(p.Batch, size-p.MinInService)); size > g.DesiredCapacity {
		r.Raised = &Size{size, size}
	}
	r.Suspended = slices.DeleteFunc(slices.Clone(p.Suspend), func(name string) bool {
		return slices.Contains(g.SuspendedProcesses, struct{ ProcessName string }{name})
	})
	return r, nil
}

// Step is what to do now. The zero Step is to wait.
type Step struct {
	Terminate []string
	Done      bool
}

// Next returns the roll as it is to be stored, and the step to take. It refuses a group that has stalled.
func (r Roll) Next(g Group, now time.Time) (Roll, Step, error) {
	present, serving := map[string]bool{}, 0
	for _, i := range g.Instances {
		present[i.InstanceID] = true
		if i.LifecycleState == "InService" && !slices.Contains(r.Leaving, i.InstanceID) {
			serving++
		}
	}
	if serving < g.DesiredCapacity {
		if now.After(r.Deadline) {
			return r, Step{}, resource.NotStabilized.Errorf("Only %d of %d instances were in service after %s. See the group's scaling activities.", serving, g.DesiredCapacity, BatchLimit)
		}
		return r, Step{}, nil
	}
	if r.PauseUntil.IsZero() && len(r.Leaving) > 0 {
		r.PauseUntil, r.Deadline = now.Add(r.Pause), now.Add(r.Pause+BatchLimit)
	}
	if now.Before(r.PauseUntil) {
		return r, Step{}, nil
	}
	outdated := slices.DeleteFunc(slices.Clone(r.Outdated), func(id string) bool { return !present[id] })
	n := min(r.Batch, len(outdated))
	r.Leaving, r.Outdated, r.PauseUntil, r.Deadline = outdated[:n], outdated[n:], time.Time{}, now.Add(BatchLimit)
	return r, Step{Terminate: r.Leaving, Done: n == 0}, nil
}
