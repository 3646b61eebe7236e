package ec2_test

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

func newNAT(c ec2test.Client, subnetID, allocationID string) ec2test.Element {
	return c.Call("CreateNatGateway", "SubnetId="+subnetID, "AllocationId="+allocationID)
}

func TestNATGatewaysHoldTheirAddressesAndLeaveBlackholes(t *testing.T) {
	s, c := start(t)
	vpcID, gateway := c.VPC("10.0.0.0/16"), "InternetGatewayId="+newGateway(c)
	subnet, table := c.Subnet(vpcID, "10.0.0.0/24", "a"), "RouteTableId="+newTable(c, vpcID)
	address := c.Call("AllocateAddress", tagged("elastic-ip", "Name", "nat", "Domain=vpc")...)
	allocation := address.Get("allocationId")
	const outside = "DestinationCidrBlock=0.0.0.0/0"

	failed := newNAT(c, subnet, allocation)
	failed.Expect("natGateway", "state=failed", "failureCode=Gateway.NotAttached")
	c.Refused("InvalidNatGatewayID.NotFound", "nat-", "CreateRoute", table, outside, "NatGatewayId="+failed.Get("natGateway/natGatewayId"))
	c.Refused("MissingParameter", "allocationId", "CreateNatGateway", "SubnetId="+subnet)
	c.Call("AttachInternetGateway", "VpcId="+vpcID, gateway)
	made := newNAT(c, subnet, allocation)
	made.Expect("natGateway", "state=available", "connectivityType=public", "natGatewayAddressSet/publicIp="+address.Get("publicIp"))
	newNAT(c, subnet, allocation).Expect("natGateway", "failureCode=Resource.AlreadyAssociated")
	nat, association := made.Get("natGateway/natGatewayId"), made.Get("natGateway/natGatewayAddressSet/associationId")

	c.Refused("InvalidParameterCombination", "exactly one", "CreateRoute", table, outside)
	c.Call("CreateRoute", table, outside, "NatGatewayId="+nat)
	c.Call("DescribeAddresses", where("tag:Name", "nat")...).Expect("addressesSet", "associationId="+association, "privateIpAddress=10.0.0.4")
	c.Call("DescribeAddressesAttribute", "AllocationId.1="+allocation, "Attribute=domain-name")
	c.Call("DescribeNetworkInterfaces").Expect("networkInterfaceSet", "interfaceType=nat_gateway", "association/publicIp="+address.Get("publicIp"), "groupSet/groupId=")
	c.Refused("InvalidIPAddress.InUse", nat, "ReleaseAddress", "AllocationId="+allocation)
	c.Refused("AuthFailure", "NAT gateway", "DisassociateAddress", "AssociationId="+association)
	c.Refused("DependencyViolation", nat, "DeleteSubnet", "SubnetId="+subnet)
	c.Refused("DependencyViolation", nat, "DetachInternetGateway", "VpcId="+vpcID, gateway)

	c.Call("DeleteNatGateway", "NatGatewayId="+nat)
	c.Call("DescribeNatGateways", where("state", "deleted")...).Expect("natGatewaySet", "natGatewayId="+nat)
	c.Call("DescribeRouteTables", where("route.nat-gateway-id", nat)...).Expect("routeTableSet/routeSet", "state=active,blackhole", "gatewayId=local")
	c.Refused("InvalidAssociationID.NotFound", association, "DisassociateAddress", "AssociationId="+association)
	c.Call("ReleaseAddress", "AllocationId="+allocation)
	c.Refused("InvalidAllocationID.NotFound", allocation, "DescribeAddresses", "AllocationId.1="+allocation)
	c.Call("DeleteSubnet", "SubnetId="+subnet)
	c.Call("DetachInternetGateway", "VpcId="+vpcID, gateway)
	c.Call("DeleteRouteTable", table)
	c.Call("DeleteVpc", "VpcId="+vpcID)
	if err := s.Clock.Advance(t.Context(), time.Hour); err != nil {
		t.Fatal(err)
	}
	c.Refused("NatGatewayNotFound", nat, "DescribeNatGateways", "NatGatewayId.1="+nat)
}

func TestNetworkACLs(t *testing.T) {
	_, c := start(t)
	vpcID := c.VPC("10.0.0.0/16")
	subnet := c.Subnet(vpcID, "10.0.0.0/24", "a")
	initial := c.Call("DescribeNetworkAcls", where("association.subnet-id", subnet)...)
	initial.Expect("networkAclSet", "default=true", "entrySet/ruleNumber=100,32767,100,32767", "entrySet/ruleAction=allow,deny,allow,deny")
	c.Refused("InvalidParameterValue", "default", "DeleteNetworkAcl", "NetworkAclId="+initial.Get("networkAclSet/networkAclId"))

	id := c.Call("CreateNetworkAcl", "VpcId="+vpcID, "ClientToken=once").Get("networkAcl/networkAclId")
	c.Call("CreateNetworkAcl", "VpcId="+vpcID, "ClientToken=once").Expect("networkAcl", "networkAclId="+id)
	entry := func(number string, params ...string) []string {
		return append(params, "NetworkAclId="+id, "Egress=false", "RuleNumber="+number)
	}
	web := []string{"Protocol=tcp", "RuleAction=allow", "CidrBlock=10.1.2.3/16", "PortRange.From=80", "PortRange.To=81"}
	c.Call("CreateNetworkAclEntry", entry("20", web...)...)
	c.Call("CreateNetworkAclEntry", entry("10", "Protocol=-1", "RuleAction=allow", "Ipv6CidrBlock=::/0", "PortRange.From=0", "PortRange.To=0")...)
	c.Call("ReplaceNetworkAclEntry", entry("10", "Protocol=1", "RuleAction=deny", "CidrBlock=0.0.0.0/0", "Icmp.Type=8", "Icmp.Code=-1")...)
	c.Refused("NetworkAclEntryAlreadyExists", "20", "CreateNetworkAclEntry", entry("20", web...)...)
	c.Refused("InvalidParameterValue", "ruleNumber", "CreateNetworkAclEntry", entry("32767", web...)...)
	c.Refused("InvalidParameterValue", "port range", "CreateNetworkAclEntry", entry("30", web[:3]...)...)
	c.Refused("InvalidNetworkAclEntry.NotFound", "30", "DeleteNetworkAclEntry", entry("30")...)
	c.Call("DescribeNetworkAcls", where("entry.port-range.to", "81")...).Expect("networkAclSet/entrySet",
		"ruleNumber=32767,10,20,32767", "protocol=-1,1,6,-1", "icmpTypeCode/type=8", "cidrBlock=0.0.0.0/0,0.0.0.0/0,10.1.0.0/16,0.0.0.0/0")

	old := "AssociationId=" + initial.Get("networkAclSet/associationSet/networkAclAssociationId")
	c.Call("ReplaceNetworkAclAssociation", old, "NetworkAclId="+id)
	c.Refused("InvalidAssociationID.NotFound", "aclassoc-", "ReplaceNetworkAclAssociation", old, "NetworkAclId="+id)
	c.Refused("DependencyViolation", subnet, "DeleteNetworkAcl", "NetworkAclId="+id)
	c.Call("DeleteSubnet", "SubnetId="+subnet)
	c.Refused("DependencyViolation", id, "DeleteVpc", "VpcId="+vpcID)
	c.Call("DeleteNetworkAcl", "NetworkAclId="+id)
	c.Call("DeleteVpc", "VpcId="+vpcID)
}

func TestVPCEndpoints(t *testing.T) {
	_, c := start(t)
	vpcID := c.VPC("10.0.0.0/16")
	vpc, table, group := "VpcId="+vpcID, newTable(c, vpcID), newGroup(c, vpcID, "endpoints")
	a, b := c.Subnet(vpcID, "10.0.0.0/24", "a"), c.Subnet(vpcID, "10.0.1.0/24", "b")
	const s3, sts = "ServiceName=com.amazonaws.us-east-1.s3", "ServiceName=com.amazonaws.us-east-1.sts"

	c.Call("DescribeVpcEndpointServices", where("service-type", "Gateway")...).Expect("serviceDetailSet", "serviceName=com.amazonaws.us-east-1.s3")
	c.Refused("InvalidServiceName", "nothing", "CreateVpcEndpoint", vpc, "ServiceName=nothing")
	c.Refused("InvalidParameter", "Gateway", "CreateVpcEndpoint", vpc, sts)
	c.Refused("NotImplemented", "PolicyDocument", "CreateVpcEndpoint", vpc, s3, `PolicyDocument={"Statement":[{"Effect":"Deny","Principal":"*","Action":"*","Resource":"*"}]}`)
	gateway := c.Call("CreateVpcEndpoint", vpc, s3, "RouteTableId.1="+table).Get("vpcEndpoint/vpcEndpointId")
	c.Refused("RouteAlreadyExists", gateway, "CreateVpcEndpoint", vpc, s3, "RouteTableId.1="+table)
	list := c.Call("DescribePrefixLists", where("prefix-list-name", "com.amazonaws.us-east-1.s3")...).Get("prefixListSet/prefixListId")
	c.Call("DescribeRouteTables", "RouteTableId.1="+table).Expect("routeTableSet/routeSet", "gatewayId=local,"+gateway, "destinationPrefixListId="+list)

	request := []string{vpc, sts, "VpcEndpointType=Interface", "SubnetId.1=" + a, "SecurityGroupId.1=" + group}
	c.Refused("InvalidParameter", "enableDnsHostnames", "CreateVpcEndpoint", request...)
	c.Call("ModifyVpcAttribute", vpc, "EnableDnsHostnames.Value=true")
	id := c.Call("CreateVpcEndpoint", request...).Get("vpcEndpoint/vpcEndpointId")
	c.Refused("InvalidParameter", id, "CreateVpcEndpoint", request...)
	c.Refused("DuplicateSubnetsInSameZone", a, "ModifyVpcEndpoint", "VpcEndpointId="+id, "AddSubnetId.1="+c.Subnet(vpcID, "10.0.2.0/24", "a"))
	c.Call("ModifyVpcEndpoint", "VpcEndpointId="+id, "AddSubnetId.1="+b, "RemoveSubnetId.1="+a)
	c.Call("DescribeVpcEndpoints", "VpcEndpointId.1="+id).Expect("vpcEndpointSet", "subnetIdSet/item="+b, "groupSet/groupId="+group, "privateDnsEnabled=true")
	c.Call("DeleteSubnet", "SubnetId="+a)
	c.Refused("DependencyViolation", id, "DeleteSubnet", "SubnetId="+b)
	c.Refused("DependencyViolation", id, "DeleteSecurityGroup", "GroupId="+group)

	c.Call("DeleteVpcEndpoints", "VpcEndpointId.1="+id, "VpcEndpointId.2=vpce-0", "VpcEndpointId.3="+gateway).Expect("unsuccessful", "resourceId=vpce-0")
	c.Call("DescribeRouteTables", "RouteTableId.1="+table).Expect("routeTableSet/routeSet", "gatewayId=local")
	c.Call("DeleteSubnet", "SubnetId="+b)
	c.Call("DeleteSecurityGroup", "GroupId="+group)
}
