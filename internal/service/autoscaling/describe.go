package autoscaling

import (
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type memberView struct {
	InstanceID                                   string
	LifecycleState                               LifecycleState
	InstanceType, AvailabilityZone, HealthStatus string
	LaunchTemplate                               templateView
	ProtectedFromScaleIn                         bool
}

func (g groupRow) memberView(m memberRow, healthy, unhealthy string) memberView {
	v := memberView{
		InstanceID: m.InstanceID, LifecycleState: m.LifecycleState, InstanceType: m.InstanceType, AvailabilityZone: m.Zone,
		HealthStatus: healthy, LaunchTemplate: g.viewOf(m.TemplateVersion), ProtectedFromScaleIn: m.Protected,
	}
	if !m.Healthy {
		v.HealthStatus = unhealthy
	}
	if m.Held {
		v.LifecycleState += ":Wait"
	}
	return v
}

func (g groupRow) mixedInstancesView() *mixedInstancesView {
	v := &mixedInstancesView{InstancesDistribution: g.Distribution}
	v.LaunchTemplate.LaunchTemplateSpecification = new(g.templateChoice.view())
	for _, name := range g.InstanceTypes {
		v.LaunchTemplate.Overrides = append(v.LaunchTemplate.Overrides, overrideView{name})
	}
	return v
}

type processView struct{ ProcessName, SuspensionReason string }

type groupView struct {
	AutoScalingGroupName, AutoScalingGroupARN  string
	VPCZoneIdentifier, HealthCheckType, Status string
	MinSize, MaxSize, DesiredCapacity          int
	DefaultCooldown, HealthCheckGracePeriod    int
	NewInstancesProtectedFromScaleIn           bool
	ServiceLinkedRoleARN, DesiredCapacityType  string
	DefaultInstanceWarmup                      *int
	CapacityRebalance                          *bool
	CreatedTime                                time.Time
	LaunchTemplate                             *templateView
	MixedInstancesPolicy                       *mixedInstancesView
	AvailabilityZones, TerminationPolicies     []string

	LoadBalancerNames, TargetGroupARNs []string      `wire:",always"`
	EnabledMetrics                     []struct{}    `wire:",always"`
	SuspendedProcesses                 []processView `wire:",always"`
	Instances                          []memberView  `wire:",always"`
	Tags                               []tagView     `wire:",always"`

	fixedSettings
	row groupRow
}

func (g groupRow) view() groupView {
	v := groupView{
		AutoScalingGroupName: g.Name, AutoScalingGroupARN: groupARN(g.Scope, g.ID, g.Name), CreatedTime: g.Created,
		MinSize: g.Min, MaxSize: g.Max, DesiredCapacity: g.Desired, HealthCheckType: "EC2", NewInstancesProtectedFromScaleIn: g.ProtectNew,
		DefaultCooldown: g.Cooldown, HealthCheckGracePeriod: g.GracePeriod, DefaultInstanceWarmup: g.Warmup,
		ServiceLinkedRoleARN: g.LinkedRoleARN, DesiredCapacityType: g.CapacityType, CapacityRebalance: g.CapacityRebalance,
		VPCZoneIdentifier: strings.Join(g.SubnetIDs, ","), AvailabilityZones: distinct(g.Zones),
		TerminationPolicies: g.TerminationPolicies, Tags: g.tagViews(), fixedSettings: defaultSettings(), row: g,
	}
	for _, name := range g.Suspended {
		v.SuspendedProcesses = append(v.SuspendedProcesses, processView{name, "User suspended"})
	}
	if g.Mixed {
		v.MixedInstancesPolicy = g.mixedInstancesView()
	} else {
		v.LaunchTemplate = new(g.templateChoice.view())
	}
	if g.Deleting {
		v.Status = "Delete in progress"
	}
	return v
}

func (v groupView) attribute(name string) (values []string, known bool) {
	key, byKey := strings.CutPrefix(name, "tag:")
	for _, t := range v.Tags {
		switch {
		case name == "tag-key":
			values = append(values, t.Key)
		case name == "tag-value", byKey && t.Key == key:
			values = append(values, t.Value)
		}
	}
	return values, byKey || name == "tag-key" || name == "tag-value"
}

func groupsInScope(c *api.Call) ([]groupRow, error) {
	return groups.All(c.Tx, "WHERE scope = $1", c.Scope)
}

type describeGroupsInput struct {
	paging
	AutoScalingGroupNames []string
	IncludeInstances      *bool
	Filters               []filter
}

type describeGroupsOutput struct {
	AutoScalingGroups []groupView
	NextToken         string
}

func describeGroups(c *api.Call, in describeGroupsInput) (out describeGroupsOutput, err error) {
	l, err := in.begin(c, "DescribeAutoScalingGroups", 50, 100, in.AutoScalingGroupNames, in.Filters)
	if err != nil {
		return out, err
	}
	views, err := in.selected(c)
	if err != nil {
		return out, err
	}
	out.AutoScalingGroups, out.NextToken, err = api.Page(c.Scope, l, views, func(v groupView) string { return v.AutoScalingGroupName })
	if err != nil || in.IncludeInstances != nil && !*in.IncludeInstances {
		return out, err
	}
	for i := range out.AutoScalingGroups {
		v := &out.AutoScalingGroups[i]
		rows, err := membersOf(c.Tx, v.row.ID)
		if err != nil {
			return out, err
		}
		for _, m := range rows {
			v.Instances = append(v.Instances, v.row.memberView(m, "Healthy", "Unhealthy"))
		}
	}
	return out, nil
}

func (in describeGroupsInput) selected(c *api.Call) ([]groupView, error) {
	all, err := groupsInScope(c)
	if err != nil {
		return nil, err
	}
	var views []groupView
	for _, g := range all {
		if asksFor(in.AutoScalingGroupNames, g.Name) {
			views = append(views, g.view())
		}
	}
	return filtered(views, in.Filters)
}

type instanceView struct {
	memberView
	AutoScalingGroupName string
}

type describeInstancesInput struct {
	paging
	InstanceIDs []string
}

type describeInstancesOutput struct {
	AutoScalingInstances []instanceView
	NextToken            string
}

func describeInstances(c *api.Call, in describeInstancesInput) (out describeInstancesOutput, err error) {
	l, err := in.begin(c, "DescribeAutoScalingInstances", 50, 50, in.InstanceIDs)
	if err != nil {
		return out, err
	}
	all, err := groupsInScope(c)
	if err != nil {
		return out, err
	}
	var views []instanceView
	for _, g := range all {
		rows, err := membersOf(c.Tx, g.ID)
		if err != nil {
			return out, err
		}
		for _, m := range rows {
			if asksFor(in.InstanceIDs, m.InstanceID) {
				// AWS spells health in capitals in this call alone.
				views = append(views, instanceView{g.memberView(m, "HEALTHY", "UNHEALTHY"), g.Name})
			}
		}
	}
	out.AutoScalingInstances, out.NextToken, err = api.Page(c.Scope, l, views, func(v instanceView) string { return v.InstanceID })
	return out, err
}
