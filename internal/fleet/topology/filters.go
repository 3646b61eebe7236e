package topology

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Replies go to the ports from which Linux opens connections.
const firstEphemeral, lastEphemeral = 32768, 60999

const echoReply, echoRequest = 0, 8

var protocolNames = map[Protocol]string{ICMP: "icmp", TCP: "tcp", UDP: "udp"}

// ParseProtocol knows the protocols that a Flow can have.
func ParseProtocol(name string) (Protocol, bool) {
	for p, known := range protocolNames {
		if strings.EqualFold(name, known) {
			return p, true
		}
	}
	return 0, false
}

// covers takes a destination port or, for ICMP, the type of a message whose code is 0.
func (p Ports) covers(protocol Protocol, port int) bool {
	switch {
	case p.Protocol != protocol:
		return p.Protocol == AnyProtocol
	case protocol == ICMP:
		return (p.From == -1 || p.From == port) && p.To <= 0
	}
	return p.From <= port && port <= p.To
}

// packets is one direction of a flow: any port of a range, or one type of ICMP message.
type packets struct {
	protocol    Protocol
	first, last int
}

func (f Flow) requests() packets {
	if f.Protocol == ICMP {
		return packets{ICMP, echoRequest, echoRequest}
	}
	return packets{f.Protocol, f.Port, f.Port}
}

func (f Flow) replies() packets {
	if f.Protocol == ICMP {
		return packets{ICMP, echoReply, echoReply}
	}
	return packets{f.Protocol, firstEphemeral, lastEphemeral}
}

func (p packets) String() string {
	switch {
	case p.protocol == ICMP:
		return fmt.Sprintf("icmp type %d", p.first)
	case p.first == p.last:
		return fmt.Sprintf("%s port %d", protocolNames[p.protocol], p.first)
	}
	return fmt.Sprintf("%s ports %d-%d", protocolNames[p.protocol], p.first, p.last)
}

func direction(egress bool) (adjective, preposition string) {
	if egress {
		return "outbound", "to"
	}
	return "inbound", "from"
}

// groupsAllow judges only the requests, since groups let every reply through.
func (t *trial) groupsAllow(own Interface, egress bool) bool {
	peer := t.From
	if egress {
		peer = t.To
	}
	holder, _ := t.Holder(peer)
	adjective, preposition := direction(egress)
	requests := t.requests()
	for _, r := range t.RulesOf(own, egress) {
		if r.covers(t.Protocol, requests.first) && (r.CIDR.Contains(peer) || slices.Contains(holder.GroupIDs, r.PeerGroupID)) {
			return t.pass("%s rule %s of %s allows it at %s", adjective, r.ID, r.GroupID, own.Label)
		}
	}
	if len(own.GroupIDs) == 0 {
		return t.stop(own.Label+" accepts no connections", "check the address")
	}
	suggested := block(peer)
	if len(holder.GroupIDs) > 0 {
		suggested = holder.GroupIDs[0]
	}
	return t.stop(
		fmt.Sprintf("no %s rule of %s, on %s, allows %s %s %s", adjective, strings.Join(own.GroupIDs, " or "), own.Label, requests, preposition, place(peer)),
		fmt.Sprintf("add an %s rule to %s for %s %s %s", adjective, own.GroupIDs[0], requests, preposition, suggested))
}

func (t *trial) leavesSubnet(s Subnet) bool {
	return t.aclAllows(s, true, t.To, t.requests(), "") && t.aclAllows(s, false, t.To, t.replies(), "the replies, ")
}

func (t *trial) entersSubnet(s Subnet) bool {
	return t.aclAllows(s, false, t.From, t.requests(), "") && t.aclAllows(s, true, t.From, t.replies(), "the replies, ")
}

// aclAllows wants every port of the range allowed, since any of them may be the one in use.
func (t *trial) aclAllows(s Subnet, egress bool, peer netip.Addr, p packets, role string) bool {
	adjective, preposition := direction(egress)
	traffic := fmt.Sprintf("%s %s", p, preposition)
	entries := t.EntriesOf(s, egress)
	var deciding Entry
	for _, port := range p.samples(entries) {
		var found bool
		deciding, found = find(entries, func(e Entry) bool { return e.CIDR.Contains(peer) && e.covers(p.protocol, port) })
		fix := fmt.Sprintf("add an %s entry to %s that allows %s %s", adjective, s.ACLID, traffic, block(peer))
		if !found {
			return t.stop(fmt.Sprintf("no %s entry of %s, on %s, allows %s%s %s", adjective, s.ACLID, s.ID, role, traffic, place(peer)), fix)
		}
		if !deciding.Allow {
			return t.stop(fmt.Sprintf("%s entry %d of %s, on %s, denies %s%s %s", adjective, deciding.Number, s.ACLID, s.ID, role, traffic, place(peer)),
				fmt.Sprintf("%s, numbered below %d, or delete that entry", fix, deciding.Number))
		}
	}
	return t.pass("%s entry %d of %s, on %s, allows %s%s %s", adjective, deciding.Number, s.ACLID, s.ID, role, traffic, place(peer))
}

// samples has a port from each stretch of the range that the entries treat alike.
func (p packets) samples(entries []Entry) []int {
	ports := []int{p.first}
	for _, e := range entries {
		for _, port := range []int{e.From, e.To + 1} {
			if p.first < port && port <= p.last {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
