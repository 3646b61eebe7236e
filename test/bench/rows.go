package main

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/test/harness"
)

// A batch is 100 rows, half of them IAM's: a role has two, and a security group four with its rule and tags.
// Its VPC, with a subnet and the defaults, is the rest.
const (
	rowsPerBatch   = 100
	rolesPerBatch  = 25
	groupsPerBatch = 10
)

var scaleRows = flag.Int("rows", 100_000, "the size of scale-rows")

func init() { benchmarks["scale-rows"] = benchScaleRows }

// account is one account and Region that is being filled.
type account struct {
	*harness.Server
	t     harness.T
	iam   *iam.Client
	names int
	// The newest of each.
	role, vpc, subnet, group string
}

// benchScaleRows takes turns between two servers, so that a busy spell on the host slows both.
func benchScaleRows(t harness.T) {
	full, tenth := filledAccount(t, *scaleRows), filledAccount(t, *scaleRows/10)
	for _, call := range []struct {
		what string
		make func(*account)
	}{
		{"CreateRole", (*account).createRole},
		{"GetRole", (*account).getRole},
		{"ListRoles, a page of 100", (*account).listRoles},
		{"CreateVpc and CreateSubnet", (*account).createVPC},
		{"CreateSecurityGroup and DeleteSecurityGroup", (*account).createAndDeleteGroup},
		{"DescribeSubnets by id", func(a *account) { a.EC2("DescribeSubnets", url.Values{"SubnetId.1": {a.subnet}}, nil) }},
		{"DescribeSecurityGroups by VPC", func(a *account) {
			a.EC2("DescribeSecurityGroups", url.Values{"Filter.1.Name": {"vpc-id"}, "Filter.1.Value.1": {a.vpc}}, nil)
		}},
		{"DescribeSecurityGroups, a page of 100", func(a *account) { a.EC2("DescribeSecurityGroups", url.Values{"MaxResults": {"100"}}, nil) }},
	} {
		var large, small samples
		for range 20 * *runs {
			large.time(func() { call.make(full) })
			small.time(func() { call.make(tenth) })
		}
		compare(fmt.Sprintf("%s, among %d rows", call.what, *scaleRows), large, "a tenth of them", small)
	}
	reportMemory(t, "The server with them all", full.Process().PID())
	reportMemory(t, "  beside a tenth of them", tenth.Process().PID())
}

func filledAccount(t harness.T, rows int) *account {
	s := harness.Start(t, "--log-level", "warn")
	for _, quota := range []string{"iam.roles", "ec2.vpcs", "ec2.security-groups"} {
		s.Slipway("quota", "set", quota, strconv.Itoa(rows))
	}
	a := &account{Server: s, t: t, iam: s.IAM()}
	for range rows / rowsPerBatch {
		for range rolesPerBatch {
			a.createRole()
		}
		a.createVPC()
		for range groupsPerBatch {
			a.createGroup()
		}
	}
	return a
}

func (a *account) newName() string {
	a.names++
	return fmt.Sprint("n", a.names)
}

func (a *account) createRole() {
	a.role = a.newName()
	_, err := a.iam.CreateRole(context.Background(), &iam.CreateRoleInput{RoleName: &a.role, AssumeRolePolicyDocument: new(harness.TrustPolicy("ec2.amazonaws.com"))})
	harness.Check(a.t, err)
}

func (a *account) getRole() {
	_, err := a.iam.GetRole(context.Background(), &iam.GetRoleInput{RoleName: &a.role})
	harness.Check(a.t, err)
}

func (a *account) listRoles() {
	_, err := a.iam.ListRoles(context.Background(), &iam.ListRolesInput{})
	harness.Check(a.t, err)
}

func (a *account) createVPC() {
	var made struct {
		VPC    string `xml:"vpc>vpcId"`
		Subnet string `xml:"subnet>subnetId"`
	}
	a.EC2("CreateVpc", url.Values{"CidrBlock": {"10.0.0.0/16"}}, &made)
	a.EC2("CreateSubnet", url.Values{"VpcId": {made.VPC}, "CidrBlock": {"10.0.0.0/24"}}, &made)
	a.vpc, a.subnet = made.VPC, made.Subnet
}

func (a *account) createGroup() {
	var made struct {
		Group string `xml:"groupId"`
	}
	const spec = "TagSpecification.1."
	a.EC2("CreateSecurityGroup", url.Values{
		"VpcId": {a.vpc}, "GroupName": {a.newName()}, "GroupDescription": {"one of many"},
		spec + "ResourceType": {"security-group"}, spec + "Tag.1.Key": {"team"}, spec + "Tag.2.Key": {"stage"},
	}, &made)
	a.group = made.Group
}

func (a *account) createAndDeleteGroup() {
	a.createGroup()
	a.EC2("DeleteSecurityGroup", url.Values{"GroupId": {a.group}}, nil)
}
