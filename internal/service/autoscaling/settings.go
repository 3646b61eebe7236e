package autoscaling

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

// templateChoice is the launch template that a group launches from.
type templateChoice struct {
	TemplateID   string `db:"template_id"`
	TemplateName string `db:"template_name"`
	Version      string `db:"template_version"` // a number, $Latest or $Default
}

// Distribution shares a group's instances between On-Demand and Spot. Capacity never runs out
// and has no price, so the strategies have no effect.
type Distribution struct {
	OnDemandBaseCapacity                *int   `db:"on_demand_base"`
	OnDemandPercentageAboveBaseCapacity *int   `db:"on_demand_percent"`
	OnDemandAllocationStrategy          string `db:"on_demand_strategy"`
	SpotAllocationStrategy              string `db:"spot_strategy"`
	SpotInstancePools                   *int   `db:"spot_pools"`
	SpotMaxPrice                        string `db:"spot_price"`
}

var allOnDemand = Distribution{new(0), new(100), "prioritized", "lowest-price", nil, ""}

// over fills in what d leaves out.
func (d Distribution) over(base Distribution) Distribution {
	return Distribution{
		cmp.Or(d.OnDemandBaseCapacity, base.OnDemandBaseCapacity),
		cmp.Or(d.OnDemandPercentageAboveBaseCapacity, base.OnDemandPercentageAboveBaseCapacity),
		cmp.Or(d.OnDemandAllocationStrategy, base.OnDemandAllocationStrategy), cmp.Or(d.SpotAllocationStrategy, base.SpotAllocationStrategy),
		cmp.Or(d.SpotInstancePools, base.SpotInstancePools), cmp.Or(d.SpotMaxPrice, base.SpotMaxPrice),
	}
}

// onDemandAmong rounds in favour of On-Demand, as AWS does.
func (d Distribution) onDemandAmong(total int) int {
	d = d.over(allOnDemand)
	base := min(*d.OnDemandBaseCapacity, total)
	return base + ((total-base)**d.OnDemandPercentageAboveBaseCapacity+99)/100
}

// templateView is a templateChoice in a request or a reply.
type templateView struct{ LaunchTemplateID, LaunchTemplateName, Version string }

func (t templateChoice) view() templateView {
	return templateView{t.TemplateID, t.TemplateName, t.Version}
}

func (t templateChoice) viewOf(version int) templateView {
	return templateView{t.TemplateID, t.TemplateName, strconv.Itoa(version)}
}

type overrideView struct{ InstanceType string }

type mixedInstancesView struct {
	LaunchTemplate struct {
		LaunchTemplateSpecification *templateView
		Overrides                   []overrideView
	}
	InstancesDistribution Distribution
}

// settings is the members that creating and updating a group share. What is nil or empty stays as it is.
type settings struct {
	AutoScalingGroupName              string `wire:",required"`
	MinSize, MaxSize, DesiredCapacity *int
	LaunchTemplate                    *templateView
	MixedInstancesPolicy              *mixedInstancesView
	VPCZoneIdentifier                 string
	AvailabilityZones                 []string
	TerminationPolicies               []string
	NewInstancesProtectedFromScaleIn  *bool
	ServiceLinkedRoleARN              string

	fixedSettings
	HealthCheckType, DesiredCapacityType string
	MaxInstanceLifetime                  int

	DefaultCooldown, HealthCheckGracePeriod, DefaultInstanceWarmup *int
	CapacityRebalance                                              *bool
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

// apply changes a group in memory.
func (s *Service) apply(c *api.Call, g *groupRow, in settings) error {
	if err := cmp.Or(in.check(), in.checkFixed(), in.applySizes(g), s.applyLaunch(c, g, in), s.applySubnets(c, g, in), s.applyRole(c, g, in)); err != nil {
		return err
	}
	if len(in.TerminationPolicies) > 0 {
		g.TerminationPolicies = in.TerminationPolicies
	}
	g.ProtectNew = valueOr(in.NewInstancesProtectedFromScaleIn, g.ProtectNew)
	g.CapacityType = cmp.Or(in.DesiredCapacityType, g.CapacityType)
	g.Cooldown, g.GracePeriod = valueOr(in.DefaultCooldown, g.Cooldown), valueOr(in.HealthCheckGracePeriod, g.GracePeriod)
	g.Warmup, g.CapacityRebalance = cmp.Or(in.DefaultInstanceWarmup, g.Warmup), cmp.Or(in.CapacityRebalance, g.CapacityRebalance)
	if valueOr(g.Warmup, 0) == -1 { // AWS's way to remove it
		g.Warmup = nil
	}
	return nil
}

func (in settings) check() error {
	for _, policy := range in.TerminationPolicies {
		if _, known := terminationPolicies[policy]; !known {
			return api.NotBuilt("the termination policy %.200s", policy)
		}
	}
	switch {
	case in.HealthCheckType != "" && in.HealthCheckType != "EC2":
		return api.NotBuilt("the HealthCheckType %.40s", in.HealthCheckType)
	case in.DesiredCapacityType != "" && in.DesiredCapacityType != "units":
		return api.NotBuilt("the DesiredCapacityType %.40s", in.DesiredCapacityType)
	case in.MaxInstanceLifetime != 0:
		return api.NotBuilt("MaxInstanceLifetime")
	case valueOr(in.DefaultCooldown, 0) < 0 || valueOr(in.HealthCheckGracePeriod, 0) < 0 || valueOr(in.DefaultInstanceWarmup, 0) < -1:
		return api.InvalidParameter.Errorf("DefaultCooldown, HealthCheckGracePeriod and DefaultInstanceWarmup must not be negative.")
	}
	return nil
}

// applySizes moves the desired capacity within new limits, unless the request gives it too.
func (in settings) applySizes(g *groupRow) error {
	least, most := valueOr(in.MinSize, g.Min), valueOr(in.MaxSize, g.Max)
	if least > most {
		return api.InvalidParameter.Errorf("Max bound, %d, must be greater than or equal to min bound, %d", most, least)
	}
	desired := valueOr(in.DesiredCapacity, min(max(g.Desired, least), most))
	if desired > g.Desired {
		g.Increases++
	}
	g.Min, g.Max, g.Desired = least, most, desired
	return checkSizes(least, most, desired)
}

func (s *Service) applyLaunch(c *api.Call, g *groupRow, in settings) error {
	mixed := in.MixedInstancesPolicy
	switch {
	case in.LaunchTemplate == nil && mixed == nil:
		return nil
	case in.LaunchTemplate != nil && mixed != nil:
		return api.InvalidParameter.Errorf("Specify either LaunchTemplate or MixedInstancesPolicy, not both.")
	case g.Owner != "":
		return api.NotBuilt("changing the launch template of a managed node group through Auto Scaling; use UpdateNodegroupVersion")
	case mixed == nil:
		g.Mixed, g.InstanceTypes, g.Distribution = false, nil, Distribution{}
		return s.chooseTemplate(c, g, in.LaunchTemplate)
	}
	g.Mixed, g.Distribution = true, mixed.InstancesDistribution.over(g.over(allOnDemand))
	if percent := *g.OnDemandPercentageAboveBaseCapacity; percent < 0 || percent > 100 || *g.OnDemandBaseCapacity < 0 {
		return api.InvalidParameter.Errorf("OnDemandPercentageAboveBaseCapacity must be from 0 to 100, and OnDemandBaseCapacity not negative.")
	}
	if mixed.LaunchTemplate.Overrides != nil {
		g.InstanceTypes = nil
	}
	for _, o := range mixed.LaunchTemplate.Overrides {
		if _, ok := ec2.LookupInstanceType(o.InstanceType); !ok {
			return api.InvalidParameter.Errorf("The specified instance type %.40s is not valid.", o.InstanceType)
		}
		g.InstanceTypes = append(g.InstanceTypes, o.InstanceType)
	}
	return s.chooseTemplate(c, g, mixed.LaunchTemplate.LaunchTemplateSpecification)
}

func (s *Service) chooseTemplate(c *api.Call, g *groupRow, given *templateView) error {
	if given == nil {
		return nil
	}
	v, err := s.config.EC2.ResolveTemplate(c, cmp.Or(given.LaunchTemplateID, given.LaunchTemplateName), given.Version)
	g.templateChoice = templateChoice{v.TemplateID, v.Name, cmp.Or(given.Version, ec2.DefaultVersion)}
	return invalidTemplate(err)
}

// invalidTemplate puts EC2's refusal in Auto Scaling's words.
func invalidTemplate(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != api.AccessDenied {
		return api.InvalidParameter.Errorf("You must use a valid fully-formed launch template. %s", refusal.Message)
	}
	return err
}

func (s *Service) applySubnets(c *api.Call, g *groupRow, in settings) (err error) {
	if in.VPCZoneIdentifier != "" {
		g.SubnetIDs = strings.FieldsFunc(in.VPCZoneIdentifier, func(r rune) bool { return r == ',' || r == ' ' })
		if g.Zones, err = s.zonesOf(c, g.SubnetIDs); err != nil {
			return err
		}
	}
	switch {
	case len(g.SubnetIDs) == 0:
		return api.NotBuilt("a group without subnets; set VPCZoneIdentifier")
	case len(in.AvailabilityZones) > 0 && !slices.Equal(distinct(in.AvailabilityZones), distinct(g.Zones)):
		return api.InvalidParameter.Errorf("The availability zones of the specified subnets and the Auto Scaling group do not match")
	}
	return nil
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func (s *Service) applyRole(c *api.Call, g *groupRow, in settings) error {
	role := in.ServiceLinkedRoleARN
	if role == "" || role == g.LinkedRoleARN {
		return nil
	}
	linked := c.Scope.Global().ARN("iam", "role/aws-service-role/"+Principal+"/")
	if _, err := s.config.IAM.Role(c.Tx, role); err != nil || !strings.HasPrefix(role, linked) {
		return api.InvalidParameter.Errorf("The ServiceLinkedRoleARN %.200s is no service-linked role of Auto Scaling in this account.", role)
	}
	g.LinkedRoleARN = role
	return c.Authorize("iam:PassRole", role, api.NewKey("iam:PassedToService", Principal))
}
