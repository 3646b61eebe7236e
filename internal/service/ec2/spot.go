package ec2

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	spotPrincipal = "spot.amazonaws.com"

	// interruptionNotice is how long a Spot instance runs on after its warning.
	interruptionNotice = 2 * time.Minute
	// shortestNotice leaves whatever heeds the warning the time to drain a node, whatever the clock's timing.
	shortestNotice = 15 * time.Second

	// instanceInterrupted is notified with the id of an instance that has had its warning.
	instanceInterrupted store.Topic = "ec2-instance-interrupted"
)

var spotRoleMissing = code("AuthFailure.ServiceLinkedRoleCreationNotPermitted")

// ensureSpotRole makes the account's role for Spot with the caller's permissions, as its first Spot request does on AWS.
func (s *Service) ensureSpotRole(c *api.Call) error {
	_, err := s.config.Profiles.EnsureServiceLinkedRole(c, spotPrincipal)
	if api.AccessDenied.Is(err) {
		return spotRoleMissing.Errorf("The provided credentials do not have permission to create the service-linked role for EC2 Spot Instances.")
	}
	return err
}

type interruptionDetail struct {
	InstanceID string `json:"instance-id"`
	Action     string `json:"instance-action"`
}

// Interrupt warns a Spot instance of any scope, and terminates it when the notice has run out.
// A repeat changes nothing. It refuses with an *api.Error.
func (s *Service) Interrupt(tx *store.Tx, id string) error {
	i, err := instances.Get(tx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return invalidValue.Errorf("%s is no EC2 instance, and only Spot instances are interrupted", id)
	case err != nil:
		return err
	case !i.Spot:
		return invalidValue.Errorf("%s is an On-Demand instance, and only Spot instances are interrupted", id)
	case i.ending():
		return code("IncorrectInstanceState").Errorf("%s is already %s", id, i.State)
	case !i.ReclaimAt.IsZero():
		return nil
	}
	now := s.config.Clock.Now()
	i.ReclaimAt = now.Add(max(s.config.Clock.Pause(interruptionNotice), shortestNotice))
	tx.Notify(instanceInterrupted, id)
	if err := instances.Update(tx, i); err != nil {
		return err
	}
	detail, err := json.Marshal(interruptionDetail{id, "terminate"})
	if err != nil || s.config.Events == nil {
		return err
	}
	return s.config.Events.Publish(tx, api.Event{
		Scope: i.Scope, Source: "aws.ec2", DetailType: "EC2 Spot Instance Interruption Warning",
		// This one event has the zone where an instance's ARN has the Region, and no account.
		Time: now, Resources: []string{"arn:aws:ec2:" + i.Zone + ":instance/" + id}, Detail: detail,
	})
}

// warned reports whether the instance runs on a notice.
func (i Instance) warned() bool { return !i.ReclaimAt.IsZero() && !i.ending() }

func (i Instance) overdue(now time.Time) bool { return i.warned() && !now.Before(i.ReclaimAt) }

// spotRequestID is empty for an On-Demand instance. Karpenter tells the two apart by it.
func (i Instance) spotRequestID() string {
	if !i.Spot {
		return ""
	}
	return companionID(spotRequestKind.prefix, i.ID)
}

type spotRequestView struct {
	SpotInstanceRequestID, InstanceID, State, Type       string
	ProductDescription, InstanceInterruptionBehavior     string
	LaunchedAvailabilityZone, LaunchedAvailabilityZoneID string
	SpotPrice                                            string
	CreateTime                                           time.Time
	Status                                               struct{ Code string }
}

func showSpotRequest(i Instance) spotRequestView {
	v := spotRequestView{
		SpotInstanceRequestID: i.spotRequestID(), InstanceID: i.ID, Type: "one-time", SpotPrice: i.MaxPrice, CreateTime: i.Launched,
		ProductDescription: linuxProduct, InstanceInterruptionBehavior: "terminate",
		LaunchedAvailabilityZone: i.Zone, LaunchedAvailabilityZoneID: i.zoneID(),
	}
	switch {
	case i.warned():
		v.State, v.Status.Code = "active", "marked-for-termination"
	case !i.ending():
		v.State, v.Status.Code = "active", "fulfilled"
	case i.StateReason == spotReclaimed:
		v.State, v.Status.Code = "closed", "instance-terminated-no-capacity"
	default:
		v.State, v.Status.Code = "closed", "instance-terminated-by-user"
	}
	return v
}

func (v spotRequestView) key() string { return v.SpotInstanceRequestID }

func (v spotRequestView) attributes() filter.Attributes {
	return filter.Attributes{
		"spot-instance-request-id": {v.SpotInstanceRequestID}, "instance-id": {v.InstanceID}, "state": {v.State},
		"status-code": {v.Status.Code}, "type": {v.Type}, "launched-availability-zone": {v.LaunchedAvailabilityZone},
	}
}

type describeSpotRequestsInput struct {
	query
	SpotInstanceRequestIDs []string
}

type describeSpotRequestsOutput struct {
	SpotInstanceRequests []spotRequestView `wire:",always"`
	NextToken            string
}

func describeSpotInstanceRequests(c *api.Call, in describeSpotRequestsInput) (out describeSpotRequestsOutput, err error) {
	out.SpotInstanceRequests, out.NextToken, err = listing[spotRequestView]{
		action: "DescribeSpotInstanceRequests", ids: in.SpotInstanceRequestIDs, missing: spotRequestKind.missing,
		load: func(c *api.Call) ([]spotRequestView, error) {
			all, err := instances.inScope(c)
			return mapped(slices.DeleteFunc(all, func(i Instance) bool { return !i.Spot }), showSpotRequest), err
		},
	}.page(c, in.query)
	return out, err
}
