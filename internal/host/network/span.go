package network

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
)

// Span is the part of a VPC that is on other hosts, which it names by their numbers.
type Span struct {
	Segment int
	Peers   []int
	Routes  map[netip.Addr]int // fleet.Gateway among them leads to the server that stands in for this host's
}

// routerAddress is where a host's router is on a VPC's segment. Its server's connections to other hosts' machines come from there.
func routerAddress(host int) netip.Addr {
	address := ruleset.Routers.Addr().As4()
	address[3] = byte(host)
	return netip.AddrFrom4(address)
}

// Extend makes a router reach the rest of its VPC, and nothing else, through the tunnel.
func (m *Mesh) Extend(r *Router, span Span) error {
	s := segment(span.Segment)
	err := m.plug(r, s)
	if err == nil {
		err = inside(m.namespace, func() error { return s.setUp(span.Peers) })
	}
	if err == nil {
		err = inside(r.namespace, func() error { return span.apply(m.number) })
	}
	if err != nil {
		return fmt.Errorf("joining a VPC's routers: %w", err)
	}
	return nil
}

func (span Span) apply(self int) error {
	link, err := netlink.LinkByName(ruleset.OverlayLink)
	if err != nil {
		return err
	}
	// Machines must find the gateway's address at the router even while that does not hold it.
	err = errors.Join(setting{"ipv4/conf/all/proxy_arp", true}.apply(), ownAddress(link, routerAddress(self)), netlink.LinkSetUp(link))
	for _, peer := range span.Peers {
		err = errors.Join(err, netlink.NeighSet(&netlink.Neigh{
			LinkIndex: link.Attrs().Index, State: netlink.NUD_PERMANENT, IP: routerAddress(peer).AsSlice(), HardwareAddr: routerMAC(peer),
		}))
	}
	if err != nil {
		return err
	}
	return span.route(link, self)
}

func (span Span) route(link netlink.Link, self int) error {
	current, err := netlink.RouteList(link, netlink.FAMILY_V4)
	if err != nil {
		return err
	}
	right := map[netip.Addr]bool{}
	for _, route := range current {
		if route.Gw == nil {
			continue // the segment itself
		}
		to, _ := netip.AddrFromSlice(route.Dst.IP.To4())
		if host, wanted := span.Routes[to]; wanted {
			right[to] = route.Gw.Equal(routerAddress(host).AsSlice())
		} else if err := netlink.RouteDel(&route); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	var missing []netlink.Route
	for to, host := range span.Routes {
		if !right[to] {
			missing = append(missing, netlink.Route{
				LinkIndex: link.Attrs().Index, Dst: single(to), Gw: routerAddress(host).AsSlice(), Src: routerAddress(self).AsSlice(),
			})
		}
	}
	return addRoutes(missing)
}

// HoldGateway gives the router the address fleet.Gateway for a time, or for good if that is 0. When the time
// is up the kernel takes the address away, with no help from a server that may be dead or paused,
// and the machines' packets for it follow the Span's route to another host.
func (r *Router) HoldGateway(lifetime time.Duration) error {
	seconds := int(lifetime.Seconds())
	return inside(r.namespace, func() error {
		return netlink.AddrReplace(loopback(), &netlink.Addr{IPNet: single(fleet.Gateway), ValidLft: seconds, PreferedLft: seconds})
	})
}
