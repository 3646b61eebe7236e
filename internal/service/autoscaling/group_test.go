package autoscaling_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

const (
	describe  = "DescribeAutoScalingGroups"
	described = "DescribeAutoScalingGroupsResult/AutoScalingGroups"
	terminate = "TerminateInstanceInAutoScalingGroup"
)

func TestGroupLaunchesReplacesAndGoes(t *testing.T) {
	r := start(t)
	id := r.create(r.spec("blue", 1, 2, r.twoZones()...))
	g := r.await(id, "Pending Pending")
	first, second := g.Instances[0].InstanceID, g.Instances[1].InstanceID
	r.Report(t, first, fleet.Running, "")
	r.await(id, "InService Pending")
	r.api.Call(describe).Expect(described, "DesiredCapacity=2", "Instances/AvailabilityZone=us-east-1a,us-east-1b",
		"MixedInstancesPolicy/LaunchTemplate/Overrides/InstanceType=t3.small,t3.large", "Tags/Value=blue")
	r.ec2.Call("DescribeInstances", "Filter.1.Name=tag:aws:autoscaling:groupName", "Filter.1.Value.1=blue", "Filter.2.Name=tag:team", "Filter.2.Value.1=blue").
		Expect("reservationSet/instancesSet", "instanceType=t3.small,t3.small")
	r.expectActivities(nil, "StatusCode=InProgress,Successful")

	r.ec2.Call("TerminateInstances", "InstanceId.1="+first)
	third := r.await(id, "Terminating Pending Pending").Instances[2].InstanceID
	r.api.Call("DescribeAutoScalingInstances", "InstanceIds.member.1="+first).Expect("DescribeAutoScalingInstancesResult/AutoScalingInstances",
		"HealthStatus=UNHEALTHY", "AutoScalingGroupName=blue")
	r.ReportDestroyed(t, first)
	r.await(id, "Pending Pending")
	r.api.Call(describe).Expect(described, "Instances/AvailabilityZone=us-east-1b,us-east-1a")

	remove := func(c *api.Call) error { return r.scaling.DeleteManaged(c, id) }
	r.Do(t, remove)
	r.await(id, "Terminating Terminating")
	r.api.Refused("ScalingActivityInProgress", "pending delete", "SetDesiredCapacity", "AutoScalingGroupName=blue", "DesiredCapacity=0")
	r.ReportDestroyed(t, second)
	r.ReportDestroyed(t, third)
	r.await(id, "gone")
	r.Do(t, remove)
	r.expectActivities(nil, "StatusCode=")
	r.expectActivities([]string{"IncludeDeletedGroups=true"}, "StatusCode=Successful,Successful,Cancelled,Successful,Cancelled,Successful")
}

func TestOwnerHearsOfAnInstanceEnteringService(t *testing.T) {
	r := start(t)
	g := r.await(r.create(r.spec("blue", 0, 1, r.twoZones()...)), "Pending")
	var heard atomic.Value
	defer r.DB.Subscribe(autoscaling.OwnerChanged, func(owner string) { heard.Store(owner) })()
	r.Report(t, g.Instances[0].InstanceID, fleet.Running, "")
	ec2test.Await[any](t, "owner-blue", heard.Load)
}

func TestScalingByRequest(t *testing.T) {
	r := start(t)
	id := r.create(r.spec("blue", 1, 1, r.twoZones()...))
	const name = "AutoScalingGroupName=blue"
	r.api.Refused("ValidationError", "max size:4", "SetDesiredCapacity", name, "DesiredCapacity=5")
	r.api.Refused("ValidationError", "min size:1", "SetDesiredCapacity", name, "DesiredCapacity=0")
	r.api.Refused("ValidationError", "'red' not found", "SetDesiredCapacity", "AutoScalingGroupName=red", "DesiredCapacity=1")
	r.api.Refused("NotImplemented", "HonorCooldown", "SetDesiredCapacity", name, "DesiredCapacity=2", "HonorCooldown=true")
	r.api.Refused("NotImplemented", "AttachInstances", "AttachInstances", name)
	r.api.Call("SetDesiredCapacity", name, "DesiredCapacity=3")
	g := r.await(id, "Pending Pending Pending")

	const shrink = "ShouldDecrementDesiredCapacity=true"
	first := "InstanceId=" + g.Instances[0].InstanceID
	r.api.Call(terminate, first, shrink).Expect(terminate+"Result/Activity", "StatusCode=InProgress", "Description=Terminating EC2 instance: "+g.Instances[0].InstanceID)
	r.api.Refused("ScalingActivityInProgress", "already terminating", terminate, first, shrink)
	for range 2 {
		r.Do(t, func(c *api.Call) error { return r.scaling.TerminateMember(c, id, g.Instances[1].InstanceID, true) })
	}
	if g = r.await(id, "Terminating Terminating Pending"); g.Desired != 1 {
		t.Errorf("the desired capacity is %d, want 1", g.Desired)
	}
	last := "InstanceId=" + g.Instances[2].InstanceID
	r.api.Refused("ValidationError", "min size", terminate, last, shrink)
	r.api.In("eu-west-1").Refused("ValidationError", "not found", terminate, last, shrink)
	r.api.Call(terminate, last, "ShouldDecrementDesiredCapacity=false")
	r.await(id, "Terminating Terminating Terminating Pending")
	r.Do(t, func(c *api.Call) error { return r.scaling.Resize(c, id, 0, 1, 0) })
	r.await(id, "Terminating Terminating Terminating Terminating")
}

func TestRefusedLaunchIsRecordedAndRetried(t *testing.T) {
	r := start(t)
	// A t3.small takes 10 of a /28's 11 addresses, so each subnet holds one.
	full, free := r.ec2.Subnet(r.vpc, "10.0.1.0/28", "a"), r.ec2.Subnet(r.vpc, "10.0.2.0/28", "b")
	blocker := r.await(r.create(r.spec("red", 0, 1, full)), "Pending")
	id := r.create(r.spec("blue", 0, 2, full, free))
	g := r.await(id, "Pending "+ec2.InsufficientFreeAddresses.Name)
	if !strings.Contains(g.LastFailure.Message, full) {
		t.Errorf("the failure says %q", g.LastFailure.Message)
	}
	r.expectActivities([]string{"AutoScalingGroupName=blue", "MaxRecords=1"}, "StatusCode=Failed", "StatusMessage="+g.LastFailure.Message+" Launching EC2 instance failed.")

	r.Do(t, func(c *api.Call) error { return r.scaling.DeleteManaged(c, blocker.ID) })
	r.await(blocker.ID, "Terminating")
	r.ReportDestroyed(t, blocker.Instances[0].InstanceID)
	r.await(blocker.ID, "gone")
	if err := r.Clock.Advance(t.Context(), 5*time.Minute); err != nil {
		t.Fatal(err)
	}
	r.await(id, "Pending Pending")
}

func TestBadSpecsAreRefused(t *testing.T) {
	r := start(t)
	subnets := r.twoZones()
	r.create(r.spec("blue", 0, 0, subnets...))
	for want, spec := range map[string]autoscaling.Spec{
		"AlreadyExists":       r.spec("blue", 0, 0, subnets...),
		"min size:2":          r.spec("red", 2, 1, subnets...),
		"at least one subnet": r.spec("red", 0, 0),
		"subnet-0":            r.spec("red", 0, 0, "subnet-0"),
	} {
		err := r.Try(t, func(c *api.Call) error {
			_, err := r.scaling.CreateManaged(c, spec)
			return err
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestListings(t *testing.T) {
	r := start(t)
	subnets := r.twoZones()
	r.create(r.spec("red", 0, 0, subnets...))
	r.create(r.spec("blue", 0, 0, subnets...))
	first := r.api.Call(describe, "MaxRecords=1")
	first.Expect(described, "AutoScalingGroupName=blue")
	token := "NextToken=" + first.Get(describe+"Result/NextToken")
	r.api.Call(describe, token).Expect(described, "AutoScalingGroupName=red")
	r.api.Refused("InvalidNextToken", "not issued", "DescribeTags", token)
	r.api.Refused("ValidationError", "MaxRecords", describe, "MaxRecords=101")

	const filter, value = "Filters.member.1.Name=", "Filters.member.1.Values.member.1="
	r.api.Call(describe, filter+"tag:team", value+"red").Expect(described, "AutoScalingGroupName=red")
	r.api.Call("DescribeTags", filter+"auto-scaling-group", value+"blue").Expect("DescribeTagsResult/Tags", "Value=blue", "PropagateAtLaunch=true")
	r.api.Refused("ValidationError", "colour", describe, filter+"colour", value+"red")
	r.api.In("eu-west-1").Call(describe).Expect(described, "AutoScalingGroupName=")
}

func TestPoliciesSeeGroupTags(t *testing.T) {
	r := start(t)
	subnets := r.twoZones()
	r.create(r.spec("blue", 0, 0, subnets...))
	red := r.await(r.create(r.spec("red", 0, 1, subnets...)), "Pending")
	c := ec2test.NewClient(t, r.User(t, "autoscaler", `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"autoscaling:*",
		"Resource":"arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/*","Condition":{"StringEquals":{"aws:ResourceTag/team":"blue"}}}}`)).
		For("autoscaling", awsclient.AutoScalingVersion)
	c.Call("SetDesiredCapacity", "AutoScalingGroupName=blue", "DesiredCapacity=1")
	c.Refused("AccessDenied", "autoScalingGroupName/red", "SetDesiredCapacity", "AutoScalingGroupName=red", "DesiredCapacity=1")
	c.Refused("AccessDenied", "autoScalingGroupName/absent", "SetDesiredCapacity", "AutoScalingGroupName=absent", "DesiredCapacity=1")
	c.Refused("AccessDenied", terminate, terminate, "InstanceId="+red.Instances[0].InstanceID, "ShouldDecrementDesiredCapacity=true")
	for _, action := range []string{describe, "DescribeAutoScalingInstances", "DescribeScalingActivities", "DescribeTags"} {
		c.Refused("AccessDenied", "autoscaling:"+action, action)
	}
}
