package autoscaling_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
)

const (
	own        = "AutoScalingGroupName=own"
	groupsPath = "DescribeAutoScalingGroupsResult/AutoScalingGroups"
	byTemplate = "LaunchTemplate.LaunchTemplateName=nodes"
)

func (r rig) createOwn(params ...string) {
	r.t.Helper()
	r.api.Call("CreateAutoScalingGroup", append(params, own, "MinSize=1", "MaxSize=4", "VPCZoneIdentifier="+strings.Join(r.twoZones(), ","))...)
}

// awaitStates waits for the instances' lifecycle states, oldest first, and returns their ids.
func (r rig) awaitStates(want string) (ids []string) {
	r.t.Helper()
	ec2test.Await(r.t, want, func() string {
		reply := r.api.Call("DescribeAutoScalingGroups")
		ids = reply.All(groupsPath + "/Instances/InstanceId")
		return reply.Get(groupsPath + "/Instances/LifecycleState")
	})
	return ids
}

func (r rig) advance(d time.Duration) {
	r.t.Helper()
	if err := r.Clock.Advance(r.t.Context(), d); err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) expectInstance(id string, pairs ...string) {
	r.t.Helper()
	r.ec2.Call("DescribeInstances", "InstanceId.1="+id).Expect("reservationSet/instancesSet", pairs...)
}

func TestOwnGroupFollowsTheLatestVersion(t *testing.T) {
	r := start(t)
	r.createOwn(byTemplate, "LaunchTemplate.Version=$Latest", "HealthCheckGracePeriod=300",
		"Tags.member.1.Key=shared", "Tags.member.2.Key=private", "Tags.member.2.PropagateAtLaunch=false")
	first := r.awaitStates("Pending")[0]
	r.expectInstance(first, "tagSet/key=aws:autoscaling:groupName,aws:ec2launchtemplate:id,aws:ec2launchtemplate:version,shared")

	r.ec2.Call("CreateLaunchTemplateVersion", "LaunchTemplateName=nodes", "SourceVersion=1", "LaunchTemplateData.InstanceType=t3.small")
	r.api.Call("UpdateAutoScalingGroup", own, "MinSize=2", "AvailabilityZoneDistribution=", "CapacityReservationSpecification.CapacityReservationPreference=default")
	r.awaitStates("Pending,Pending")
	r.api.Call("CreateOrUpdateTags", "Tags.member.1.ResourceId=own", "Tags.member.1.Key=private", "Tags.member.1.Value=no")
	r.api.Call("DeleteTags", "Tags.member.1.ResourceId=own", "Tags.member.1.Key=shared", "Tags.member.2.ResourceId=own", "Tags.member.2.Key=private", "Tags.member.2.Value=other")
	r.api.Call("DescribeAutoScalingGroups").Expect(groupsPath, "DesiredCapacity=2", "LaunchTemplate/Version=$Latest", "HealthCheckGracePeriod=300",
		"Instances/InstanceType=t3.medium,t3.small", "Tags/Value=no", "Tags/PropagateAtLaunch=true",
		"ServiceLinkedRoleARN=arn:aws:iam::"+iamtest.Account+":role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling")

	r.api.Refused("ResourceInUse", "instances", "DeleteAutoScalingGroup", own)
	r.api.Call("DeleteAutoScalingGroup", own, "ForceDelete=true")
	for _, id := range r.awaitStates("Terminating,Terminating") {
		r.ReportDestroyed(t, id)
	}
	ec2test.Await(t, "", func() string {
		return r.api.Call("DescribeAutoScalingGroups").Get(groupsPath + "/AutoScalingGroupName")
	})
}

func TestMixedPolicySharesOutSpot(t *testing.T) {
	r := start(t)
	const policy = "MixedInstancesPolicy."
	r.createOwn("DesiredCapacity=3", policy+"LaunchTemplate.LaunchTemplateSpecification.LaunchTemplateId="+r.template.ID,
		policy+"LaunchTemplate.Overrides.member.1.InstanceType=t3.small",
		policy+"InstancesDistribution.OnDemandBaseCapacity=1", policy+"InstancesDistribution.OnDemandPercentageAboveBaseCapacity=50")
	ids := r.awaitStates("Pending,Pending,Pending")
	for i, lifecycle := range []string{"", "", "spot"} {
		r.expectInstance(ids[i], "instanceType=t3.small", "instanceLifecycle="+lifecycle)
	}
}

func TestCreateRefusals(t *testing.T) {
	r := start(t)
	base := []string{own, "MinSize=1", "MaxSize=1", "VPCZoneIdentifier=" + r.twoZones()[0]}
	r.Template(t, "broken", ec2.TemplateData{UserData: ec2test.Unbootable})
	for _, c := range []struct{ code, words, param string }{
		{"ValidationError", "names no cluster", "LaunchTemplate.LaunchTemplateName=broken"},
		{"ValidationError", "version 7", "LaunchTemplate.Version=7"},
		{"ValidationError", "Max bound", "MinSize=2"},
		{"ValidationError", "subnet-0", "VPCZoneIdentifier=subnet-0"},
		{"NotImplemented", "AvailabilityZoneDistribution", "AvailabilityZoneDistribution.CapacityDistributionStrategy=balanced-only"},
		{"NotImplemented", "ELB", "HealthCheckType=ELB"},
		{"NotImplemented", "TargetGroupARNs", "TargetGroupARNs.member.1=arn"},
	} {
		r.api.Refused(c.code, c.words, "CreateAutoScalingGroup", append(slices.Clone(base), byTemplate, c.param)...)
	}
	r.api.Call("DescribeAutoScalingGroups").Expect(groupsPath, "AutoScalingGroupName=")
}

func TestHooksHoldInstances(t *testing.T) {
	r := start(t)
	const spec = "LifecycleHookSpecificationList.member.1."
	r.createOwn(byTemplate, spec+"LifecycleHookName=ready", spec+"LifecycleTransition=autoscaling:EC2_INSTANCE_LAUNCHING", spec+"HeartbeatTimeout=600")
	drain := []string{own, "LifecycleHookName=drain", "LifecycleTransition=autoscaling:EC2_INSTANCE_TERMINATING", "HeartbeatTimeout=300"}
	r.api.Refused("NotImplemented", "NotificationTargetARN", "PutLifecycleHook", append(drain, "NotificationTargetARN=arn:aws:sqs:::q")...)
	r.api.Call("PutLifecycleHook", drain...)
	r.api.Call("DescribeLifecycleHooks", own).Expect("DescribeLifecycleHooksResult/LifecycleHooks", "LifecycleHookName=drain,ready", "GlobalTimeout=30000,60000")

	first := r.awaitStates("Pending")[0]
	r.Report(t, first, fleet.Running, "")
	r.awaitStates("Pending:Wait")
	r.api.Call("CompleteLifecycleAction", own, "LifecycleHookName=ready", "InstanceId="+first, "LifecycleActionResult=CONTINUE")
	r.awaitStates("InService")

	r.api.Call("TerminateInstanceInAutoScalingGroup", "InstanceId="+first, "ShouldDecrementDesiredCapacity=false")
	second := r.awaitStates("Terminating:Wait,Pending")[1]
	heartbeat := []string{own, "LifecycleHookName=drain", "InstanceId=" + first}
	r.advance(200 * time.Second)
	r.api.Call("RecordLifecycleActionHeartbeat", heartbeat...)
	r.advance(200 * time.Second)
	r.Report(t, second, fleet.Running, "")
	r.awaitStates("Terminating:Wait,Pending:Wait")
	r.expectInstance(first, "instanceState/name=running")
	r.advance(101 * time.Second)
	r.awaitStates("Terminating,Pending:Wait")
	r.expectInstance(first, "instanceState/name=shutting-down")
	r.api.Refused("ValidationError", "No active", "RecordLifecycleActionHeartbeat", heartbeat...)

	// A launch that nobody completes is abandoned.
	r.advance(500 * time.Second)
	r.awaitStates("Terminating,Terminating:Wait,Pending")
	r.api.Call("DeleteLifecycleHook", own, "LifecycleHookName=drain")
	r.awaitStates("Terminating,Terminating,Pending")
}

func TestProtectionAndHealth(t *testing.T) {
	r := start(t)
	r.createOwn(byTemplate, "DesiredCapacity=2", "TerminationPolicies.member.1=OldestInstance")
	ids := r.awaitStates("Pending,Pending")
	r.api.Call("SetInstanceProtection", own, "InstanceIds.member.1="+ids[0], "ProtectedFromScaleIn=true")
	r.api.Call("SetDesiredCapacity", own, "DesiredCapacity=1")
	r.awaitStates("Pending,Terminating")

	r.api.Call("SuspendProcesses", own, "ScalingProcesses.member.1=Launch")
	r.api.Call("SetInstanceHealth", "InstanceId="+ids[0], "HealthStatus=Unhealthy")
	r.ReportDestroyed(t, ids[1])
	r.awaitStates("Terminating")
	r.api.Call("ResumeProcesses", own)
	r.awaitStates("Terminating,Pending")
}

func TestOnlyOthersIncreasesAreCounted(t *testing.T) {
	r := start(t)
	id := r.create(r.spec("own", 0, 0, r.twoZones()...))
	r.Do(t, func(c *api.Call) error { return r.scaling.Resize(c, id, 0, 4, 1) })
	r.api.Call("SetDesiredCapacity", own, "DesiredCapacity=2")
	r.api.Call("UpdateAutoScalingGroup", own, "MinSize=3")
	r.api.Call("UpdateAutoScalingGroup", own, "MaxSize=3")
	if g := r.await(id, "Pending Pending Pending"); g.Increases != 2 {
		t.Errorf("counted %d increases, want 2", g.Increases)
	}
	r.api.Refused("ResourceInUse", "managed node group", "DeleteAutoScalingGroup", own, "ForceDelete=true")
}

func TestCreatorMustBeAbleToLaunch(t *testing.T) {
	r := start(t)
	create := []string{own, byTemplate, "MinSize=0", "MaxSize=1", "VPCZoneIdentifier=" + r.twoZones()[0]}
	dev := ec2test.NewClient(t, r.User(t, "dev", iamtest.Allowing("autoscaling:*"))).For("autoscaling", awsclient.AutoScalingVersion)
	dev.Refused("AccessDenied", "iam:CreateServiceLinkedRole", "CreateAutoScalingGroup", create...)
	r.api.Call("CreateAutoScalingGroup", append(create, "AutoScalingGroupName=first")...)
	dev.Refused("AccessDenied", "ec2:RunInstances", "CreateAutoScalingGroup", create...)
	dev.Refused("ValidationError", "not found", "DescribeLoadBalancers", own)
}
