package ec2

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	instantType = "instant"
	// fleetTag is on each instance of a fleet, with the fleet's id.
	fleetTag = "aws:ec2:fleet-id"
)

// instantFleet is the record of one CreateFleet. It launched once, and replaces nothing.
type instantFleet struct {
	ID      string    `db:"id"`
	Scope   api.Scope `db:"scope"`
	Created time.Time `db:"created"`
	Deleted bool      `db:"deleted"`

	fleetTarget
	OnDemandStrategy string        `db:"on_demand_strategy"`
	SpotStrategy     string        `db:"spot_strategy"`
	Configs          []fleetConfig `db:"configs"`

	Launched []fleetLaunch  `db:"launched"`
	Failures []fleetFailure `db:"failures"`
}

var fleets = newResources[instantFleet](fleetKind)

// fleetLaunch is the instances that one pool gave.
type fleetLaunch struct {
	LaunchTemplateAndOverrides poolView
	Lifecycle, InstanceType    string
	InstanceIDs                []string
}

// fleetFailure is why one pool gave no more.
type fleetFailure struct {
	LaunchTemplateAndOverrides         poolView
	Lifecycle, ErrorCode, ErrorMessage string
}

// forgetSpentFleets removes, as AWS does, the fleets whose instances are all gone.
func forgetSpentFleets(c *api.Call) error {
	return fleets.remove(c.Tx, "WHERE scope = $1 AND created < $2 AND id NOT IN (SELECT value FROM ec2_tags WHERE scope = $1 AND name = $3)",
		c.Scope, c.Now.Add(-lingering), fleetTag)
}

func (f instantFleet) state() string {
	if f.Deleted {
		return "deleted"
	}
	return "active"
}

type fleetOptions struct{ AllocationStrategy string }

type fleetView struct {
	FleetID, FleetState, ActivityStatus, Type    string
	CreateTime                                   time.Time
	FulfilledCapacity, FulfilledOnDemandCapacity float64
	TargetCapacitySpecification                  fleetTarget
	OnDemandOptions, SpotOptions                 fleetOptions `wire:",omitzero"`
	LaunchTemplateConfigs                        []fleetConfig
	Instances                                    []fleetLaunch
	Errors                                       []fleetFailure
	Tags                                         []tag
}

func showFleet(f instantFleet, tags tagIndex) fleetView {
	v := fleetView{
		FleetID: f.ID, FleetState: f.state(), ActivityStatus: "fulfilled", Type: instantType, CreateTime: f.Created,
		TargetCapacitySpecification: f.fleetTarget, OnDemandOptions: fleetOptions{f.OnDemandStrategy}, SpotOptions: fleetOptions{f.SpotStrategy},
		LaunchTemplateConfigs: f.Configs, Instances: f.Launched, Errors: f.Failures, Tags: listOf(tags[f.ID]),
	}
	for _, l := range f.Launched {
		v.FulfilledCapacity += float64(len(l.InstanceIDs))
		if l.Lifecycle == onDemand {
			v.FulfilledOnDemandCapacity += float64(len(l.InstanceIDs))
		}
	}
	if v.FulfilledCapacity < float64(f.TotalTargetCapacity) {
		v.ActivityStatus = "error"
	}
	return v
}

func (v fleetView) key() string { return v.FleetID }

func (v fleetView) attributes() filter.Attributes {
	return filter.Attributes{"activity-status": {v.ActivityStatus}, "fleet-state": {v.FleetState}, "type": {v.Type}}
}

type describeFleetsInput struct {
	query
	FleetIDs []string
}

type describeFleetsOutput struct {
	Fleets    []fleetView `wire:",always"`
	NextToken string
}

func describeFleets(c *api.Call, in describeFleetsInput) (out describeFleetsOutput, err error) {
	out.Fleets, out.NextToken, err = listing[fleetView]{
		action: "DescribeFleets", ids: in.FleetIDs, missing: fleetKind.missing, minPage: 1,
		load: func(c *api.Call) ([]fleetView, error) {
			if len(in.FleetIDs) == 0 {
				return nil, nil // AWS shows an instant fleet only to those who name it
			}
			return viewsOf(c, fleets, showFleet)
		},
	}.page(c, in.query)
	return out, err
}

type deleteFleetsInput struct {
	request
	FleetIDs           []string `wire:",required"`
	TerminateInstances bool
}

type deletedFleet struct{ FleetID, PreviousFleetState, CurrentFleetState string }

type keptFleet struct {
	FleetID string
	Error   struct{ Code, Message string }
}

type deleteFleetsOutput struct {
	SuccessfulFleetDeletions   []deletedFleet `wire:",always"`
	UnsuccessfulFleetDeletions []keptFleet    `wire:",always"`
}

func (s *Service) deleteFleets(c *api.Call, in deleteFleetsInput) (out deleteFleetsOutput, err error) {
	if err := in.permit(c, "DeleteFleets", mapped(in.FleetIDs, func(id string) target { return fleetKind.target(id) })...); err != nil {
		return out, err
	}
	if !in.TerminateInstances {
		return out, code("NoTerminateInstancesNotSupported").Errorf("NoTerminateInstances option is not supported for instant fleet")
	}
	for _, id := range in.FleetIDs {
		f, err := fleets.lookUp(c, id)
		if errors.Is(err, store.ErrNotFound) {
			kept := keptFleet{FleetID: id}
			kept.Error.Code, kept.Error.Message = "fleetIdDoesNotExist", "The fleet does not exist."
			out.UnsuccessfulFleetDeletions = append(out.UnsuccessfulFleetDeletions, kept)
			continue
		}
		if err == nil {
			err = s.deleteFleet(c, f)
		}
		if err != nil {
			return out, err
		}
		out.SuccessfulFleetDeletions = append(out.SuccessfulFleetDeletions, deletedFleet{id, f.state(), "deleted"})
	}
	return out, nil
}

func (s *Service) deleteFleet(c *api.Call, f instantFleet) error {
	for _, l := range f.Launched {
		for _, id := range l.InstanceIDs {
			if err := s.Terminate(c, id); err != nil {
				return err
			}
		}
	}
	f.Deleted = true
	return fleets.Update(c.Tx, f)
}
