package ec2

import (
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

type statusDetail struct {
	Name, Status  string
	ImpairedSince time.Time
}

type statusCheck struct {
	Status  string
	Details []statusDetail
}

// statusCheck fails while the host cannot run the instance's machine, or is lost.
func (i Instance) statusCheck() statusCheck {
	switch {
	case i.State != Running:
		return statusCheck{Status: "not-applicable"}
	case !i.ImpairedSince.IsZero():
		return statusCheck{"impaired", []statusDetail{{"reachability", "failed", i.ImpairedSince}}}
	}
	return statusCheck{"ok", []statusDetail{{Name: "reachability", Status: "passed"}}}
}

type instanceStatusView struct {
	InstanceID, AvailabilityZone, AvailabilityZoneID string
	InstanceState                                    instanceStateView
	InstanceStatus, SystemStatus                     statusCheck
}

func showInstanceStatus(i Instance) instanceStatusView {
	return instanceStatusView{i.ID, i.Zone, i.zoneID(), i.State.view(), i.statusCheck(), i.statusCheck()}
}

func (v instanceStatusView) key() string { return v.InstanceID }

func (v instanceStatusView) attributes() filter.Attributes {
	return filter.Attributes{
		"availability-zone": {v.AvailabilityZone}, "availability-zone-id": {v.AvailabilityZoneID},
		"instance-state-name": {string(v.InstanceState.Name)}, "instance-state-code": intText(v.InstanceState.Code),
		"instance-status.status": {v.InstanceStatus.Status}, "instance-status.reachability": ifSet(firstOrZero(v.InstanceStatus.Details).Status),
		"system-status.status": {v.SystemStatus.Status}, "system-status.reachability": ifSet(firstOrZero(v.SystemStatus.Details).Status),
		"event.code": nil, // no maintenance is ever scheduled
	}
}

type describeInstanceStatusInput struct {
	query
	InstanceIDs         []string
	IncludeAllInstances bool
}

type describeInstanceStatusOutput struct {
	InstanceStatuses []instanceStatusView `wire:",always"`
	NextToken        string
}

func describeInstanceStatus(c *api.Call, in describeInstanceStatusInput) (out describeInstanceStatusOutput, err error) {
	if !in.IncludeAllInstances {
		in.Filters = append(slices.Clip(in.Filters), filter.Filter{Name: "instance-state-name", Values: []string{string(Running)}})
	}
	out.InstanceStatuses, out.NextToken, err = listing[instanceStatusView]{
		action: "DescribeInstanceStatus", ids: in.InstanceIDs, missing: instanceKind.missing,
		load: func(c *api.Call) ([]instanceStatusView, error) {
			all, err := instances.inScope(c)
			return mapped(all, showInstanceStatus), err
		},
	}.page(c, in.query)
	return out, err
}
