package ec2

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// onDemand is the lifecycle of the instances that are not of the spotMarket.
const onDemand = "on-demand"

var invalidFleet = code("InvalidFleetConfiguration")

// fleetTarget is how many instances a fleet asks for.
type fleetTarget struct {
	TotalTargetCapacity       int    `db:"total_target"`
	OnDemandTargetCapacity    int    `db:"on_demand_target"`
	SpotTargetCapacity        int    `db:"spot_target"`
	DefaultTargetCapacityType string `db:"default_lifecycle"`
}

// split gives what the two targets leave of the total to the default lifecycle.
func (t fleetTarget) split() (onDemandCount, spotCount int, _ error) {
	rest := t.TotalTargetCapacity - t.OnDemandTargetCapacity - t.SpotTargetCapacity
	switch lifecycle := t.DefaultTargetCapacityType; {
	case t.TotalTargetCapacity < 1 || t.TotalTargetCapacity > maxRun:
		return 0, 0, invalidValue.Errorf("TotalTargetCapacity must be from 1 to %d.", maxRun)
	case min(rest, t.OnDemandTargetCapacity, t.SpotTargetCapacity) < 0:
		return 0, 0, code("InvalidTargetCapacitySpecification").Errorf("OnDemandTargetCapacity and SpotTargetCapacity must not be negative, or add up to more than TotalTargetCapacity.")
	case lifecycle == spotMarket:
		return t.OnDemandTargetCapacity, t.SpotTargetCapacity + rest, nil
	case lifecycle == onDemand || lifecycle == "" && rest == 0:
		return t.OnDemandTargetCapacity + rest, t.SpotTargetCapacity, nil
	case lifecycle == "":
		return 0, 0, missingParameter.Errorf("The request must contain DefaultTargetCapacityType.")
	}
	return 0, 0, api.NotBuilt("the DefaultTargetCapacityType %.40s", t.DefaultTargetCapacityType)
}

type fleetTemplate struct {
	templateRef
	Version string
}

type fleetOverride struct {
	InstanceType, ImageID, SubnetID, AvailabilityZone string
	Priority                                          *float64 // the lowest goes first
}

type fleetConfig struct {
	LaunchTemplateSpecification fleetTemplate
	Overrides                   []fleetOverride
}

type poolView struct {
	LaunchTemplateSpecification fleetTemplate
	Overrides                   fleetOverride
}

// pool is one way to launch a fleet's instances: a template with one override.
type pool struct {
	launch
	override fleetOverride
}

func (config fleetConfig) pools(c *api.Call) ([]pool, error) {
	spec := config.LaunchTemplateSpecification
	t, err := spec.find(c)
	if err != nil {
		return nil, err
	}
	if spec.Version == "" {
		return nil, missingParameter.Errorf("A fleet's LaunchTemplateSpecification must contain a Version.")
	}
	v, err := t.versionCalled(c.Tx, spec.Version)
	if err != nil {
		return nil, err
	}
	overrides := config.Overrides
	if len(overrides) == 0 {
		overrides = []fleetOverride{{}}
	}
	return mapped(overrides, func(o fleetOverride) pool {
		d := v.TemplateData
		d.InstanceType, d.ImageID, d.AvailabilityZone = cmp.Or(o.InstanceType, d.InstanceType), cmp.Or(o.ImageID, d.ImageID), cmp.Or(o.AvailabilityZone, d.AvailabilityZone)
		return pool{launch{TemplateVersion: TemplateVersion{t.ID, t.Name, v.Version, d}, subnetID: cmp.Or(o.SubnetID, d.SubnetID())}, o}
	}), nil
}

func (p pool) view() poolView {
	return poolView{fleetTemplate{templateRef{LaunchTemplateID: p.TemplateID}, strconv.Itoa(p.Version)}, p.override}
}

// price puts a type that is not offered last.
func (p pool) price() float64 {
	if t, offered := LookupInstanceType(p.Data.InstanceType); offered {
		return t.Price()
	}
	return math.Inf(1)
}

func (p pool) priority() float64 { return valueOr(p.override.Priority, math.Inf(1)) }

// ranked orders the pools as a strategy tries them. Capacity is the same in all, so those that weigh it go by price.
func ranked(pools []pool, strategy string) ([]pool, error) {
	pools = slices.Clone(pools)
	slices.SortStableFunc(pools, func(a, b pool) int { return cmp.Compare(a.price(), b.price()) })
	switch strategy {
	case "", "lowest-price", "capacity-optimized", "price-capacity-optimized":
	case "prioritized", "capacity-optimized-prioritized":
		slices.SortStableFunc(pools, func(a, b pool) int { return cmp.Compare(a.priority(), b.priority()) })
	default:
		return nil, api.NotBuilt("the AllocationStrategy %.40s", strategy)
	}
	return pools, nil
}
