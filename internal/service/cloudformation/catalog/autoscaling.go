package catalog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// scalingGroup has its sizes as strings, as AWS's schema does.
type scalingGroup struct {
	AutoScalingGroupName      string `cfn:",name"`
	MinSize, MaxSize          string `cfn:",required"`
	DesiredCapacity, Cooldown string
	VPCZoneIdentifier         []string
	scalingSettings
	LifecycleHookSpecificationList []lifecycleHook
	Tags                           []scalingTag
}

// scalingSettings are the properties that the API takes as they are.
type scalingSettings struct {
	LaunchTemplate       *templateSpecification
	MixedInstancesPolicy *struct {
		LaunchTemplate struct {
			LaunchTemplateSpecification templateSpecification `cfn:",required"`
			Overrides                   []struct{ InstanceType string }
		} `cfn:",required"`
	}
	AvailabilityZones, TerminationPolicies                             []string
	HealthCheckType, DesiredCapacityType, ServiceLinkedRoleARN         string
	HealthCheckGracePeriod, DefaultInstanceWarmup, MaxInstanceLifetime *int
	NewInstancesProtectedFromScaleIn, CapacityRebalance                *bool
}

type templateSpecification struct {
	LaunchTemplateID, LaunchTemplateName string
	Version                              string `cfn:",required"`
}

type lifecycleHook struct {
	LifecycleHookName, LifecycleTransition                              string `cfn:",required"`
	DefaultResult, NotificationMetadata, NotificationTargetARN, RoleARN string
	HeartbeatTimeout                                                    *int
}

type scalingTag struct {
	tag
	PropagateAtLaunch bool `cfn:",required" wire:",always"`
}

type scalingGroupView struct {
	scalingSettings
	AutoScalingGroupARN, VPCZoneIdentifier             string
	MinSize, MaxSize, DesiredCapacity, DefaultCooldown int
	Tags                                               []scalingTag
	Instances                                          []struct{ LifecycleState string }
}

func describeScalingGroup(r *run) (scalingGroupView, error) {
	return one[scalingGroupView](r, "autoscaling:DescribeAutoScalingGroups", in{"AutoScalingGroupNames": []string{r.ID}}, "AutoScalingGroups")
}

func scalingGroupType() resource.Definition {
	return resource.Declaration[scalingGroup]{
		Name: "AWS::AutoScaling::AutoScalingGroup", Attributes: []string{"AutoScalingGroupARN"}, MaxName: 255,
		Create: func(r *run, p scalingGroup) (string, error) {
			request, err := p.request(p.AutoScalingGroupName)
			request.LifecycleHookSpecificationList, request.Tags = p.LifecycleHookSpecificationList, scalingTags(r.StackTags, p.Tags)
			b := batch{r, err}
			b.do("autoscaling:CreateAutoScalingGroup", request)
			return p.AutoScalingGroupName, b.err
		},
		AfterCreate: []resource.Step[scalingGroup]{awaitCapacity},
		Read:        readScalingGroup,
		Update:      updateScalingGroup,
		AfterUpdate: []resource.Step[scalingGroup]{awaitCapacity},
		Delete: func(r *run, _ scalingGroup) error {
			return r.Do("autoscaling:DeleteAutoScalingGroup", in{"AutoScalingGroupName": r.ID, "ForceDelete": true})
		},
		List: listing[scalingGroup]("autoscaling:DescribeAutoScalingGroups", "AutoScalingGroups", "AutoScalingGroupName"),
	}
}

type scalingRequest struct {
	scalingSettings
	AutoScalingGroupName, VPCZoneIdentifier            string
	MinSize, MaxSize, DesiredCapacity, DefaultCooldown *int
	LifecycleHookSpecificationList                     []lifecycleHook
	Tags                                               []scalingTag
}

func (p scalingGroup) request(name string) (request scalingRequest, err error) {
	number := func(property, text string) *int {
		if text == "" {
			return nil
		}
		n, invalid := strconv.Atoi(text)
		if invalid != nil {
			err = resource.InvalidRequest.Errorf("The property %s must be an integer, not %.100q.", property, text)
		}
		return &n
	}
	// A read shows a template's id and its name, and the API takes only one.
	if t := p.LaunchTemplate; t != nil && t.LaunchTemplateID != "" {
		p.LaunchTemplate = &templateSpecification{LaunchTemplateID: t.LaunchTemplateID, Version: t.Version}
	}
	request = scalingRequest{
		scalingSettings: p.scalingSettings, AutoScalingGroupName: name, VPCZoneIdentifier: strings.Join(p.VPCZoneIdentifier, ","),
		MinSize: number("MinSize", p.MinSize), MaxSize: number("MaxSize", p.MaxSize),
		DesiredCapacity: number("DesiredCapacity", p.DesiredCapacity), DefaultCooldown: number("Cooldown", p.Cooldown),
	}
	return request, err
}

// scalingTags adds the stack's tags, which the group passes on to its instances.
func scalingTags(stack map[string]string, own []scalingTag) []scalingTag {
	tags := slices.Clone(own)
	for _, t := range listTags(stack) {
		if !slices.ContainsFunc(own, func(o scalingTag) bool { return o.Key == t.Key }) {
			tags = append(tags, scalingTag{t, true})
		}
	}
	return tags
}

// resetRemoved gives a setting that was removed its default, since the API leaves one that is not sent as it is.
func (next *scalingRequest) resetRemoved(old scalingRequest) {
	reset(&next.DefaultCooldown, old.DefaultCooldown, 300)
	reset(&next.HealthCheckGracePeriod, old.HealthCheckGracePeriod, 0)
	reset(&next.DefaultInstanceWarmup, old.DefaultInstanceWarmup, -1)
	reset(&next.NewInstancesProtectedFromScaleIn, old.NewInstancesProtectedFromScaleIn, false)
	reset(&next.CapacityRebalance, old.CapacityRebalance, false)
	if old.HealthCheckType != "" && next.HealthCheckType == "" {
		next.HealthCheckType = "EC2"
	}
	if len(old.TerminationPolicies) > 0 && len(next.TerminationPolicies) == 0 {
		next.TerminationPolicies = []string{"Default"}
	}
}

func reset[T any](setting **T, old *T, standard T) {
	if old != nil && *setting == nil {
		*setting = &standard
	}
}

func updateScalingGroup(r *run, old, p scalingGroup) error {
	previous, _ := old.request(r.ID)
	request, err := p.request(r.ID)
	request.resetRemoved(previous)
	b := batch{r, err}
	b.when(!resource.Same(previous, request), "autoscaling:UpdateAutoScalingGroup", request)

	for _, hook := range without(old.LifecycleHookSpecificationList, p.LifecycleHookSpecificationList) {
		if !slices.ContainsFunc(p.LifecycleHookSpecificationList, func(h lifecycleHook) bool { return h.LifecycleHookName == hook.LifecycleHookName }) {
			b.do("autoscaling:DeleteLifecycleHook", in{"AutoScalingGroupName": r.ID, "LifecycleHookName": hook.LifecycleHookName})
		}
	}
	for _, hook := range without(p.LifecycleHookSpecificationList, old.LifecycleHookSpecificationList) {
		b.do("autoscaling:PutLifecycleHook", struct {
			lifecycleHook
			AutoScalingGroupName string
		}{hook, r.ID})
	}

	oldTags, tags := scalingTags(r.PreviousStackTags, old.Tags), scalingTags(r.StackTags, p.Tags)
	onGroup := func(t scalingTag) in {
		return in{"ResourceId": r.ID, "ResourceType": "auto-scaling-group", "Key": t.Key, "Value": &t.Value, "PropagateAtLaunch": t.PropagateAtLaunch}
	}
	removed, set := mapped(without(oldTags, tags), onGroup), mapped(without(tags, oldTags), onGroup)
	b.when(removed != nil, "autoscaling:DeleteTags", in{"Tags": removed})
	b.when(set != nil, "autoscaling:CreateOrUpdateTags", in{"Tags": set})
	return b.err
}

// awaitCapacity waits until the desired number of instances is in service, and fails if a launch does.
func awaitCapacity(r *run, _, _ scalingGroup) (bool, error) {
	const limit = 30 * time.Minute
	g, err := describeScalingGroup(r)
	serving := 0
	for _, i := range g.Instances {
		if i.LifecycleState == "InService" {
			serving++
		}
	}
	if err != nil || serving >= g.DesiredCapacity {
		return true, err
	}
	activities, err := get[[]struct {
		StatusCode, StatusMessage string
		StartTime                 float64
	}](r, "autoscaling:DescribeScalingActivities", in{"AutoScalingGroupName": r.ID, "MaxRecords": 1}, "Activities")
	if overdue(r, limit) {
		return false, resource.NotStabilized.Errorf("The group has %d of %d instances in service after %s.", serving, g.DesiredCapacity, limit)
	}
	if len(activities) > 0 && activities[0].StatusCode == "Failed" && activities[0].StartTime*1000 >= float64(waitingSince(r).UnixMilli()) {
		return false, resource.NotStabilized.Errorf("The group could not launch an instance: %s", activities[0].StatusMessage)
	}
	return false, err
}

func readScalingGroup(r *run, _ scalingGroup) (found resource.Found[scalingGroup], err error) {
	g, err := describeScalingGroup(r)
	if err != nil {
		return found, err
	}
	hooks, err := get[[]lifecycleHook](r, "autoscaling:DescribeLifecycleHooks", in{"AutoScalingGroupName": r.ID}, "LifecycleHooks")
	return resource.Found[scalingGroup]{
		UID: g.AutoScalingGroupARN, Attributes: resource.Attributes{"AutoScalingGroupARN": g.AutoScalingGroupARN},
		Properties: scalingGroup{
			AutoScalingGroupName: r.ID, MinSize: strconv.Itoa(g.MinSize), MaxSize: strconv.Itoa(g.MaxSize),
			DesiredCapacity: strconv.Itoa(g.DesiredCapacity), Cooldown: strconv.Itoa(g.DefaultCooldown),
			VPCZoneIdentifier: strings.Split(g.VPCZoneIdentifier, ","), scalingSettings: g.scalingSettings,
			LifecycleHookSpecificationList: hooks, Tags: g.Tags,
		},
	}, err
}
