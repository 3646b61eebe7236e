// Package ruleset compiles a VPC's topology into the nftables rules of its router.
//
// No id or name reaches the text: chains and sets are numbered, and all else is a parsed
// address or a number.
package ruleset

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
)

// The names of the router's links that are not machines'.
const (
	EgressLink    = "egress"
	BastionPrefix = "bastion"
	OverlayLink   = "overlay" // to the VPC's routers on other hosts
)

// OverlayMTU is what WireGuard and VXLAN leave of 1500 bytes.
const OverlayMTU = 1370

// Routers holds the addresses of a VPC's routers on the overlay. No machine can send from one.
var Routers = netip.PrefixFrom(netip.AddrFrom4([4]byte{169, 254, 4, 0}), 24)

// Compile returns input for `nft -f` that replaces the router's rules in one transaction.
// Only forwarded packets are judged, so the server's own dials and listeners are exempt.
// Open connections stay tracked across a replacement.
func Compile(n topology.Network) string {
	c := &compiler{Network: n, names: map[string]string{}}
	c.block(`chain forward`, append([]string{"type filter hook forward priority filter; policy drop"}, c.forward()...))
	c.block(`chain input`, []string{"type filter hook input priority filter", fromOutside + " drop"})
	c.block(`chain output`, []string{"type filter hook output priority filter", toOutside + " drop"})
	c.block(`chain postrouting`, []string{"type nat hook postrouting priority srcnat", toOutside + " masquerade",
		fromBastion + " " + toOverlay + " masquerade"}) // a bastion's address means something on its own host only
	return "table ip slipway\ndelete table ip slipway\ntable ip slipway {\n" + c.text.String() + "}\n"
}

const (
	toOutside   = `oifname "` + EgressLink + `"`
	fromOutside = `iifname "` + EgressLink + `"`
	fromBastion = `iifname "` + BastionPrefix + `*"`
	toBastion   = `oifname "` + BastionPrefix + `*"`
	fromOverlay = `iifname "` + OverlayLink + `"`
	toOverlay   = `oifname "` + OverlayLink + `"`
	tracked     = "ct state established,related"

	source, destination = "ip saddr", "ip daddr"
)

type compiler struct {
	topology.Network
	text  strings.Builder
	names map[string]string // of the chains and sets so far, by their kind and content
}

// forward goes from the stateless checks to the stateful ones. Every chain that it jumps to
// returns for a packet that may go on, and drops any other.
func (c *compiler) forward() []string {
	if !c.CIDR.IsValid() {
		return nil
	}
	return slices.Concat(
		[]string{
			fmt.Sprintf("%s %s %s drop", toOutside, destination, list(topology.Reserved())),
			fmt.Sprintf("%s %s %s drop", toOutside, destination, c.CIDR),
			fromOutside + " ct state new,invalid drop",
		},
		overlay(), c.bastions(), c.publicEndpoints(),
		c.bySubnet(toOutside+" "+source, func(s topology.Subnet) string { return c.wayOut(s, source, destination) }),
		c.bySubnet(fromOutside+" "+destination, func(s topology.Subnet) string { return c.wayOut(s, destination, source) }),
		c.bySubnet(source, func(s topology.Subnet) string { return c.boundary(s, true) }),
		c.bySubnet(destination, func(s topology.Subnet) string { return c.boundary(s, false) }),
		[]string{
			tracked + " accept",
			"jump " + c.byInterface(true),
			toOutside + " accept",
			"jump " + c.byInterface(false),
			"accept",
		},
	)
}

// overlay lets other hosts' servers reach this host's machines, and the machines a server that stands in for their own.
// Any other packet between hosts is judged in full by both routers.
func overlay() []string {
	const headers = 40
	return []string{
		fmt.Sprintf("%s tcp flags syn tcp option maxseg size set %d", toOverlay, OverlayMTU-headers),
		fmt.Sprintf("%s %s { %s, %s } accept", fromOverlay, source, Routers, fleet.Gateway),
		fmt.Sprintf("%s %s %s %s accept", toOverlay, destination, Routers, tracked),
		fmt.Sprintf("%s %s %s accept", toOverlay, destination, fleet.Gateway),
	}
}

// bastions belong to the operator, so no group or ACL applies to them.
func (c *compiler) bastions() []string {
	var lines []string
	if c.InternetGateway == "" {
		lines = append(lines, fromBastion+" "+toOutside+" drop")
	}
	return append(lines, fromBastion+" accept", toBastion+" "+tracked+" accept")
}

// publicEndpoints decides outright for kubelets that would come by the internet on AWS,
// since here their packets go straight to a member.
func (c *compiler) publicEndpoints() (lines []string) {
	for _, server := range c.APIServers {
		for _, member := range server.Members {
			for _, i := range c.Interfaces {
				if !server.ComesByInternet(i) {
					continue
				}
				request := fmt.Sprintf("%s %s %s %s tcp dport %d", source, i.Address, destination, member.Addr(), member.Port())
				if c.Judge(topology.Flow{From: i.Address, To: member.Addr(), Protocol: topology.TCP, Port: int(member.Port())}).Allowed() {
					lines = append(lines, request+" accept",
						fmt.Sprintf("%s %s %s %s tcp sport %d %s accept", source, member.Addr(), destination, i.Address, member.Port(), tracked))
				} else {
					lines = append(lines, request+" drop")
				}
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return []string{"meta l4proto tcp jump " + c.chain(lines...)}
}

// bySubnet jumps to a chain for each subnet that has an interface.
func (c *compiler) bySubnet(match string, chain func(topology.Subnet) string) []string {
	var jumps []string
	for _, s := range c.Subnets {
		if slices.ContainsFunc(c.Interfaces, func(i topology.Interface) bool { return i.SubnetID == s.ID }) {
			jumps = append(jumps, fmt.Sprintf("%s : jump %s", s.CIDR, chain(s)))
		}
	}
	return verdictMap(match, jumps)
}

func verdictMap(match string, elements []string) []string {
	if len(elements) == 0 {
		return nil
	}
	return []string{match + " vmap " + list(elements)}
}

// chain returns the name of a chain with these rules. Chains that would be alike are one.
func (c *compiler) chain(rules ...string) string { return c.named("chain", rules) }

// addresses returns a reference to the set of the addresses of the interfaces that match.
func (c *compiler) addresses(match func(topology.Interface) bool) string {
	var all []netip.Addr
	for _, i := range c.Interfaces {
		if match(i) {
			all = append(all, i.Addresses()...)
		}
	}
	lines := []string{"type ipv4_addr"}
	if len(all) > 0 {
		lines = append(lines, "elements = "+list(all))
	}
	return "@" + c.named("set", lines)
}

func (c *compiler) named(kind string, lines []string) string {
	key := kind + strings.Join(lines, "\n")
	if c.names[key] == "" {
		c.names[key] = fmt.Sprintf("%s_%d", kind, len(c.names))
		c.block(kind+" "+c.names[key], lines)
	}
	return c.names[key]
}

func (c *compiler) block(head string, lines []string) {
	c.text.WriteString("\t" + head + " {\n\t\t" + strings.Join(lines, "\n\t\t") + "\n\t}\n")
}

func list[T netip.Addr | netip.Prefix | string](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return "{ " + strings.Join(texts, ", ") + " }"
}
