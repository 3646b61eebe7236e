package ruleset

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/fleet/topology"
)

// ends returns the fields that hold a packet's own address and its peer's, as seen by the side that filters it.
func ends(egress bool) (own, peer string) {
	if egress {
		return source, destination
	}
	return destination, source
}

// byInterface sends a packet to its interface's security groups, and drops it if it has no interface.
func (c *compiler) byInterface(egress bool) string {
	own, _ := ends(egress)
	var jumps []string
	for _, i := range c.Interfaces {
		chain := c.groups(i, egress)
		for _, address := range i.Addresses() {
			jumps = append(jumps, fmt.Sprintf("%s : goto %s", address, chain))
		}
	}
	return c.chain(append(verdictMap(own, jumps), "drop")...)
}

func (c *compiler) groups(i topology.Interface, egress bool) string {
	_, peer := ends(egress)
	var rules []string
	for _, r := range c.RulesOf(i, egress) {
		peers := r.CIDR.String()
		if !r.CIDR.IsValid() {
			peers = c.addresses(func(other topology.Interface) bool { return slices.Contains(other.GroupIDs, r.PeerGroupID) })
		}
		rules = append(rules, fmt.Sprintf("%s %s%s return", peer, peers, ports(r.Ports)))
	}
	return c.chain(append(rules, "drop")...)
}

// boundary applies a subnet's ACL to the packets that leave or enter it.
func (c *compiler) boundary(s topology.Subnet, egress bool) string {
	_, peer := ends(egress)
	return c.chain(fmt.Sprintf("%s != %s goto %s", peer, s.CIDR, c.acl(s, egress)))
}

func (c *compiler) acl(s topology.Subnet, egress bool) string {
	_, peer := ends(egress)
	var rules []string
	for _, e := range c.EntriesOf(s, egress) {
		verdict := "drop"
		if e.Allow {
			verdict = "return"
		}
		rules = append(rules, fmt.Sprintf("%s %s%s %s", peer, e.CIDR, ports(e.Ports), verdict))
	}
	return c.chain(append(rules, "drop")...)
}

// wayOut applies a subnet's routes to the packets between its own addresses and remote ones.
func (c *compiler) wayOut(s topology.Subnet, own, remote string) string {
	return c.routes(s, remote, func(r topology.Route) string {
		if r.Target == c.InternetGateway {
			public := c.addresses(func(i topology.Interface) bool { return i.PublicAddress.IsValid() })
			return "goto " + c.chain(fmt.Sprintf("%s != %s drop", own, public))
		}
		if nat, ok := c.Interface(r.NATInterface); ok && nat.PublicAddress.IsValid() {
			return "goto " + c.nat(c.SubnetOf(nat), remote)
		}
		return "drop"
	})
}

// nat takes a packet, in either direction, into the gateway's subnet and out again.
func (c *compiler) nat(s topology.Subnet, remote string) string {
	onward := c.routes(s, remote, func(r topology.Route) string {
		if r.Target == c.InternetGateway {
			return "return"
		}
		return "drop"
	})
	return c.chain("jump "+c.acl(s, false), "jump "+c.acl(s, true), "goto "+onward)
}

func (c *compiler) routes(s topology.Subnet, remote string, verdict func(topology.Route) string) string {
	var rules []string
	for _, r := range c.RoutesOf(s) {
		rules = append(rules, fmt.Sprintf("%s %s %s", remote, r.Destination, verdict(r)))
	}
	return c.chain(append(rules, "drop")...)
}

func ports(p topology.Ports) string {
	if p.Protocol == topology.AnyProtocol {
		return ""
	}
	match := fmt.Sprintf(" meta l4proto %d", p.Protocol)
	switch {
	case p.Protocol == topology.ICMP && p.To >= 0:
		return fmt.Sprintf("%s icmp type %d icmp code %d", match, p.From, p.To)
	case p.Protocol == topology.ICMP && p.From >= 0:
		return fmt.Sprintf("%s icmp type %d", match, p.From)
	case p.Protocol != topology.TCP && p.Protocol != topology.UDP:
		return match
	case p.From == p.To:
		return fmt.Sprintf("%s th dport %d", match, p.From)
	}
	return fmt.Sprintf("%s th dport %d-%d", match, p.From, p.To)
}
