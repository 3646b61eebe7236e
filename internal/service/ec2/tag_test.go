package ec2_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

func TestTags(t *testing.T) {
	s, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	var group string
	s.Do(t, func(c *api.Call) (err error) {
		group, err = s.EC2.CreateManagedGroup(c, ec2.ManagedGroup{VPCID: vpc, Name: "g", Tags: map[string]string{"aws:eks:cluster-name": "demo"}})
		return err
	})
	on := "ResourceId.1=" + group
	c.Call("CreateTags", on, "ResourceId.2="+vpc, "Tag.1.Key=team", "Tag.1.Value=blue's", "Tag.2.Key=empty")
	c.Call("DescribeVpcs", where("tag:team", "b*'?")...).Expect("vpcSet", "vpcId="+vpc)
	c.Call("DescribeTags", where("key", "team")...).Expect("tagSet", "resourceType=security-group,vpc")

	c.Call("DeleteTags", on, "Tag.1.Key=team", "Tag.1.Value=red", "Tag.2.Key=empty")
	c.Call("DescribeTags", where("resource-id", group)...).Expect("tagSet", "key=aws:eks:cluster-name,team")
	c.Call("DeleteTags", on)

	c.Refused("InvalidParameterValue", "reserved", "CreateTags", on, "Tag.1.Key=AWS:x")
	c.Refused("InvalidParameterValue", "reserved", "DeleteTags", on, "Tag.1.Key=aws:eks:cluster-name")
	c.Refused("InvalidParameterValue", "128", "CreateTags", on, "Tag.1.Key="+strings.Repeat("k", 129))
	c.Refused("InvalidParameterValue", "256", "CreateTags", on, "Tag.1.Key=k", "Tag.1.Value="+strings.Repeat("v", 257))
	c.Refused("InvalidID", "x-1", "CreateTags", "ResourceId.1=x-1", "Tag.1.Key=k")
	c.Refused("InvalidSubnetID.NotFound", "subnet-1", "CreateTags", on, "ResourceId.2=subnet-1", "Tag.1.Key=k")
	c.Refused("InvalidParameterValue", "'subnet'", "CreateVpc", tagged("subnet", "a", "b", "CidrBlock=10.0.0.0/16")...)
	c.Call("DescribeTags", where("resource-id", group)...).Expect("tagSet", "key=aws:eks:cluster-name")

	fifty := []string{on}
	for i := range 50 {
		fifty = append(fifty, fmt.Sprintf("Tag.%d.Key=k%d", i+1, i))
	}
	c.Call("CreateTags", fifty...)
	c.Call("CreateTags", on, "Tag.1.Key=k0", "Tag.1.Value=new")
	c.Refused("TagLimitExceeded", "50", "CreateTags", on, "Tag.1.Key=more")
}

func TestPoliciesSeeTagsAndResources(t *testing.T) {
	s, root := start(t)
	c := ec2test.NewClient(t, s.User(t, "dev", `{"Version":"2012-10-17","Statement":[
		{"Effect":"Allow","Action":"ec2:CreateVpc","Resource":"arn:aws:ec2:us-east-1:*:vpc/*","Condition":{"StringEquals":{"aws:RequestTag/team":"blue"}}},
		{"Effect":"Allow","Action":"ec2:CreateInternetGateway","Resource":"*"},
		{"Effect":"Allow","Action":"ec2:CreateTags","Resource":"*","Condition":{"StringEquals":{"ec2:CreateAction":"CreateVpc"}}},
		{"Effect":"Allow","Action":"ec2:DeleteVpc","Resource":"*","Condition":{"StringEquals":{"ec2:ResourceTag/team":"blue","aws:ResourceTag/team":"blue"}}}]}`))
	const denied, block = "UnauthorizedOperation", "CidrBlock=10.0.0.0/16"
	c.Refused(denied, "ec2:CreateVpc", "CreateVpc", tagged("vpc", "team", "red", block)...)
	c.Refused(denied, "ec2:CreateTags", "CreateInternetGateway", tagged("internet-gateway", "team", "blue")...)
	c.Refused(denied, "ec2:CreateVpc", "CreateVpc", block, "DryRun=true")
	c.Refused("DryRunOperation", "would have succeeded", "CreateVpc", tagged("vpc", "team", "blue", block, "DryRun=true")...)
	root.Call("DescribeVpcs").Expect("vpcSet", "isDefault=true")

	mine, theirs := c.Call("CreateVpc", tagged("vpc", "team", "blue", block)...).Get("vpc/vpcId"), root.VPC("10.0.0.0/16")
	c.Refused(denied, "ec2:CreateTags", "CreateTags", "ResourceId.1="+theirs, "Tag.1.Key=team", "Tag.1.Value=blue")
	c.Refused(denied, "vpc/"+theirs, "DeleteVpc", "VpcId="+theirs)
	c.Refused(denied, "ec2:DeleteVpc", "DeleteVpc", "VpcId=vpc-0")
	c.Call("DeleteVpc", "VpcId="+mine)
}
