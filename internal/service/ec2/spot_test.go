package ec2_test

import (
	"math"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

func TestInterruption(t *testing.T) {
	s, c := start(t)
	subnet := c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "b")
	template := s.Template(t, "nodes", ec2.TemplateData{})
	i := launch(t, s, template, subnet)
	interrupt := func(id string) error { return s.Try(t, func(c *api.Call) error { return s.EC2.Interrupt(c.Tx, id) }) }
	s.Report(t, i.ID, fleet.Running, "")
	awaitInstance(t, c, "instanceState/name", "running")
	request := "SpotInstanceRequestId.1=" + c.Call("DescribeInstances").Get("reservationSet/instancesSet/spotInstanceRequestId")
	c.Call("DescribeSpotInstanceRequests", request).Expect("spotInstanceRequestSet", "instanceId="+i.ID, "status/code=fulfilled")

	for range 2 {
		if err := interrupt(i.ID); err != nil {
			t.Fatal(err)
		}
	}
	warnings := s.Events("EC2 Spot Instance Interruption Warning")
	if len(warnings) != 1 || string(warnings[0].Detail) != `{"instance-id":"`+i.ID+`","instance-action":"terminate"}` {
		t.Errorf("the warnings are %+v", warnings)
	}
	c.Call("DescribeSpotInstanceRequests", request).Expect("spotInstanceRequestSet", "state=active", "status/code=marked-for-termination")

	if err := s.Clock.Advance(t.Context(), 2*time.Minute); err != nil {
		t.Fatal(err)
	}
	awaitInstance(t, c, "instanceState/name", "shutting-down")
	s.ReportDestroyed(t, i.ID)
	awaitInstance(t, c, "instanceState/name", "terminated")
	awaitInstance(t, c, "stateReason/code", "Server.SpotInstanceTermination")
	c.Call("DescribeSpotInstanceRequests", request).Expect("spotInstanceRequestSet", "state=closed", "status/code=instance-terminated-no-capacity")

	expectRefusal(t, interrupt(i.ID), api.Code{Name: "IncorrectInstanceState", Status: 400}, "already terminated")
	steady := c.Call("RunInstances", "MinCount=1", "MaxCount=1", "SubnetId="+subnet, "LaunchTemplate.LaunchTemplateId="+template.ID)
	steady.Expect("instancesSet", "spotInstanceRequestId=")
	invalid := api.Code{Name: "InvalidParameterValue", Status: 400}
	expectRefusal(t, interrupt(steady.Get("instancesSet/instanceId")), invalid, "On-Demand")
	expectRefusal(t, interrupt("member-0"), invalid, "no EC2 instance")
}

func TestStatusChecksFollowTheMachine(t *testing.T) {
	s, c := start(t)
	i := launch(t, s, s.Template(t, "nodes", ec2.TemplateData{}), c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "b"))
	impaired := where("system-status.status", "impaired")
	c.Call("DescribeInstanceStatus", "InstanceId.1="+i.ID).Expect("instanceStatusSet", "instanceId=")
	c.Call("DescribeInstanceStatus", "IncludeAllInstances=true").Expect("instanceStatusSet", "systemStatus/status=not-applicable")

	s.Report(t, i.ID, fleet.Running, "")
	awaitInstance(t, c, "instanceState/name", "running")
	s.Report(t, i.ID, fleet.Lost, "its host is lost")
	awaitInstance(t, c, "stateReason/message", "its host is lost")
	if c.Call("DescribeInstanceStatus", impaired...).Get("instanceStatusSet/systemStatus/details/impairedSince") == "" {
		t.Error("a lost instance is not impaired since some time")
	}

	s.Report(t, i.ID, fleet.Running, "")
	awaitInstance(t, c, "stateReason/message", "")
	c.Call("DescribeInstanceStatus").Expect("instanceStatusSet", "instanceStatus/status=ok", "availabilityZoneId=use1-az2")
	c.Call("DescribeInstanceStatus", where("event.code", "*")...).Expect("instanceStatusSet", "instanceId=")
}

func TestSpotPrices(t *testing.T) {
	_, c := start(t)
	c.In("us-west-1").Call("DescribeSpotPriceHistory", "InstanceType.1=m5.xlarge", "ProductDescription.1=Linux/UNIX (Amazon VPC)", "MaxResults=2000").
		Expect("spotPriceHistorySet", "availabilityZone=us-west-1a,us-west-1c", "spotPrice=0.076800,0.076800")
	c.Call("DescribeSpotPriceHistory", "ProductDescription.1=Windows").Expect("spotPriceHistorySet", "spotPrice=")
	for _, offered := range ec2.InstanceTypes() {
		if price := offered.Price(); math.IsNaN(price) || price < 0.001 || price > 10 {
			t.Errorf("%s costs %v", offered.Name, price)
		}
	}
}
