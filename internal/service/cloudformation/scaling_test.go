package cloudformation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/catalog"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/ssm"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const groupTemplate = `
Parameters:
  Image: {Type: "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>", Default: /aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id}
Resources:
  Vpc: {Type: AWS::EC2::VPC, Properties: {CidrBlock: 10.0.0.0/16}}
  Subnet: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc, CidrBlock: 10.0.0.0/24, AvailabilityZone: !Select [0, !GetAZs ""]}}
  Template: {Type: AWS::EC2::LaunchTemplate, Properties: {LaunchTemplateData: {ImageId: !Ref Image, InstanceType: %s}}}
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    UpdatePolicy: %s
    Properties:
      MinSize: 2
      MaxSize: 3
      VPCZoneIdentifier: [!Ref Subnet]
      LaunchTemplate: {LaunchTemplateId: !Ref Template, Version: !GetAtt Template.LatestVersionNumber}
`

func TestAGroupsUpdatePolicy(t *testing.T) {
	s := ec2test.New(t, autoscaling.Schema, ssm.Schema, cloudformation.Schema)
	scaling := autoscaling.New(autoscaling.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Calls: s.Calls, EC2: s.EC2, IAM: s.IAM})
	f := &fixture{t: t, Server: s.Server, config: cloudformation.Config{
		DB: s.DB, Log: s.Log, Calls: s.Calls, Types: catalog.New([]api.Service{s.EC2.API(), scaling.API(), ssm.API()}),
	}}
	s.Serve(t, scaling.API(), cloudformation.New(f.config).API())
	gatewaytest.Go(t, scaling.Run)
	f.api = sdk.NewFromConfig(s.Root(t))
	f.runEngine()
	ec2 := ec2test.NewClient(t, s.Root(t))

	// settle plays the host until the stack is at rest with two instances, and returns their types and the group.
	settle := func(status types.StackStatus, want string) (group ec2test.Element) {
		t.Helper()
		f.eventually("the instances are "+want, func() bool {
			reply := ec2.Call("DescribeInstances")
			states := reply.All("reservationSet/instancesSet/instanceState/name")
			for i, id := range reply.All("reservationSet/instancesSet/instanceId") {
				switch states[i] {
				case "pending":
					s.Report(t, id, fleet.Running, "")
				case "shutting-down":
					s.ReportDestroyed(t, id)
				}
			}
			stack := f.describe("s")
			if stack.StackStatus != status && !strings.HasSuffix(string(stack.StackStatus), "_IN_PROGRESS") || stack.StackStatus == "ROLLBACK_IN_PROGRESS" {
				t.Fatal(f.events("s"))
			}
			group = ec2.For("autoscaling", "2011-01-01").Call("DescribeAutoScalingGroups")
			return stack.StackStatus == status && group.Get(groups+"Instances/InstanceType") == want
		})
		return group
	}
	update := func(instanceType, policy string) {
		check.Must(f.api.UpdateStack(t.Context(), &sdk.UpdateStackInput{StackName: new("s"), TemplateBody: new(fmt.Sprintf(groupTemplate, instanceType, policy))}))
	}
	check.Must(f.api.CreateStack(t.Context(), &sdk.CreateStackInput{StackName: new("s"), TemplateBody: new(fmt.Sprintf(groupTemplate, "t3.small", "{}"))}))
	name := settle("CREATE_COMPLETE", "t3.small,t3.small").Get(groups + "AutoScalingGroupName")

	update("t3.medium", "{}")
	settle("UPDATE_COMPLETE", "t3.small,t3.small")

	update("t3.large", "{AutoScalingRollingUpdate: {MinInstancesInService: 2, SuspendProcesses: [AZRebalance]}}")
	settle("UPDATE_COMPLETE", "t3.large,t3.large").Expect(groups[:len(groups)-1], "AutoScalingGroupName="+name, "MinSize=2", "DesiredCapacity=2", "SuspendedProcesses/ProcessName=")
	f.wantEvents("s", "Group UPDATE_IN_PROGRESS Rolling update initiated. Terminating 2 obsolete instance(s) in batches of 1. Temporarily",
		"Group UPDATE_IN_PROGRESS Terminating", "Group UPDATE_IN_PROGRESS Terminating", "Group UPDATE_COMPLETE")

	update("t3.micro", "{AutoScalingRollingUpdate: {MinInstancesInService: 2}}")
	f.eventually("an instance of the new type is launched", func() bool {
		return slices.Contains(ec2.Call("DescribeInstances").All("reservationSet/instancesSet/instanceType"), "t3.micro")
	})
	check.Must(f.api.CancelUpdateStack(t.Context(), &sdk.CancelUpdateStackInput{StackName: new("s")}))
	settle("UPDATE_ROLLBACK_COMPLETE", "t3.large,t3.large")

	update("t3.xlarge", "{AutoScalingReplacingUpdate: {WillReplace: true}}")
	if settle("UPDATE_COMPLETE", "t3.xlarge,t3.xlarge").Get(groups+"AutoScalingGroupName") == name {
		t.Error("the group was not replaced")
	}
}

const groups = "DescribeAutoScalingGroupsResult/AutoScalingGroups/"
