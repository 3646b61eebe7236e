package ec2_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

const (
	fleetConfig   = "LaunchTemplateConfigs.1."
	fleetOverride = "launchTemplateAndOverrides/overrides/"
)

// fleetOf spells an instant fleet. Each pool is an instance type, a subnet and optionally a priority.
func fleetOf(template, lifecycle string, count int, pools ...string) []string {
	params := []string{
		"Type=instant", fleetConfig + "LaunchTemplateSpecification.LaunchTemplateName=" + template, fleetConfig + "LaunchTemplateSpecification.Version=$Latest",
		"TargetCapacitySpecification.DefaultTargetCapacityType=" + lifecycle, fmt.Sprint("TargetCapacitySpecification.TotalTargetCapacity=", count),
	}
	for i, pool := range pools {
		for j, value := range strings.Fields(pool) {
			params = append(params, fmt.Sprintf("%sOverrides.%d.%s=%s", fleetConfig, i+1, []string{"InstanceType", "SubnetId", "Priority"}[j], value))
		}
	}
	return slices.Clip(params)
}

func TestFleetChoosesPools(t *testing.T) {
	s, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	wide, narrow := c.Subnet(vpc, "10.0.0.0/22", "a"), c.Subnet(vpc, "10.0.8.0/27", "b")
	s.Template(t, "nodes", ec2.TemplateData{})

	pools := fleetOf("nodes", "on-demand", 1, "m5.large "+wide+" 0.5", "t3.small "+wide+" 2", "c5.large "+wide)
	c.Call("CreateFleet", pools...).Expect("fleetInstanceSet", "instanceType=t3.small", "lifecycle=on-demand", fleetOverride+"subnetId="+wide)
	c.Call("CreateFleet", append(pools, "OnDemandOptions.AllocationStrategy=prioritized")...).Expect("fleetInstanceSet", "instanceType=m5.large")
	c.Call("CreateFleet", append(fleetOf("nodes", "spot", 2, "t3.small "+wide), "TargetCapacitySpecification.OnDemandTargetCapacity=1")...).
		Expect("fleetInstanceSet", "lifecycle=on-demand,spot")

	// The narrow subnet has the addresses of one t3.medium, and the image is not for the cheaper t4g.
	spilled := c.Call("CreateFleet", fleetOf("nodes", "spot", 3, "m5.large "+wide, "t3.medium "+narrow, "t4g.medium "+wide)...)
	spilled.Expect("fleetInstanceSet", "instanceType=t3.medium,m5.large")
	spilled.Expect("errorSet", "errorCode=InvalidParameterValue,InsufficientFreeAddressesInSubnet", fleetOverride+"instanceType=t4g.medium,t3.medium")
	if ids := spilled.All("fleetInstanceSet/instanceIds"); len(ids) != 2 {
		t.Errorf("the pools that gave instances are %q", ids)
	}
	c.Call("DescribeInstances", where("tag:aws:ec2:fleet-id", spilled.Get("fleetId"))...).Expect("reservationSet/instancesSet", "instanceLifecycle=spot,spot,spot")
}

func TestFleetIsKeptUntilItsInstancesAreGone(t *testing.T) {
	s, c := start(t)
	subnet := c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "a")
	s.Template(t, "nodes", ec2.TemplateData{})
	request := tagged("fleet", "team", "blue", append(fleetOf("nodes", "on-demand", 1, "t3.small "+subnet), "ClientToken=once")...)
	id := c.Call("CreateFleet", request...).Get("fleetId")
	c.Call("CreateFleet", request...).Expect("fleetInstanceSet", "instanceType=t3.small")
	instances := c.Call("DescribeInstances").All("reservationSet/instancesSet/instanceId")
	if len(instances) != 1 {
		t.Fatalf("a repeated request left %q", instances)
	}
	c.Call("DescribeFleets").Expect("fleetSet", "fleetId=")
	c.Call("DescribeFleets", "FleetId.1="+id).Expect("fleetSet", "fleetState=active", "activityStatus=fulfilled", "fulfilledCapacity=1", "tagSet/value=blue")

	c.Refused("NoTerminateInstancesNotSupported", "instant", "DeleteFleets", "FleetId.1="+id, "TerminateInstances=false")
	deleted := c.Call("DeleteFleets", "FleetId.1="+id, "FleetId.2=fleet-0", "TerminateInstances=true")
	deleted.Expect("successfulFleetDeletionSet", "fleetId="+id)
	deleted.Expect("unsuccessfulFleetDeletionSet", "error/code=fleetIdDoesNotExist")
	s.ReportDestroyed(t, instances[0])
	awaitInstance(t, c, "instanceState/name", "terminated")
	if err := s.Clock.Advance(t.Context(), 2*time.Hour); err != nil {
		t.Fatal(err)
	}
	awaitInstance(t, c, "instanceId", "")
	c.Call("CreateFleet", fleetOf("nodes", "on-demand", 1, "t3.small "+subnet)...)
	c.Refused("InvalidFleetId.NotFound", id, "DescribeFleets", "FleetId.1="+id)
}

func TestFleetRefusals(t *testing.T) {
	s, c := start(t)
	pool := "t3.small " + c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "a")
	s.Template(t, "nodes", ec2.TemplateData{})
	s.Template(t, "broken", ec2.TemplateData{UserData: ec2test.Unbootable})
	valid := fleetOf("nodes", "spot", 1, pool)

	c.Refused("DryRunOperation", "", "CreateFleet", append(valid, "DryRun=true")...)
	c.Refused("NotImplemented", "maintain", "CreateFleet", valid[1:]...)
	c.Refused("NotImplemented", "diversified", "CreateFleet", append(valid, "SpotOptions.AllocationStrategy=diversified")...)
	c.Refused("NotImplemented", "WeightedCapacity", "CreateFleet", append(valid, fleetConfig+"Overrides.1.WeightedCapacity=2")...)
	c.Refused("NotImplemented", "capacity-block", "CreateFleet", fleetOf("nodes", "capacity-block", 1, pool)...)
	c.Refused("InvalidParameterValue", "from 1 to 100", "CreateFleet", fleetOf("nodes", "spot", 101, pool)...)
	c.Refused("InvalidTargetCapacitySpecification", "add up", "CreateFleet", append(valid, "TargetCapacitySpecification.SpotTargetCapacity=2")...)
	c.Refused("InvalidLaunchTemplateName.NotFoundException", "absent", "CreateFleet", fleetOf("absent", "spot", 1, pool)...)
	c.Refused("InvalidParameterValue", "subnet", "CreateFleet", tagged("subnet", "a", "b", valid...)...)
	c.Call("CreateFleet", fleetOf("broken", "spot", 1, pool)...).Expect("errorSet", "errorCode=InvalidParameterValue", "errorMessage=The user data names no cluster.")
	c.Call("DescribeInstances").Expect("reservationSet", "reservationId=")
}

// tagBound allows launching only what gets the tag team=blue, as Karpenter's policy does with its own tags.
const tagBound = `{"Version": "2012-10-17", "Statement": [
	{"Effect": "Allow", "Action": ["ec2:CreateFleet", "ec2:RunInstances"], "Resource": ["arn:aws:ec2:*::image/*", "arn:aws:ec2:*:*:subnet/*", "arn:aws:ec2:*:*:launch-template/*"]},
	{"Effect": "Allow", "Action": ["ec2:CreateFleet", "ec2:RunInstances"], "Resource": "*", "Condition": {"StringEquals": {"aws:RequestTag/team": "blue"}}},
	{"Effect": "Allow", "Action": "ec2:CreateTags", "Resource": "*", "Condition": {"StringEquals": {"ec2:CreateAction": "CreateFleet"}}}]}`

func TestFleetIsAuthorizedWithTheTagsOfEachResource(t *testing.T) {
	s, root := start(t)
	pool := "t3.small " + root.Subnet(root.VPC("10.0.0.0/16"), "10.0.1.0/24", "a")
	s.Template(t, "untagged", ec2.TemplateData{})
	s.Template(t, "nodes", ec2.TemplateData{})
	root.Call("CreateLaunchTemplateVersion", "LaunchTemplateName=nodes", "SourceVersion=1", "LaunchTemplateData.TagSpecification.1.ResourceType=network-interface",
		"LaunchTemplateData.TagSpecification.1.Tag.1.Key=team", "LaunchTemplateData.TagSpecification.1.Tag.1.Value=blue")
	request := func(template, lifecycle string, resources ...string) []string {
		params := fleetOf(template, lifecycle, 1, pool)
		for i, resource := range resources {
			spec := fmt.Sprintf("TagSpecification.%d.", i+1)
			params = append(params, spec+"ResourceType="+resource, spec+"Tag.1.Key=team", spec+"Tag.1.Value=blue")
		}
		return params
	}
	all := []string{"fleet", "instance", "volume"}
	c := ec2test.NewClient(t, s.User(t, "scaler", tagBound))

	c.Refused("UnauthorizedOperation", "volume/*", "CreateFleet", request("nodes", "on-demand", all[:2]...)...)
	c.Refused("UnauthorizedOperation", "network-interface/*", "CreateFleet", request("untagged", "on-demand", all...)...)
	c.Refused("UnauthorizedOperation", "ec2:RunInstances", "CreateFleet", append(request("untagged", "on-demand", all...), "DryRun=true")...)
	c.Call("CreateFleet", request("nodes", "on-demand", all...)...).Expect("fleetInstanceSet", "lifecycle=on-demand")

	c.Call("CreateFleet", request("nodes", "spot", all...)...).Expect("errorSet", "errorCode=AuthFailure.ServiceLinkedRoleCreationNotPermitted")
	root.For("iam", awsclient.IAMVersion).Call("CreateServiceLinkedRole", "AWSServiceName=spot.amazonaws.com")
	c.Call("CreateFleet", request("nodes", "spot", all...)...).Expect("fleetInstanceSet", "lifecycle=spot")
}
