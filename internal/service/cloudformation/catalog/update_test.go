package catalog_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

func TestARoleDoesNotOverwriteAnothersInlinePolicy(t *testing.T) {
	g := start(t)
	const trust = `"AssumeRolePolicyDocument": ` + trustEKS
	role := g.create("Role", "IAM::Role", trust)
	g.create("Theirs", "IAM::Policy", `"PolicyName": "p", "Roles": ["${Role}"], "PolicyDocument": `+mayRead)
	r := resource.Request{ID: role.ID, Previous: g.properties(trust), Properties: g.properties(trust + `, "Policies": [{"PolicyName": "p", "PolicyDocument": ` + mayList + `}]`)}
	if _, err := g.settle(g.typeOf("IAM::Role").Update, r); !resource.AlreadyExists.Is(err) {
		t.Errorf("got %v, want AlreadyExists", err)
	}
}

func TestAStackMovesASubnetToAnotherRouteTable(t *testing.T) {
	g := start(t)
	g.create("VPC", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`)
	g.create("Subnet", "EC2::Subnet", `"VpcId": "${VPC}", "CidrBlock": "10.0.1.0/24"`)
	g.create("One", "EC2::RouteTable", `"VpcId": "${VPC}"`)
	g.create("Two", "EC2::RouteTable", `"VpcId": "${VPC}"`)
	const name, before = "EC2::SubnetRouteTableAssociation", `"SubnetId": "${Subnet}", "RouteTableId": "${One}"`
	r := resource.Request{ID: g.create("Link", name, before).ID, Previous: g.properties(before), Properties: g.properties(`"SubnetId": "${Subnet}", "RouteTableId": "${Two}"`)}
	if _, err := g.settle(g.typeOf(name).Update, r); !resource.NotUpdatable.Is(err) {
		t.Errorf("outside a stack: got %v, want NotUpdatable", err)
	}
	r.StackName = "test"
	g.expectProperties("the association", g.must(g.typeOf(name).Update, r), r.Properties)
}

func TestASettingRemovedFromAGroupHasItsDefaultAgain(t *testing.T) {
	g := start(t)
	g.seed()
	g.create("VPC", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`)
	g.create("Subnet", "EC2::Subnet", `"VpcId": "${VPC}", "CidrBlock": "10.0.1.0/24"`)
	g.create("Template", "EC2::LaunchTemplate", `"LaunchTemplateData": {"ImageId": "${Image}", "InstanceType": "t3.small"}`)
	const (
		name  = "AutoScaling::AutoScalingGroup"
		plain = `"MinSize": 0, "MaxSize": 1, "VPCZoneIdentifier": ["${Subnet}"], "LaunchTemplate": {"LaunchTemplateId": "${Template}", "Version": "1"}`
		tuned = plain + `, "Cooldown": 5, "HealthCheckGracePeriod": 9, "NewInstancesProtectedFromScaleIn": true, "TerminationPolicies": ["NewestInstance"]`
	)
	r := resource.Request{ID: g.create("Group", name, tuned).ID, Previous: g.properties(tuned), Properties: g.properties(plain)}
	g.expectProperties("the group", g.must(g.typeOf(name).Update, r),
		g.properties(`"Cooldown": "300", "HealthCheckGracePeriod": 0, "NewInstancesProtectedFromScaleIn": false, "TerminationPolicies": ["Default"]`))
}
