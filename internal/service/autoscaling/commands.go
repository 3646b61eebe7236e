package autoscaling

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// authorize also takes the zero group, so that a caller without permission does not learn what exists.
func authorize(c *api.Call, action string, g groupRow, name string, keys ...api.Key) error {
	keys = slices.Concat(keys, api.ResourceTagKeys(g.Tags), api.TagKeys("autoscaling:ResourceTag/", g.Tags))
	return c.Authorize("autoscaling:"+action, groupARN(c.Scope, cmp.Or(g.ID, "*"), name), keys...)
}

// groupCommand is the member by which a request names a group.
type groupCommand struct {
	AutoScalingGroupName string `wire:",required"`
}

func (in groupCommand) find(c *api.Call) (groupRow, error) {
	g, err := groupNamed(c, in.AutoScalingGroupName)
	if errors.Is(err, store.ErrNotFound) {
		err = api.InvalidParameter.Errorf("AutoScalingGroup name not found - AutoScalingGroup '%.255s' not found", in.AutoScalingGroupName)
	}
	return g, err
}

// permitted authorizes an action on the group, and only then says whether it exists.
func (in groupCommand) permitted(c *api.Call, action string, keys ...api.Key) (groupRow, error) {
	g, err := in.find(c)
	return g, cmp.Or(authorize(c, action, g, in.AutoScalingGroupName, keys...), err)
}

// described is permitted for a Describe call, which IAM cannot narrow to a group.
func (in groupCommand) described(c *api.Call, action string) (groupRow, error) {
	g, err := in.find(c)
	return g, cmp.Or(c.Authorize("autoscaling:"+action, "*"), err)
}

type setDesiredCapacityInput struct {
	groupCommand
	DesiredCapacity int `wire:",required"`
	HonorCooldown   bool
}

func setDesiredCapacity(c *api.Call, in setDesiredCapacityInput) (out api.None, err error) {
	g, err := in.permitted(c, "SetDesiredCapacity")
	if err != nil {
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

func permittedMember(c *api.Call, action, instanceID string) (groupRow, memberRow, error) {
	g, m, err := findMember(c, instanceID)
	if errors.Is(err, store.ErrNotFound) {
		err = api.InvalidParameter.Errorf("Instance Id not found - No managed instance found for instance ID: %.100s", instanceID)
	}
	return g, m, cmp.Or(authorize(c, action, g, cmp.Or(g.Name, "*")), err)
}

func (s *Service) terminateInstance(c *api.Call, in terminateInput) (out terminateOutput, err error) {
	g, m, err := permittedMember(c, "TerminateInstanceInAutoScalingGroup", in.InstanceID)
	if err != nil {
		return out, err
	}
	if m.LifecycleState == Terminating {
		return out, activityActive.Errorf("Activity %s is already terminating instance %s.", m.ActivityID, m.InstanceID)
	}
	a, err := s.terminateOnRequest(c, g, m, in.ShouldDecrementDesiredCapacity)
	return terminateOutput{a.view()}, err
}

type healthInput struct {
	InstanceID, HealthStatus string `wire:",required"`
	ShouldRespectGracePeriod *bool
}

func setInstanceHealth(c *api.Call, in healthInput) (out api.None, err error) {
	g, m, err := permittedMember(c, "SetInstanceHealth", in.InstanceID)
	if err != nil {
		return out, err
	}
	if in.HealthStatus != "Healthy" && in.HealthStatus != "Unhealthy" {
		return out, api.InvalidParameter.Errorf("Valid instance health states are: [Healthy, Unhealthy].")
	}
	m.Healthy = in.HealthStatus == "Healthy"
	if graceEnds := m.Launched.Add(time.Duration(g.GracePeriod) * time.Second); !m.Healthy && valueOr(in.ShouldRespectGracePeriod, true) && c.Now.Before(graceEnds) {
		return out, api.InvalidParameter.Errorf("The instance %s is in its grace period until %s. Set ShouldRespectGracePeriod to false.", m.InstanceID, graceEnds.Format(time.RFC3339))
	}
	if err := members.Update(c.Tx, m); err != nil {
		return out, err
	}
	return out, g.want(c.Tx)
}
