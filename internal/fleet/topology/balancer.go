package topology

import (
	"fmt"
	"net/netip"
	"slices"
)

// ReachBalancer judges a client's connection to a load balancer's node, and returns the address that the client has there.
// The host's loopback stands for the internet, and so a public balancer's clients in the VPC need a way out.
// A node without security groups filters nothing.
func (n Network) ReachBalancer(client netip.Addr, node netip.AddrPort, public bool) (seenAs netip.Addr, _ Verdict) {
	nic, _ := n.Holder(node.Addr())
	flow := Flow{client, node.Addr(), TCP, int(node.Port())}
	switch {
	case client.IsLinkLocalUnicast(): // a bastion, to which no rule applies
		return node.Addr(), Verdict{}
	case !public:
		return client, n.try(flow, func(t *trial) bool {
			return t.groupsAllow(t.source, true) && t.crossesSubnets(t.source, nic) && t.anyGroupsAllow(nic, false)
		})
	case client.IsLoopback():
		seenAs = internet
	default:
		out := n.try(Flow{client, internet, TCP, flow.Port}, func(t *trial) (ok bool) {
			seenAs, ok = t.leaves()
			return ok
		})
		if !out.Allowed() {
			return seenAs, out
		}
	}
	flow.From = seenAs
	t := &trial{Network: n, Flow: flow}
	_ = t.facesInternet(n.SubnetOf(nic)) && t.entersSubnet(n.SubnetOf(nic)) && t.anyGroupsAllow(nic, false)
	return seenAs, t.Verdict
}

// ReachTarget judges a connection from a load balancer's node to a target. If client is valid, the target's
// groups see that address instead of the node's, though a rule that names one of the node's groups still holds.
func (n Network) ReachTarget(node, client netip.Addr, target netip.AddrPort) Verdict {
	return n.try(Flow{node, target.Addr(), TCP, int(target.Port())}, func(t *trial) bool {
		nic, ok := t.Holder(t.To)
		if !ok {
			return t.stop(fmt.Sprintf("no network interface of %s has the address %s", t.ID, t.To), "deregister the target")
		}
		if !t.anyGroupsAllow(t.source, true) || !t.crossesSubnets(t.source, nic) {
			return false
		}
		byGroup := func(r Rule) bool { return r.covers(TCP, t.Port) && slices.Contains(t.source.GroupIDs, r.PeerGroupID) }
		if client.IsValid() && !slices.ContainsFunc(t.RulesOf(nic, false), byGroup) {
			t.From = client
		}
		return t.groupsAllow(nic, false)
	})
}

func (t *trial) anyGroupsAllow(own Interface, egress bool) bool {
	return len(own.GroupIDs) == 0 || t.groupsAllow(own, egress)
}

func (t *trial) crossesSubnets(from, to Interface) bool {
	return from.SubnetID == to.SubnetID || t.leavesSubnet(t.SubnetOf(from)) && t.entersSubnet(t.SubnetOf(to))
}

// facesInternet judges the route that the replies to an outside client take.
func (t *trial) facesInternet(s Subnet) bool {
	r, found := find(t.RoutesOf(s), func(r Route) bool { return r.Destination.Contains(t.From) })
	if !found || r.Target != t.InternetGateway {
		return t.stop(fmt.Sprintf("route table %s of %s does not lead to an internet gateway", s.RouteTableID, s.ID), "put the load balancer in public subnets")
	}
	return true
}
