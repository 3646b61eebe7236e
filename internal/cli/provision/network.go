package provision

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
)

const vpcCIDR = "10.0.0.0/16"

type subnet struct {
	ID   string `xml:"subnetId"`
	CIDR string `xml:"cidrBlock"`
	Zone string `xml:"availabilityZone"`
}

var publicSubnets = []subnet{{CIDR: "10.0.0.0/20", Zone: Region + "a"}, {CIDR: "10.0.16.0/20", Zone: Region + "b"}}

// Network makes a VPC with a public subnet in each of two zones, and returns the subnets' ids.
func (s *Stack) Network(ctx context.Context) ([]string, error) {
	vpc, err := s.vpc(ctx)
	if err != nil {
		return nil, err
	}
	gateway, err := s.internetGateway(ctx, vpc)
	if err != nil {
		return nil, err
	}
	if err := s.defaultRoute(ctx, vpc, gateway); err != nil {
		return nil, err
	}
	return s.subnets(ctx, vpc)
}

func (s *Stack) vpc(ctx context.Context) (string, error) {
	var reply struct {
		Found   string `xml:"vpcSet>item>vpcId"`
		Created string `xml:"vpc>vpcId"`
	}
	if err := s.ec2(ctx, "DescribeVpcs", filter("tag:"+ownerTag, s.name), &reply); err != nil || reply.Found != "" {
		return reply.Found, err
	}
	err := s.ec2(ctx, "CreateVpc", s.tagged("vpc", url.Values{"CidrBlock": {vpcCIDR}}), &reply)
	if awsclient.Code(err) == "VpcLimitExceeded" {
		return "", fmt.Errorf("each cluster gets a VPC and an internet gateway, which outlast it, and the account has no room for another VPC; "+
			"delete one that is tagged %s, or raise both quotas with `slipway quota set ec2.vpcs N` and `slipway quota set ec2.internet-gateways N`", ownerTag)
	}
	return reply.Created, err
}

func (s *Stack) internetGateway(ctx context.Context, vpc string) (string, error) {
	var found struct {
		ID  string `xml:"internetGatewaySet>item>internetGatewayId"`
		VPC string `xml:"internetGatewaySet>item>attachmentSet>item>vpcId"`
	}
	if err := s.ec2(ctx, "DescribeInternetGateways", filter("tag:"+ownerTag, s.name), &found); err != nil || found.VPC == vpc {
		return found.ID, err
	}
	gateway := struct {
		ID string `xml:"internetGateway>internetGatewayId"`
	}{found.ID}
	if gateway.ID == "" {
		if err := s.ec2(ctx, "CreateInternetGateway", s.tagged("internet-gateway", url.Values{}), &gateway); err != nil {
			return "", err
		}
	}
	return gateway.ID, s.ec2(ctx, "AttachInternetGateway", url.Values{"InternetGatewayId": {gateway.ID}, "VpcId": {vpc}}, nil)
}

// defaultRoute goes in the main route table, which every subnet uses until told otherwise.
func (s *Stack) defaultRoute(ctx context.Context, vpc, gateway string) error {
	var table struct {
		ID string `xml:"routeTableSet>item>routeTableId"`
	}
	main := filter("vpc-id", vpc)
	main.Set("Filter.2.Name", "association.main")
	main.Set("Filter.2.Value.1", "true")
	if err := s.ec2(ctx, "DescribeRouteTables", main, &table); err != nil {
		return err
	}
	route := url.Values{"RouteTableId": {table.ID}, "DestinationCidrBlock": {"0.0.0.0/0"}, "GatewayId": {gateway}}
	return tolerate("RouteAlreadyExists", s.ec2(ctx, "CreateRoute", route, nil))
}

func (s *Stack) subnets(ctx context.Context, vpc string) ([]string, error) {
	var found struct {
		Subnets []subnet `xml:"subnetSet>item"`
	}
	if err := s.ec2(ctx, "DescribeSubnets", filter("vpc-id", vpc), &found); err != nil {
		return nil, err
	}
	var ids []string
	for _, want := range publicSubnets {
		var have struct {
			Subnet subnet `xml:"subnet"`
		}
		params := url.Values{"VpcId": {vpc}, "CidrBlock": {want.CIDR}, "AvailabilityZone": {want.Zone}}
		if i := slices.IndexFunc(found.Subnets, func(n subnet) bool { return n.CIDR == want.CIDR }); i >= 0 {
			have.Subnet = found.Subnets[i]
		} else if err := s.ec2(ctx, "CreateSubnet", s.tagged("subnet", params), &have); err != nil {
			return nil, err
		}
		public := url.Values{"SubnetId": {have.Subnet.ID}, "MapPublicIpOnLaunch.Value": {"true"}}
		if err := s.ec2(ctx, "ModifySubnetAttribute", public, nil); err != nil {
			return nil, err
		}
		ids = append(ids, have.Subnet.ID)
	}
	return ids, nil
}

func (s *Stack) ec2(ctx context.Context, action string, params url.Values, out any) error {
	return s.query.Query(ctx, "ec2", awsclient.EC2Version, action, params, out)
}

// tagged tags a resource in the call that makes it, so that no interruption leaves it nameless.
func (s *Stack) tagged(resourceType string, params url.Values) url.Values {
	params.Set("TagSpecification.1.ResourceType", resourceType)
	params.Set("TagSpecification.1.Tag.1.Key", ownerTag)
	params.Set("TagSpecification.1.Tag.1.Value", s.name)
	params.Set("TagSpecification.1.Tag.2.Key", "Name")
	params.Set("TagSpecification.1.Tag.2.Value", s.name)
	return params
}

func filter(name, value string) url.Values {
	return url.Values{"Filter.1.Name": {name}, "Filter.1.Value.1": {value}}
}
