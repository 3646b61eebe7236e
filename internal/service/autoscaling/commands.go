package autoscaling

import (
	"cmp"
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// authorize also takes the zero group, so that a caller without permission does not learn what exists.
func authorize(c *api.Call, action string, g groupRow, name string) error {
	keys := slices.Concat(api.ResourceTagKeys(g.Tags), api.TagKeys("autoscaling:ResourceTag/", g.Tags))
	return c.Authorize("autoscaling:"+action, groupARN(c.Scope, cmp.Or(g.ID, "*"), name), keys...)
}

type setDesiredCapacityInput struct {
	AutoScalingGroupName string `wire:",required"`
	DesiredCapacity      int    `wire:",required"`
	HonorCooldown        bool
}

func setDesiredCapacity(c *api.Call, in setDesiredCapacityInput) (out api.None, err error) {
	g, err := groupNamed(c, in.AutoScalingGroupName)
	if errors.Is(err, store.ErrNotFound) {
		err = api.InvalidParameter.Errorf("AutoScalingGroup name not found - %.255s", in.AutoScalingGroupName)
	}
	if err := cmp.Or(authorize(c, "SetDesiredCapacity", g, in.AutoScalingGroupName), err); err != nil {
		return out, err
	}
	if in.HonorCooldown {
		return out, api.NotBuilt("HonorCooldown")
	}
	if in.DesiredCapacity > g.Desired {
		g.Increases++
	}
	return out, g.resize(c.Tx, g.Min, g.Max, in.DesiredCapacity)
}

type terminateInput struct {
	InstanceID                     string `wire:",required"`
	ShouldDecrementDesiredCapacity bool   `wire:",required"`
}

type terminateOutput struct{ Activity activityView }

func (s *Service) terminateInstance(c *api.Call, in terminateInput) (out terminateOutput, err error) {
	g, m, err := findMember(c, in.InstanceID)
	if errors.Is(err, store.ErrNotFound) {
		err = api.InvalidParameter.Errorf("Instance Id not found - No managed instance found for instance ID: %.100s", in.InstanceID)
	}
	if err := cmp.Or(authorize(c, "TerminateInstanceInAutoScalingGroup", g, cmp.Or(g.Name, "*")), err); err != nil {
		return out, err
	}
	if m.LifecycleState == Terminating {
		return out, activityActive.Errorf("Activity %s is already terminating instance %s.", m.ActivityID, m.InstanceID)
	}
	a, err := s.terminateOnRequest(c, g, m, in.ShouldDecrementDesiredCapacity)
	return terminateOutput{a.view()}, err
}
