package ec2_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

func newGateway(c ec2test.Client) string {
	return c.Call("CreateInternetGateway").Get("internetGateway/internetGatewayId")
}

func newTable(c ec2test.Client, vpcID string) string {
	return c.Call("CreateRouteTable", "VpcId="+vpcID).Get("routeTable/routeTableId")
}

func TestGatewaysAndRoutes(t *testing.T) {
	_, c := start(t)
	vpcID, first, second := c.VPC("10.0.0.0/16"), newGateway(c), newGateway(c)
	vpc, table := "VpcId="+vpcID, "RouteTableId="+newTable(c, vpcID)
	const outside = "DestinationCidrBlock=0.0.0.0/0"
	expectRoutes := func(pairs ...string) {
		t.Helper()
		c.Call("DescribeRouteTables", "Filter.1.Name=route.destination-cidr-block", "Filter.1.Value.1=0.0.0.0/0",
			"Filter.2.Name=vpc-id", "Filter.2.Value.1="+vpcID).Expect("routeTableSet/routeSet", pairs...)
	}

	c.Refused("InvalidParameterValue", "different networks", "CreateRoute", table, outside, "GatewayId="+first)
	c.Call("AttachInternetGateway", vpc, "InternetGatewayId="+first)
	c.Call("DescribeInternetGateways", where("attachment.vpc-id", vpcID)...).Expect("internetGatewaySet", "internetGatewayId="+first, "attachmentSet/state=available")
	c.Refused("Resource.AlreadyAssociated", vpcID, "AttachInternetGateway", vpc, "InternetGatewayId="+first)
	c.Refused("InvalidParameterValue", first, "AttachInternetGateway", vpc, "InternetGatewayId="+second)
	c.Refused("Gateway.NotAttached", second, "DetachInternetGateway", vpc, "InternetGatewayId="+second)
	c.Refused("DependencyViolation", vpcID, "DeleteInternetGateway", "InternetGatewayId="+first)

	c.Refused("InvalidParameterValue", "CreateRoute", "ReplaceRoute", table, outside, "GatewayId="+first)
	c.Refused("InvalidParameterValue", "local route", "CreateRoute", table, "DestinationCidrBlock=10.0.1.0/24", "GatewayId="+first)
	c.Refused("InvalidGatewayID.NotFound", "igw-0", "CreateRoute", table, outside, "GatewayId=igw-0")
	c.Refused("NotImplemented", "TransitGatewayId", "CreateRoute", table, outside, "TransitGatewayId=tgw-0")
	c.Call("CreateRoute", table, outside, "GatewayId="+first)
	expectRoutes("gatewayId=local,"+first, "state=active,active")

	c.Call("DetachInternetGateway", vpc, "InternetGatewayId="+first)
	c.Call("DeleteInternetGateway", "InternetGatewayId="+first)
	expectRoutes("state=active,blackhole")
	c.Call("AttachInternetGateway", vpc, "InternetGatewayId="+second)
	c.Refused("RouteAlreadyExists", first, "CreateRoute", table, outside, "GatewayId="+second)
	c.Call("ReplaceRoute", table, outside, "GatewayId="+second)
	expectRoutes("gatewayId=local,"+second, "state=active,active")
	c.Call("DeleteRoute", table, outside)
	c.Refused("InvalidRoute.NotFound", "0.0.0.0/0", "DeleteRoute", table, outside)
}

func TestAssociations(t *testing.T) {
	_, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	main := c.Call("DescribeRouteTables", where("vpc-id", vpc)...)
	mainID, mainAssociation := main.Get("routeTableSet/routeTableId"), "AssociationId="+main.Get("routeTableSet/associationSet/routeTableAssociationId")
	subnet, table, foreign := c.Subnet(vpc, "10.0.0.0/24", "a"), newTable(c, vpc), newTable(c, c.VPC("10.0.0.0/16"))

	first := c.Call("AssociateRouteTable", "RouteTableId="+table, "SubnetId="+subnet).Get("associationId")
	c.Call("DescribeRouteTables", where("association.route-table-association-id", first)...).Expect("routeTableSet",
		"routeTableId="+table, "associationSet/subnetId="+subnet, "associationSet/main=false")
	c.Refused("Resource.AlreadyAssociated", table, "AssociateRouteTable", "RouteTableId="+mainID, "SubnetId="+subnet)
	c.Refused("InvalidParameterValue", "different networks", "AssociateRouteTable", "RouteTableId="+foreign, "SubnetId="+subnet)
	c.Refused("InvalidParameterValue", "different networks", "ReplaceRouteTableAssociation", "RouteTableId="+foreign, mainAssociation)
	c.Refused("DependencyViolation", subnet, "DeleteRouteTable", "RouteTableId="+table)
	c.Refused("DependencyViolation", "main route table", "DeleteRouteTable", "RouteTableId="+mainID)
	c.Refused("InvalidParameterValue", "main route table", "DisassociateRouteTable", mainAssociation)
	c.Call("DisassociateRouteTable", "AssociationId="+first)
	c.Refused("InvalidAssociationID.NotFound", first, "DisassociateRouteTable", "AssociationId="+first)

	c.Call("AssociateRouteTable", "RouteTableId="+mainID, "SubnetId="+subnet)
	c.Call("ReplaceRouteTableAssociation", "RouteTableId="+table, mainAssociation)
	c.Call("DeleteSubnet", "SubnetId="+subnet)
	c.Refused("DependencyViolation", mainID, "DeleteVpc", "VpcId="+vpc)
	c.Call("DeleteRouteTable", "RouteTableId="+mainID)
	c.Call("DeleteVpc", "VpcId="+vpc)
}

func TestClientTokenReplaysARouteTableEvenAtQuota(t *testing.T) {
	s, c := start(t)
	vpc := "VpcId=" + c.VPC("10.0.0.0/16")
	setQuota(t, s, "ec2.route-tables", 2)
	id := c.Call("CreateRouteTable", vpc, "ClientToken=a").Get("routeTable/routeTableId")
	c.Call("CreateRouteTable", vpc, "ClientToken=a").Expect("routeTable", "routeTableId="+id)
	c.Refused("IdempotentParameterMismatch", id, "CreateRouteTable", tagged("route-table", "a", "b", vpc, "ClientToken=a")...)
	c.Refused("RouteTableLimitExceeded", "ec2.route-tables", "CreateRouteTable", vpc, "ClientToken=b")
}
