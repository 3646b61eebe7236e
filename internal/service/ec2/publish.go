package ec2

import (
	"errors"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/store"
)

// publish tells the hosts what may flow in a VPC, as it stands when the transaction ends.
// Whatever changes a VPC's interfaces, groups, ACLs, routes or gateways calls it, before or after.
func publish(tx *store.Tx, vpcID string) {
	tx.BeforeCommit("publish "+vpcID, func() error {
		v, err := vpcs.Get(tx, vpcID)
		if errors.Is(err, store.ErrNotFound) {
			return fleet.RemoveNetwork(tx, vpcID)
		} else if err != nil {
			return err
		}
		n := topology.Network{VPC: topology.VPC{ID: v.ID, CIDR: v.CIDR}}
		for _, describe := range []func(*store.Tx, *topology.Network) error{
			publishSubnets, publishInterfaces, publishRules, publishEntries, publishRoutes, publishEndpoints,
		} {
			if err := describe(tx, &n); err != nil {
				return err
			}
		}
		return fleet.SetNetwork(tx, n)
	})
}

// linkedSubnets is a view: the subnets with their ACLs and their own or main route tables.
var linkedSubnets = store.NewTable[topology.Subnet]("ec2_linked_subnets")

func publishSubnets(tx *store.Tx, n *topology.Network) (err error) {
	n.Subnets, err = linkedSubnets.All(tx, "WHERE network = $1 ORDER BY id", n.ID)
	return err
}

func publishInterfaces(tx *store.Tx, n *topology.Network) error {
	all, err := interfaces.All(tx, "WHERE vpc_id = $1 ORDER BY id", n.ID)
	for _, i := range all {
		n.Interfaces = append(n.Interfaces, topology.Interface{
			Network: n.ID, ID: i.ID, Label: i.label(), SubnetID: i.SubnetID, Address: i.Address, Secondary: i.Secondary,
			GroupIDs: i.GroupIDs, PublicAddress: i.PublicAddress, NeedsNoRoute: i.NeedsNoRoute,
		})
	}
	return err
}

func (p ports) published() topology.Ports {
	number, _ := strconv.Atoi(p.number()) // parsePorts stores nothing else
	return topology.Ports{Protocol: topology.Protocol(number), From: p.FromPort, To: p.ToPort}
}

// publishRules, like publishEntries, leaves out IPv6, which no machine has.
func publishRules(tx *store.Tx, n *topology.Network) error {
	all, err := rules.All(tx, "WHERE group_id IN (SELECT id FROM ec2_security_groups WHERE vpc_id = $1) ORDER BY id", n.ID)
	for _, r := range all {
		if !r.CIDR.Addr().Is6() {
			n.Rules = append(n.Rules, topology.Rule{
				Network: n.ID, ID: r.ID, GroupID: r.GroupID, Egress: r.Egress, CIDR: r.CIDR, PeerGroupID: r.PeerGroupID, Ports: r.published(),
			})
		}
	}
	return err
}

func publishEntries(tx *store.Tx, n *topology.Network) error {
	all, err := aclEntries.All(tx, "WHERE acl_id IN (SELECT id FROM ec2_acls WHERE vpc_id = $1) ORDER BY acl_id, number, egress", n.ID)
	for _, e := range all {
		if e.CIDR.Addr().Is4() {
			n.Entries = append(n.Entries, topology.Entry{
				Network: n.ID, ACLID: e.ACLID, Egress: e.Egress, Number: e.Number, Allow: e.Allow, CIDR: e.CIDR, Ports: e.published(),
			})
		}
	}
	return err
}

func publishRoutes(tx *store.Tx, n *topology.Network) error {
	attached, err := gateways.All(tx, "WHERE vpc_id = $1", n.ID)
	if err != nil {
		return err
	}
	n.InternetGateway = firstOrZero(attached).ID
	nats, err := availableNATs(tx, n.ID)
	if err != nil {
		return err
	}
	all, err := routes.All(tx, "WHERE route_table_id IN (SELECT id FROM ec2_route_tables WHERE vpc_id = $1) ORDER BY route_table_id, destination", n.ID)
	for _, r := range all {
		published := topology.Route{Network: n.ID, TableID: r.RouteTableID, Destination: r.Destination, Target: r.GatewayID}
		if at := slices.IndexFunc(nats, func(g natGateway) bool { return g.ID == r.GatewayID }); at >= 0 {
			published.NATInterface = nats[at].InterfaceID
		}
		n.Routes = append(n.Routes, published)
	}
	return err
}

// publishEndpoints leaves out an interface endpoint without private DNS, to which no client's traffic goes by itself.
func publishEndpoints(tx *store.Tx, n *topology.Network) error {
	all, err := endpoints.All(tx, "WHERE vpc_id = $1 AND (private_dns OR type = $2) ORDER BY id", n.ID, gatewayEndpoint)
	if err != nil {
		return err
	}
	for _, e := range all {
		links, err := e.links(tx)
		if err != nil {
			return err
		}
		n.Endpoints = append(n.Endpoints, topology.Endpoint{Network: n.ID, ID: e.ID, Service: e.Service, InterfaceIDs: e.InterfaceIDs, RouteTableIDs: links.RouteTableIDs})
	}
	return nil
}
