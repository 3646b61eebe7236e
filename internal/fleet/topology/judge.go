package topology

import (
	"fmt"
	"net/netip"
	"slices"
)

// internet stands for the addresses of AWS's public endpoints and of public registries.
// It is reserved for documentation.
var internet = netip.MustParseAddr("203.0.113.1")

const httpsPort = 443

// Flow is a connection that one address opens to another. For ICMP it is a ping, and has no port.
type Flow struct {
	From, To netip.Addr
	Protocol Protocol
	Port     int
}

// Verdict says how far a flow gets.
type Verdict struct {
	Passed []string // what let it through, in order
	Cause  string   // what stopped it; empty if nothing did
	Fix    string   // the smallest change that gets it past that
}

// Allowed reports whether nothing stops the flow.
func (v Verdict) Allowed() bool { return v.Cause == "" }

// Err is nil for a flow that is allowed, and otherwise gives the cause and the fix.
func (v Verdict) Err() error {
	if v.Allowed() {
		return nil
	}
	return fmt.Errorf("%s. To fix it, %s", v.Cause, v.Fix)
}

// trial follows one flow. Each of its checks reports whether the flow goes on.
type trial struct {
	Network
	Flow
	Verdict
	source Interface
}

func (t *trial) pass(format string, args ...any) bool {
	t.Passed = append(t.Passed, fmt.Sprintf(format, args...))
	return true
}

func (t *trial) stop(cause, fix string) bool {
	t.Cause, t.Fix = cause, fix
	return false
}

func (n Network) try(f Flow, checks func(*trial) bool) Verdict {
	t := &trial{Network: n, Flow: f}
	var inside bool
	if t.source, inside = n.Holder(f.From); inside {
		checks(t)
	} else {
		t.stop(fmt.Sprintf("no network interface of %s has the address %s, and nothing comes in from outside a VPC", n.ID, f.From),
			fmt.Sprintf("connect from inside, as with `slipway vpc exec %s -- COMMAND`", n.ID))
	}
	return t.Verdict
}

// Judge follows a flow and its replies through security groups, ACLs and routes.
func (n Network) Judge(f Flow) Verdict {
	return n.try(f, func(t *trial) bool {
		if !n.CIDR.Contains(f.To) {
			_, ok := t.leaves()
			return ok
		}
		for _, s := range n.APIServers {
			toMember := f.Protocol == TCP && slices.ContainsFunc(s.Members, func(m netip.AddrPort) bool { return m.Addr() == f.To && int(m.Port()) == f.Port })
			if toMember && f.From == t.source.Address && s.ComesByInternet(t.source) {
				return t.reachesPublicEndpoint(s)
			}
		}
		return t.staysInside()
	})
}

// ReachInternet judges whether an address may use a public registry.
func (n Network) ReachInternet(from netip.Addr) Verdict {
	return n.try(Flow{from, internet, TCP, httpsPort}, func(t *trial) bool {
		if t.source.NeedsNoRoute {
			return true
		}
		_, ok := t.leaves()
		return ok
	})
}

// ReachService judges whether an address may use an AWS service, named as its VPC endpoints name it.
// As on AWS, an endpoint takes the traffic even where there is a way to the internet.
func (n Network) ReachService(from netip.Addr, service string) Verdict {
	return n.try(Flow{from, internet, TCP, httpsPort}, func(t *trial) bool {
		if t.source.NeedsNoRoute {
			return true
		}
		subnet := n.SubnetOf(t.source)
		for _, e := range n.Endpoints {
			if e.Service == service && len(e.InterfaceIDs) > 0 {
				return t.reachesEndpoint(e)
			}
			if e.Service == service && slices.Contains(e.RouteTableIDs, subnet.RouteTableID) {
				return t.groupsAllow(t.source, true) && t.leavesSubnet(subnet) && t.pass("route table %s leads to %s", subnet.RouteTableID, e.ID)
			}
		}
		_, ok := t.leaves()
		if !ok {
			t.Fix += ", or add a VPC endpoint for " + service
		}
		return ok
	})
}

// reachesEndpoint needs only one of the endpoint's interfaces, since a client tries each.
func (t *trial) reachesEndpoint(e Endpoint) bool {
	for _, id := range e.InterfaceIDs {
		nic, _ := t.Interface(id)
		t.To, t.Verdict = nic.Address, Verdict{}
		if t.staysInside() {
			return true
		}
	}
	return false
}

func (t *trial) reachesPublicEndpoint(s APIServer) bool {
	const orPrivate = ", or turn on the cluster's endpointPrivateAccess"
	t.To = internet
	seenAs, ok := t.leaves()
	switch {
	case !ok:
		return t.stop("the cluster has only a public endpoint, and "+t.Cause, t.Fix+orPrivate)
	case !s.Admits(seenAs):
		return t.stop(fmt.Sprintf("the cluster has only a public endpoint, which sees %s as %s, and that is not in its publicAccessCidrs", t.From, seenAs),
			fmt.Sprintf("add %s/32 to publicAccessCidrs%s", seenAs, orPrivate))
	}
	return t.pass("the cluster's public endpoint admits %s", seenAs)
}

func (t *trial) staysInside() bool {
	target, ok := t.Holder(t.To)
	switch {
	case !ok:
		return t.stop(fmt.Sprintf("no network interface of %s has the address %s", t.ID, t.To), "check the address")
	case target.ID == t.source.ID:
		return t.pass("both addresses belong to %s, so the packets never leave it", target.Label)
	}
	sameSubnet := target.SubnetID == t.source.SubnetID
	return t.groupsAllow(t.source, true) &&
		(sameSubnet || t.leavesSubnet(t.SubnetOf(t.source)) && t.entersSubnet(t.SubnetOf(target))) &&
		t.groupsAllow(target, false)
}

// leaves follows a flow to the outside, and returns the public address that it has there.
func (t *trial) leaves() (seenAs netip.Addr, ok bool) {
	if slices.ContainsFunc(Reserved(), func(p netip.Prefix) bool { return p.Contains(t.To) }) {
		return seenAs, t.stop("no packet leaves a VPC for a loopback, link-local or multicast address", "use another address")
	}
	subnet := t.SubnetOf(t.source)
	route, ok := t.route(subnet, "an internet or NAT gateway")
	if !ok || !t.groupsAllow(t.source, true) || !t.leavesSubnet(subnet) {
		return seenAs, false
	}
	if nat, viaNAT := t.Interface(route.NATInterface); viaNAT {
		return nat.PublicAddress, t.crossesNAT(route.Target, nat)
	}
	if !t.source.PublicAddress.IsValid() {
		return seenAs, t.stop(
			fmt.Sprintf("%s has no public address, which the route of %s to the internet gateway %s needs", t.source.Label, subnet.ID, route.Target),
			"turn on the subnet's MapPublicIpOnLaunch and replace the instance, or route the subnet through a NAT gateway")
	}
	return t.source.PublicAddress, true
}

func (t *trial) crossesNAT(id string, nat Interface) bool {
	subnet := t.SubnetOf(nat)
	if !nat.PublicAddress.IsValid() {
		return t.stop(fmt.Sprintf("the route leads to %s, a private NAT gateway", id), "route through a public NAT gateway")
	}
	onward, ok := t.route(subnet, "an internet gateway")
	switch {
	case !ok:
		return t.stop(fmt.Sprintf("the NAT gateway %s has no way out: %s", id, t.Cause), t.Fix)
	case onward.Target != t.InternetGateway:
		return t.stop(fmt.Sprintf("the NAT gateway %s is in %s, whose route leads to %s and not to an internet gateway", id, subnet.ID, onward.Target),
			"put the NAT gateway in a public subnet")
	}
	return t.entersSubnet(subnet) && t.leavesSubnet(subnet)
}

func (t *trial) route(s Subnet, wanted string) (Route, bool) {
	r, found := find(t.RoutesOf(s), func(r Route) bool { return r.Destination.Contains(t.To) })
	switch {
	case !found:
		return r, t.stop(fmt.Sprintf("route table %s of %s has no route to %s", s.RouteTableID, s.ID, place(t.To)),
			fmt.Sprintf("add a route for 0.0.0.0/0 to %s in %s", wanted, s.RouteTableID))
	case r.Target != t.InternetGateway && r.NATInterface == "":
		return r, t.stop(fmt.Sprintf("the route for %s in %s is a blackhole, as %s is detached or deleted", r.Destination, s.RouteTableID, r.Target),
			"point the route at "+wanted)
	}
	return r, t.pass("route table %s of %s sends %s to %s", s.RouteTableID, s.ID, r.Destination, r.Target)
}

func place(address netip.Addr) string {
	if address == internet {
		return "the internet"
	}
	return address.String()
}

// block is the smallest CIDR block that a user can write for an address.
func block(address netip.Addr) string {
	if address == internet {
		return "0.0.0.0/0"
	}
	return address.String() + "/32"
}
