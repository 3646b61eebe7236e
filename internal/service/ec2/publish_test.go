package ec2_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// published is a VPC with two subnets, seen as the hosts see it.
type published struct {
	*testing.T
	ec2test.Client
	server               *ec2test.Server
	vpc, public, private string
}

func newPublished(t *testing.T) published {
	s, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	return published{t, c, s, vpc, c.Subnet(vpc, "10.0.0.0/24", "a"), c.Subnet(vpc, "10.0.1.0/24", "a")}
}

func (p published) attach(subnet string, groups ...string) (nic ec2.Interface) {
	p.server.Do(p.T, func(c *api.Call) (err error) {
		nic, err = p.server.EC2.CreateManagedInterface(c, ec2.ManagedInterface{SubnetID: subnet, Description: "test", GroupIDs: groups})
		return err
	})
	return nic
}

func (p published) network() topology.Network {
	return storetest.Load(p.T, p.server.DB, func(tx *store.Tx) (topology.Network, error) { return fleet.GetNetwork(tx, p.vpc) })
}

// expect wants a verdict that allows or, given words, one whose cause and fix have them all.
func (p published) expect(v topology.Verdict, words ...string) {
	p.Helper()
	if v.Allowed() != (len(words) == 0) {
		p.Fatalf("got %+v, want a verdict that says %q", v, words)
	}
	for _, word := range words {
		if !strings.Contains(v.Err().Error(), word) {
			p.Errorf("%q does not say %q", v.Err(), word)
		}
	}
}

func TestVerdictsFollowGroupsAndACLs(t *testing.T) {
	p := newPublished(t)
	web, db := newGroup(p.Client, p.vpc, "web"), newGroup(p.Client, p.vpc, "db")
	from, to := p.attach(p.public, web), p.attach(p.private, db)
	judge := func() topology.Verdict {
		return p.network().Judge(topology.Flow{From: from.Address, To: to.Address, Protocol: topology.TCP, Port: 5432})
	}
	p.expect(judge(), "add an inbound rule to "+db+" for tcp port 5432 from "+web)
	rule := []string{"GroupId=" + db, "IpPermissions.1.IpProtocol=tcp", "IpPermissions.1.FromPort=5432", "IpPermissions.1.ToPort=5432", "IpPermissions.1.Groups.1.GroupId=" + web}
	p.Call("AuthorizeSecurityGroupIngress", rule...)
	p.expect(judge())

	acl := p.Call("CreateNetworkAcl", "VpcId="+p.vpc).Get("networkAcl/networkAclId")
	associations := p.Call("DescribeNetworkAcls", where("association.subnet-id", p.private)...).All("networkAclSet/associationSet/networkAclAssociationId")
	for _, id := range associations {
		p.Call("ReplaceNetworkAclAssociation", "AssociationId="+id, "NetworkAclId="+acl)
	}
	p.expect(judge(), "no outbound entry of "+acl, "tcp port 5432")
	entry := func(egress, number, action, first, last string) {
		p.Call("CreateNetworkAclEntry", "NetworkAclId="+acl, "Egress="+egress, "RuleNumber="+number, "RuleAction="+action,
			"Protocol=6", "CidrBlock=10.0.0.0/16", "PortRange.From="+first, "PortRange.To="+last)
	}
	for _, egress := range []string{"true", "false"} {
		entry(egress, "100", "allow", "5432", "5432")
	}
	p.expect(judge(), "the replies, tcp ports 32768-60999")
	for _, egress := range []string{"true", "false"} {
		entry(egress, "110", "allow", "1024", "65535")
	}
	p.expect(judge())
	entry("true", "90", "deny", "40000", "40000")
	p.expect(judge(), "outbound entry 90 of "+acl, "numbered below 90")
	p.Call("DeleteNetworkAclEntry", "NetworkAclId="+acl, "Egress=true", "RuleNumber=90")

	p.Call("RevokeSecurityGroupIngress", rule...)
	p.expect(judge(), "no inbound rule of "+db)
	p.server.Do(t, func(c *api.Call) error { return p.server.EC2.DeleteManagedInterface(c, to.ID) })
	p.expect(judge(), "no network interface")
}

func TestVerdictsFollowRoutesGatewaysAndEndpoints(t *testing.T) {
	p := newPublished(t)
	node, vpc := p.attach(p.private).Address, "VpcId="+p.vpc
	internet := func() topology.Verdict { return p.network().ReachInternet(node) }
	service := func(name string) topology.Verdict { return p.network().ReachService(node, name) }
	const everywhere = "DestinationCidrBlock=0.0.0.0/0"
	table, gateway := newTable(p.Client, p.vpc), newGateway(p.Client)
	main := p.network().Subnets[0].RouteTableID

	association := p.Call("AssociateRouteTable", "RouteTableId="+table, "SubnetId="+p.private).Get("associationId")
	p.expect(internet(), "route table "+table+" of "+p.private+" has no route", "0.0.0.0/0")
	p.expect(service("sts"), "has no route", "VPC endpoint for sts")
	p.expect(p.network().ReachInternet(netip.MustParseAddr("10.0.1.200")), "no network interface")

	p.Call("AttachInternetGateway", vpc, "InternetGatewayId="+gateway)
	p.Call("CreateRoute", "RouteTableId="+table, everywhere, "GatewayId="+gateway)
	p.expect(internet(), "no public address", "MapPublicIpOnLaunch")
	nat := newNAT(p.Client, p.public, p.Call("AllocateAddress").Get("allocationId")).Get("natGateway/natGatewayId")
	p.Call("ReplaceRoute", "RouteTableId="+table, everywhere, "NatGatewayId="+nat)
	p.expect(internet(), nat+" has no way out", main)
	p.Call("CreateRoute", "RouteTableId="+main, everywhere, "GatewayId="+gateway)
	p.expect(internet())
	p.expect(service("sts"))
	p.Call("DeleteNatGateway", "NatGatewayId="+nat)
	p.expect(internet(), "blackhole", nat)

	p.Call("ModifyVpcAttribute", vpc, "EnableDnsHostnames.Value=true")
	p.Call("CreateVpcEndpoint", vpc, "ServiceName=com.amazonaws.us-east-1.s3", "RouteTableId.1="+table)
	p.expect(service("s3"))
	closed := newGroup(p.Client, p.vpc, "endpoints")
	sts := p.Call("CreateVpcEndpoint", vpc, "ServiceName=com.amazonaws.us-east-1.sts", "VpcEndpointType=Interface",
		"SubnetId.1="+p.private, "SecurityGroupId.1="+closed).Get("vpcEndpoint/vpcEndpointId")
	p.expect(service("sts"), "no inbound rule of "+closed, "tcp port 443")
	p.Call("ModifyVpcEndpoint", "VpcEndpointId="+sts, "RemoveSecurityGroupId.1="+closed)
	p.expect(service("sts"))
	p.expect(service("ecr.api"), "blackhole")
	p.Call("DeleteVpcEndpoints", "VpcEndpointId.1="+sts)
	p.expect(service("sts"), "blackhole")
	p.Call("DisassociateRouteTable", "AssociationId="+association)
	p.expect(service("s3"), "no public address")
	p.Call("DetachInternetGateway", vpc, "InternetGatewayId="+gateway)
	p.expect(internet(), "blackhole", gateway)
}
