package cloudformation

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/rolling"
)

// beginRoll reports whether it has taken the update of an Auto Scaling group over.
func (p *pass) beginRoll(r *receipt) (bool, error) {
	var roll rolling.Roll
	refusal, err := p.attempt(func() error {
		policy, err := rolling.Parse(r.Spec.Type, r.Spec.UpdatePolicy)
		if err != nil || !policy.Roll {
			return err
		}
		triggers := rolling.Triggers(p.rolledFor(r).Properties)
		if len(triggers) == 0 {
			return nil
		}
		g, err := p.group(r)
		if err != nil {
			return err
		}
		if roll, err = rolling.Begin(policy, g, triggers, p.call.Now); err != nil {
			return err
		}
		return p.adjust(r, "SuspendProcesses", roll.Suspended, roll.Raised)
	})
	switch {
	case refusal != nil:
		return true, p.fail(r, refusal)
	case err != nil || len(roll.Outdated) == 0:
		return false, err
	}
	r.Roll = &roll
	reason := fmt.Sprintf("Rolling update initiated. Terminating %d obsolete instance(s) in batches of %d.", len(roll.Outdated), roll.Batch)
	if roll.Raised != nil {
		reason += fmt.Sprintf(" Temporarily setting autoscaling group MinSize and DesiredCapacity to %d.", roll.Raised.Desired)
	}
	return true, p.mark(r, updateInProgress, reason)
}

// rolledFor is how the group differs from what its instances may have been launched with. An earlier
// update that failed while it rolled has changed the group already, so that counts from the last good spec.
func (p *pass) rolledFor(r *receipt) plan.Difference {
	if r.Stable != nil && p.stack.Status == updateInProgress {
		return plan.Compare(p.typeOf(r), *r.Stable, r.Spec)
	}
	return plan.Compare(p.typeOf(r), *r.From, r.Spec)
}

// roll takes one step of a rolling update. A cancelled update stops between two batches.
func (p *pass) roll(r *receipt) error {
	var next rolling.Roll
	var step rolling.Step
	refusal, err := p.attempt(func() (err error) {
		if p.stack.Failure != "" {
			return api.Code{Name: "Cancelled"}.Errorf("Resource update cancelled")
		}
		g, err := p.group(r)
		if err != nil {
			return err
		}
		if next, step, err = r.Roll.Next(g, p.call.Now); err != nil {
			return err
		}
		return p.take(r, step)
	})
	switch {
	case err != nil:
		return err
	case refusal != nil:
		// The first refusal is the one to report, so a second is dropped.
		if _, err := p.attempt(func() error { return p.endRoll(r) }); err != nil {
			return err
		}
		return p.fail(r, refusal)
	case step.Done:
		return p.completeUpdate(r)
	case reflect.DeepEqual(*r.Roll, next):
		return nil
	}
	if r.Roll = &next; len(step.Terminate) == 0 {
		return p.save(r)
	}
	return p.mark(r, updateInProgress, "Terminating instance(s) ["+strings.Join(step.Terminate, ", ")+"]; replacing with new instance(s).")
}

func (p *pass) take(r *receipt, step rolling.Step) error {
	if step.Done {
		return p.endRoll(r)
	}
	for _, id := range step.Terminate {
		if err := p.scaling("TerminateInstanceInAutoScalingGroup", local.Input{"InstanceId": id, "ShouldDecrementDesiredCapacity": false}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) endRoll(r *receipt) error {
	if _, err := p.verify(r); err != nil {
		return err
	}
	var size *rolling.Size
	if r.Roll.Raised != nil {
		size = &r.Roll.Own
	}
	return p.adjust(r, "ResumeProcesses", r.Roll.Suspended, size)
}

// adjust suspends or resumes processes, if there are any, and sets the group's size, unless that is nil.
func (p *pass) adjust(r *receipt, operation string, processes []string, size *rolling.Size) error {
	if len(processes) > 0 {
		if err := p.scaling(operation, local.Input{"AutoScalingGroupName": r.Ref, "ScalingProcesses": processes}, nil); err != nil {
			return err
		}
	}
	if size == nil {
		return nil
	}
	return p.scaling("UpdateAutoScalingGroup", local.Input{"AutoScalingGroupName": r.Ref, "MinSize": size.Min, "DesiredCapacity": size.Desired}, nil)
}

func (p *pass) group(r *receipt) (rolling.Group, error) {
	if _, err := p.verify(r); err != nil {
		return rolling.Group{}, err
	}
	var out struct{ AutoScalingGroups []rolling.Group }
	if err := p.scaling("DescribeAutoScalingGroups", local.Input{"AutoScalingGroupNames": []string{r.Ref}}, &out); err != nil {
		return rolling.Group{}, err
	}
	if len(out.AutoScalingGroups) != 1 {
		return rolling.Group{}, delegate.NotFound.Errorf("The group %s no longer exists.", r.Ref)
	}
	return out.AutoScalingGroups[0], nil
}

func (p *pass) scaling(operation string, in local.Input, out any) error {
	return p.config.Types.Services.Invoke(p.call, "autoscaling:"+operation, in, out)
}
