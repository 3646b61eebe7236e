package ec2_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
)

func TestDefaultVPCIsMadeOnceAndStaysDeleted(t *testing.T) {
	s, c := start(t)
	vpcs := c.Call("DescribeVpcs", where("isDefault", "true")...)
	vpcs.Expect("vpcSet", "cidrBlock=172.31.0.0/16")
	vpc, gateway := vpcs.Get("vpcSet/vpcId"), c.Call("DescribeInternetGateways").Get("internetGatewaySet/internetGatewayId")
	c.Call("DescribeSubnets", where("availability-zone", "us-east-1b")...).Expect("subnetSet",
		"cidrBlock=172.31.16.0/20", "defaultForAz=true", "mapPublicIpOnLaunch=true", "availableIpAddressCount=4091", "availabilityZoneId=use1-az2")
	c.Call("DescribeRouteTables").Expect("routeTableSet", "routeSet/gatewayId=local,"+gateway, "associationSet/main=true")
	c.In("eu-west-1").Call("DescribeSubnets").Expect("subnetSet", "defaultForAz=true,true,true")

	for _, id := range c.Call("DescribeSubnets").All("subnetSet/subnetId") {
		c.Call("DeleteSubnet", "SubnetId="+id)
	}
	c.Call("DetachInternetGateway", "InternetGatewayId="+gateway, "VpcId="+vpc)
	c.Call("DeleteVpc", "VpcId="+vpc)
	s.Do(t, s.EC2.API().Provision)
	c.Call("DescribeVpcs").Expect("vpcSet", "vpcId=")
	c.Refused("VPCIdNotSpecified", "No default VPC", "CreateSecurityGroup", "GroupName=a", "GroupDescription=a")
}

func TestVPCLifeCycle(t *testing.T) {
	_, c := start(t)
	made := c.Call("CreateVpc", tagged("vpc", "Name", "a <b> & c", "CidrBlock=10.1.2.3/16", "AmazonProvidedIpv6CidrBlock=false")...)
	made.Expect("vpc", "cidrBlock=10.1.0.0/16", "isDefault=false", "tagSet/value=a <b> & c", "cidrBlockAssociationSet/cidrBlockState/state=associated")
	id := made.Get("vpc/vpcId")
	vpc := "VpcId=" + id

	c.Call("DescribeVpcAttribute", vpc, "Attribute=enableDnsHostnames").Expect("enableDnsHostnames", "value=false")
	c.Call("ModifyVpcAttribute", vpc, "EnableDnsHostnames.Value=true")
	c.Call("DescribeVpcAttribute", vpc, "Attribute=enableDnsHostnames").Expect("enableDnsHostnames", "value=true")
	c.Call("DescribeVpcAttribute", vpc, "Attribute=enableDnsSupport").Expect("enableDnsSupport", "value=true")
	c.Refused("InvalidParameterCombination", "exactly one", "ModifyVpcAttribute", vpc, "EnableDnsHostnames.Value=true", "EnableDnsSupport.Value=true")

	subnet, group := c.Subnet(id, "10.1.0.0/24", "a"), newGroup(c, id, "web")
	c.Refused("DependencyViolation", group+", "+subnet, "DeleteVpc", vpc)
	c.Call("DeleteSubnet", "SubnetId="+subnet)
	c.Call("DeleteSecurityGroup", "GroupId="+group)
	c.Call("DeleteVpc", vpc)
	c.Refused("InvalidVpcID.NotFound", id, "DescribeVpcs", "VpcId.1="+id)
	c.Call("DescribeSecurityGroups", where("vpc-id", id)...).Expect("securityGroupInfo", "groupId=")
	c.Call("DescribeRouteTables", where("vpc-id", id)...).Expect("routeTableSet", "routeTableId=")
	c.Call("DescribeTags").Expect("tagSet", "key=")
}

func TestBadNetworksAreRefusedAndLeaveNothing(t *testing.T) {
	_, c := start(t)
	c.Refused("InvalidParameterValue", "not a valid IPv4 CIDR", "CreateVpc", "CidrBlock=10.0.0.0")
	c.Refused("InvalidParameterValue", "not a valid IPv4 CIDR", "CreateVpc", "CidrBlock=fd00::/20")
	c.Refused("InvalidVpc.Range", "/16 to /28", "CreateVpc", "CidrBlock=10.0.0.0/8")
	c.Refused("InvalidVpc.Range", "169.254.0.0/16", "CreateVpc", "CidrBlock=169.254.1.0/24")
	c.Refused("MissingParameter", "CidrBlock", "CreateVpc")
	c.Refused("NotImplemented", "AmazonProvidedIpv6CidrBlock", "CreateVpc", "CidrBlock=10.0.0.0/16", "AmazonProvidedIpv6CidrBlock=true")
	c.Refused("NotImplemented", "dedicated", "CreateVpc", "CidrBlock=10.0.0.0/16", "InstanceTenancy=dedicated")
	c.Refused("NotImplemented", "CreateTransitGateway", "CreateTransitGateway")
	c.Call("DescribeVpcs").Expect("vpcSet", "isDefault=true")

	id := c.VPC("10.0.0.0/20")
	vpc, subnet := "VpcId="+id, c.Subnet(id, "10.0.1.0/24", "a")
	c.Refused("InvalidSubnet.Conflict", subnet, "CreateSubnet", vpc, "CidrBlock=10.0.0.0/23")
	c.Refused("InvalidSubnet.Range", "not within 10.0.0.0/20", "CreateSubnet", vpc, "CidrBlock=10.0.0.0/19")
	c.Refused("InvalidSubnet.Range", "/16 to /28", "CreateSubnet", vpc, "CidrBlock=10.0.2.0/29")
	c.Refused("InvalidParameterValue", "us-east-1a", "CreateSubnet", vpc, "CidrBlock=10.0.2.0/24", "AvailabilityZone=eu-west-1a")
	c.Refused("InvalidVpcID.NotFound", "vpc-0", "CreateSubnet", "VpcId=vpc-0", "CidrBlock=10.0.2.0/24")
	c.Refused("NotImplemented", "EnableDns64", "ModifySubnetAttribute", "SubnetId="+subnet, "EnableDns64.Value=true")
	c.Call("ModifySubnetAttribute", "SubnetId="+subnet, "MapPublicIpOnLaunch.Value=true")
	c.Call("DescribeSubnets", where("vpc-id", id)...).Expect("subnetSet", "subnetId="+subnet, "mapPublicIpOnLaunch=true", "availableIpAddressCount=251")
}

func TestVPCQuota(t *testing.T) {
	s, c := start(t)
	for range 4 {
		c.VPC("10.0.0.0/16")
	}
	c.Refused("VpcLimitExceeded", "ec2.vpcs", "CreateVpc", "CidrBlock=10.0.0.0/16")
	setQuota(t, s, "ec2.vpcs", 6)
	c.VPC("10.0.0.0/16")
}

func TestPagesCoverAListingOnceAndOnlyThatListing(t *testing.T) {
	_, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	var want, got []string
	for i := range 7 {
		want = append(want, c.Subnet(vpc, fmt.Sprintf("10.0.%d.0/24", i), "a"))
	}
	request := append(where("vpc-id", vpc), "MaxResults=5")
	first := c.Call("DescribeSubnets", request...)
	token := "NextToken=" + first.Get("nextToken")
	second := c.Call("DescribeSubnets", append(request, token)...)
	got = append(first.All("subnetSet/subnetId"), second.All("subnetSet/subnetId")...)
	if slices.Sort(want); !slices.Equal(got, want) || second.Get("nextToken") != "" {
		t.Errorf("got %v, want %v and no token", got, want)
	}
	c.Refused("InvalidPaginationToken", "not issued", "DescribeSubnets", token)
	c.In("eu-west-1").Refused("InvalidPaginationToken", "not issued", "DescribeSubnets", append(request, token)...)
	c.Refused("InvalidParameterValue", "maxResults", "DescribeSubnets", "MaxResults=4")
	c.Refused("InvalidParameterValue", "'colour'", "DescribeSubnets", where("colour", "red")...)
}

func TestIndexedReadsFindWhatReadingEverythingFinds(t *testing.T) {
	_, c := start(t)
	vpcs := []string{c.VPC("10.0.0.0/16"), c.VPC("10.1.0.0/16")}
	for i := range 11 {
		c.Call("CreateSecurityGroup", tagged("security-group", "n", fmt.Sprint(i), "VpcId="+vpcs[i%2], fmt.Sprint("GroupName=g", i), "GroupDescription=d")...)
	}
	show := func(reply ec2test.Element) (shown [3][]string) {
		for i, path := range []string{"groupId", "tagSet/value", "ipPermissionsEgress/ipProtocol"} {
			shown[i] = reply.All("securityGroupInfo/" + path)
		}
		return shown
	}
	describe := func(params ...string) [3][]string { return show(c.Call("DescribeSecurityGroups", params...)) }
	var paged [3][]string
	for token, more := "", true; more; more = token != "" {
		reply := c.Call("DescribeSecurityGroups", "MaxResults=5", "NextToken="+token)
		for i, values := range show(reply) {
			paged[i] = append(paged[i], values...)
		}
		token = reply.Get("nextToken")
	}
	all := describe(where("vpc-id", "*")...)
	if len(all[0]) != 14 || len(all[1]) != 11 || len(all[2]) != 14 {
		t.Fatalf("three default groups and eleven tagged ones, each with a rule, show as %v", all)
	}
	first, last := all[0][0], all[0][13]
	for name, pair := range map[string][2][3][]string{
		"pages": {paged, all},
		"VPCs":  {describe(append(where("vpc-id", vpcs[1]), "Filter.1.Value.2="+vpcs[0], "Filter.1.Value.3="+vpcs[0])...), describe(append(where("vpc-id", vpcs[1]+"*"), "Filter.1.Value.2="+vpcs[0])...)},
		"ids":   {describe("GroupId.1="+last, "GroupId.2="+first, "GroupId.3="+last), describe(append(where("group-id", first+"*"), "Filter.1.Value.2="+last)...)},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) || len(pair[0][0]) < 2 {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestOtherScopesSeeNothing(t *testing.T) {
	s, c := start(t)
	vpc := c.Call("CreateVpc", tagged("vpc", "a", "b", "CidrBlock=10.0.0.0/16")...).Get("vpc/vpcId")
	s.AddAccount(t, "444455556666")
	for _, other := range []ec2test.Client{c.In("eu-west-1"), ec2test.NewClient(t, s.RootOf(t, "444455556666"))} {
		other.Refused("InvalidVpcID.NotFound", vpc, "DescribeVpcs", "VpcId.1="+vpc)
		other.Refused("InvalidVpcID.NotFound", vpc, "DeleteVpc", "VpcId="+vpc)
		other.Refused("InvalidVpcID.NotFound", vpc, "CreateTags", "ResourceId.1="+vpc, "Tag.1.Key=a")
		other.Call("DescribeTags").Expect("tagSet", "key=")
	}
}

func TestReadingForAnotherServiceNeedsPermission(t *testing.T) {
	s, c := start(t)
	id := c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "b")
	s.Do(t, func(c *api.Call) error {
		_, err := s.EC2.ReadSubnets(c, []string{id})
		expectRefusal(t, err, api.AccessDenied, "ec2:DescribeSubnets")
		root := api.Principal{Kind: api.Root, Account: iamtest.Account, EntityID: iamtest.Account}
		return c.As(root, func(c *api.Call) error {
			_, err := s.EC2.ReadSubnets(c, []string{id, "nonsense"})
			expectRefusal(t, err, ec2.SubnetNotFound, "nonsense")
			_, err = s.EC2.ReadSecurityGroups(c, []string{"nonsense"})
			expectRefusal(t, err, ec2.GroupNotFound, "nonsense")
			got, err := s.EC2.ReadSubnets(c, []string{id})
			if err == nil && (got[0].Zone != "us-east-1b" || got[0].CIDR != netip.MustParsePrefix("10.0.1.0/24")) {
				t.Errorf("got %+v", got)
			}
			return err
		})
	})
}
