// Package topology says what may flow in a VPC. EC2 describes each VPC in these terms, hosts
// compile the description into packet filters, and Network's methods judge by it without sending a packet.
package topology

import (
	"net/netip"
	"slices"
)

// Network is one VPC. Every address and block in it is IPv4.
type Network struct {
	VPC
	Subnets    []Subnet
	Interfaces []Interface
	Rules      []Rule
	Entries    []Entry // each ACL's in the order of their numbers
	Routes     []Route
	Endpoints  []Endpoint
	APIServers []APIServer
}

// VPC is the network's own properties.
type VPC struct {
	ID              string       `db:"id"`
	CIDR            netip.Prefix `db:"cidr"`
	InternetGateway string       `db:"internet_gateway"` // empty if none is attached
}

// Subnet is a block with one ACL and one route table.
type Subnet struct {
	Network      string       `db:"network"`
	ID           string       `db:"id"`
	CIDR         netip.Prefix `db:"cidr"`
	ACLID        string       `db:"acl_id"`
	RouteTableID string       `db:"route_table_id"`
}

// Interface holds addresses. A node's pods use its secondary ones, and so have its groups.
type Interface struct {
	Network       string       `db:"network"`
	ID            string       `db:"id"`
	Label         string       `db:"label"` // what it belongs to
	SubnetID      string       `db:"subnet_id"`
	Address       netip.Addr   `db:"address"`
	Secondary     []netip.Addr `db:"secondary_addresses"`
	GroupIDs      []string     `db:"group_ids"`
	PublicAddress netip.Addr   `db:"public_address"` // if it has one
	NeedsNoRoute  bool         `db:"needs_no_route"` // to reach what the server itself provides
}

// Protocol is an IP protocol's number.
type Protocol int

// The protocols that have a meaning here.
const (
	AnyProtocol Protocol = -1
	ICMP        Protocol = 1
	TCP         Protocol = 6
	UDP         Protocol = 17
)

// Ports is a protocol and, for TCP and UDP, a range of destination ports.
// For ICMP the two numbers are a type and a code, and -1 matches any.
type Ports struct {
	Protocol Protocol `db:"protocol"`
	From     int      `db:"from_port"`
	To       int      `db:"to_port"`
}

// Rule lets a security group's interfaces open or accept connections.
type Rule struct {
	Network     string       `db:"network"`
	ID          string       `db:"id"`
	GroupID     string       `db:"group_id"`
	Egress      bool         `db:"egress"`
	CIDR        netip.Prefix `db:"cidr"` // exactly one of these two is set
	PeerGroupID string       `db:"peer_group_id"`
	Ports
}

// Entry is a line of a network ACL. The first that matches a packet decides, and without one it is dropped.
type Entry struct {
	Network string       `db:"network"`
	ACLID   string       `db:"acl_id"`
	Egress  bool         `db:"egress"`
	Number  int          `db:"number"`
	Allow   bool         `db:"allow"`
	CIDR    netip.Prefix `db:"cidr"`
	Ports
}

// Route leads out of the VPC. It is a blackhole unless its target is the VPC's internet
// gateway or it has a NAT interface.
type Route struct {
	Network      string       `db:"network"`
	TableID      string       `db:"table_id"`
	Destination  netip.Prefix `db:"destination"`
	Target       string       `db:"target"`
	NATInterface string       `db:"nat_interface"`
}

// Endpoint is a VPC endpoint that takes the traffic for an AWS service.
type Endpoint struct {
	Network       string   `db:"network"`
	ID            string   `db:"id"`
	Service       string   `db:"service"`       // such as "sts" or "ecr.dkr"
	InterfaceIDs  []string `db:"interface_ids"` // exactly one of these two is set
	RouteTableIDs []string `db:"route_table_ids"`
}

// APIServer is a cluster's endpoint.
type APIServer struct {
	Members []netip.AddrPort
	Access
}

// Access says who may use a cluster's endpoint. Its zero value has no limits.
type Access struct {
	PublicOff   bool           `db:"public_off"`
	PrivateOff  bool           `db:"private_off"`  // nodes then have to come by the public endpoint
	PublicCIDRs []netip.Prefix `db:"public_cidrs"` // empty for everywhere
}

// Admits reports whether the public endpoint answers a caller. The host's own loopback is in every list.
func (a Access) Admits(caller netip.Addr) bool {
	listed := slices.ContainsFunc(a.PublicCIDRs, func(p netip.Prefix) bool { return p.Contains(caller) })
	return !a.PublicOff && (listed || len(a.PublicCIDRs) == 0 || caller.IsLoopback())
}

// Reserved lists the blocks that no packet leaves a VPC for: they would lead to the host itself or its link.
func Reserved() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("224.0.0.0/3"),
	}
}

// Addresses lists the interface's own address and then its secondary ones.
func (i Interface) Addresses() []netip.Addr { return append([]netip.Addr{i.Address}, i.Secondary...) }

// Holder returns the interface that has an address.
func (n Network) Holder(address netip.Addr) (Interface, bool) {
	return find(n.Interfaces, func(i Interface) bool { return i.Address == address || slices.Contains(i.Secondary, address) })
}

// Interface returns the interface with this id.
func (n Network) Interface(id string) (Interface, bool) {
	return find(n.Interfaces, func(i Interface) bool { return i.ID == id })
}

// SubnetOf returns the subnet that an interface is in.
func (n Network) SubnetOf(i Interface) Subnet {
	s, _ := find(n.Subnets, func(s Subnet) bool { return s.ID == i.SubnetID })
	return s
}

// RoutesOf lists a subnet's routes, the most specific first.
func (n Network) RoutesOf(s Subnet) []Route {
	routes := slices.DeleteFunc(slices.Clone(n.Routes), func(r Route) bool { return r.TableID != s.RouteTableID })
	slices.SortStableFunc(routes, func(a, b Route) int { return b.Destination.Bits() - a.Destination.Bits() })
	return routes
}

// EntriesOf lists the entries of a subnet's ACL for one direction, in order.
func (n Network) EntriesOf(s Subnet, egress bool) []Entry {
	return slices.DeleteFunc(slices.Clone(n.Entries), func(e Entry) bool { return e.ACLID != s.ACLID || e.Egress != egress })
}

// RulesOf lists the rules of an interface's groups for one direction.
func (n Network) RulesOf(i Interface, egress bool) []Rule {
	return slices.DeleteFunc(slices.Clone(n.Rules), func(r Rule) bool { return r.Egress != egress || !slices.Contains(i.GroupIDs, r.GroupID) })
}

// ComesByInternet reports whether an interface's own address reaches the API server as a kubelet
// does when there is no private endpoint. Pods use the kubernetes Service, which leads straight to the members.
func (s APIServer) ComesByInternet(i Interface) bool {
	member := slices.ContainsFunc(s.Members, func(m netip.AddrPort) bool { return m.Addr() == i.Address })
	return s.PrivateOff && !member && !i.NeedsNoRoute
}

func find[T any](items []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return found, false
}
