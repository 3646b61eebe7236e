package autoscaling

import (
	"cmp"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

// groupName is AWS's rule: printable ASCII without a colon.
var groupName = lazy.Regexp(`^[ -9;-~]{1,255}$`)

type createGroupInput struct {
	settings
	Tags                           []tagInput
	LifecycleHookSpecificationList []hookInput
}

func (s *Service) createGroup(c *api.Call, in createGroupInput) (out api.None, err error) {
	name := in.AutoScalingGroupName
	if err := authorize(c, "CreateAutoScalingGroup", groupRow{}, name, requestTagKeys(in.Tags)...); err != nil {
		return out, err
	}
	g := newGroup(c, name)
	if err := cmp.Or(in.checkNew(), checkRoomFor(c, name)); err != nil {
		return out, err
	}
	if err := s.ensureRole(c, &g); err != nil {
		return out, err
	}
	if err := cmp.Or(s.apply(c, &g, in.settings), g.putTags(in.Tags)); err != nil {
		return out, err
	}
	if err := s.checkLaunch(c, g); err != nil {
		return out, err
	}
	err = g.want(c.Tx)
	for i := 0; err == nil && i < len(in.LifecycleHookSpecificationList); i++ {
		err = in.LifecycleHookSpecificationList[i].put(c.Tx, g.ID)
	}
	return out, err
}

func (in createGroupInput) checkNew() error {
	switch {
	case !groupName.MatchString(in.AutoScalingGroupName):
		return api.InvalidParameter.Errorf("AutoScalingGroupName must have 1 to 255 printable ASCII characters, and no colon.")
	case in.MinSize == nil || in.MaxSize == nil:
		return api.InvalidParameter.Errorf("MinSize and MaxSize are required.")
	case in.LaunchTemplate == nil && (in.MixedInstancesPolicy == nil || in.MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification == nil):
		return api.InvalidParameter.Errorf("A group needs a LaunchTemplate, or a MixedInstancesPolicy that names one.")
	}
	return nil
}

func (s *Service) ensureRole(c *api.Call, g *groupRow) error {
	role, err := s.config.IAM.EnsureServiceLinkedRole(c, Principal)
	g.LinkedRoleARN = role.ARN
	return err
}

// checkLaunch holds the caller to what RunInstances would, since the group launches on their behalf.
func (s *Service) checkLaunch(c *api.Call, g groupRow) error {
	r, err := s.launchRequest(c, g)
	for i := 0; err == nil && i < len(g.SubnetIDs); i++ {
		r.SubnetID = g.SubnetIDs[i]
		err = s.config.EC2.CheckLaunch(c, r)
	}
	return invalidTemplate(err)
}

func (s *Service) updateGroup(c *api.Call, in settings) (out api.None, err error) {
	g, err := groupCommand{in.AutoScalingGroupName}.permitted(c, "UpdateAutoScalingGroup")
	if err != nil {
		return out, err
	}
	if g.Deleting {
		return out, g.pendingDelete()
	}
	before := g
	if err := s.apply(c, &g, in); err != nil {
		return out, err
	}
	if g.templateChoice != before.templateChoice || !slices.Equal(g.InstanceTypes, before.InstanceTypes) || !slices.Equal(g.SubnetIDs, before.SubnetIDs) {
		if err := s.checkLaunch(c, g); err != nil {
			return out, err
		}
	}
	g.RetryAt = time.Time{}
	return out, g.want(c.Tx)
}

type deleteGroupInput struct {
	groupCommand
	ForceDelete bool
}

func deleteGroup(c *api.Call, in deleteGroupInput) (out api.None, err error) {
	g, err := in.permitted(c, "DeleteAutoScalingGroup")
	if err != nil {
		return out, err
	}
	rows, err := membersOf(c.Tx, g.ID)
	switch {
	case err != nil:
		return out, err
	case g.Owner != "":
		return out, resourceInUse.Errorf("The group %s belongs to a managed node group. Delete that instead.", g.Name)
	case in.ForceDelete:
	case slices.ContainsFunc(rows, func(m memberRow) bool { return m.LifecycleState != Terminating }):
		return out, resourceInUse.Errorf("You cannot delete an AutoScalingGroup while there are instances still in the group.")
	case len(rows) > 0:
		return out, activityActive.Errorf("You cannot delete an AutoScalingGroup while there are scaling activities in progress for that group.")
	}
	if err := dropHooks(c.Tx, g.ID); err != nil {
		return out, err
	}
	return out, g.beginDeletion(c.Tx)
}

// The processes that run here.
const (
	launchProcess    = "Launch"
	terminateProcess = "Terminate"
	healthProcess    = "HealthCheck"
	replaceProcess   = "ReplaceUnhealthy"
	refreshProcess   = "InstanceRefresh"
)

// processes also has those that never run here, and so are as good as suspended already.
var processes = []string{
	launchProcess, terminateProcess, healthProcess, replaceProcess, refreshProcess,
	"AZRebalance", "AddToLoadBalancer", "AlarmNotification", "ScheduledActions",
}

type processesInput struct {
	groupCommand
	ScalingProcesses []string
}

// change gives the group's suspended processes and the requested ones to a function that returns the new set.
func (in processesInput) change(c *api.Call, action string, next func(suspended, named []string) []string) (out api.None, err error) {
	g, err := in.permitted(c, action)
	if err != nil {
		return out, err
	}
	named := in.ScalingProcesses
	if len(named) == 0 {
		named = processes
	}
	for _, name := range named {
		if !slices.Contains(processes, name) {
			return out, api.InvalidParameter.Errorf("Invalid process name %.60q. Valid names are %v.", name, processes)
		}
	}
	g.Suspended = next(g.Suspended, named)
	return out, g.want(c.Tx)
}

func suspendProcesses(c *api.Call, in processesInput) (api.None, error) {
	return in.change(c, "SuspendProcesses", func(suspended, named []string) []string { return distinct(slices.Concat(suspended, named)) })
}

func resumeProcesses(c *api.Call, in processesInput) (api.None, error) {
	return in.change(c, "ResumeProcesses", func(suspended, named []string) []string {
		return slices.DeleteFunc(suspended, func(name string) bool { return slices.Contains(named, name) })
	})
}

type protectionInput struct {
	groupCommand
	InstanceIDs          []string `wire:",required"`
	ProtectedFromScaleIn bool     `wire:",required"`
}

func setInstanceProtection(c *api.Call, in protectionInput) (out api.None, err error) {
	g, err := in.permitted(c, "SetInstanceProtection")
	if err != nil {
		return out, err
	}
	rows, err := membersOf(c.Tx, g.ID)
	if err != nil {
		return out, err
	}
	for _, id := range in.InstanceIDs {
		i := slices.IndexFunc(rows, func(m memberRow) bool { return m.InstanceID == id })
		if i < 0 {
			return out, api.InvalidParameter.Errorf("The instance %.100s is not part of Auto Scaling group %s.", id, g.Name)
		}
		rows[i].Protected = in.ProtectedFromScaleIn
		if err := members.Update(c.Tx, rows[i]); err != nil {
			return out, err
		}
	}
	return out, g.want(c.Tx)
}
