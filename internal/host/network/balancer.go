package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Own makes the router itself take the packets for these addresses of its VPC, and for no others.
// They are routes and not addresses of a link, which the kernel could choose as the source of the server's own dials.
func (r *Router) Own(addresses []netip.Addr) error {
	own := netlink.Route{
		LinkIndex: loopback().Attrs().Index, Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST, Protocol: unix.RTPROT_STATIC,
	}
	return inside(r.namespace, func() error {
		current, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &own, netlink.RT_FILTER_TABLE|netlink.RT_FILTER_PROTOCOL)
		for _, route := range current {
			if address, _ := netip.AddrFromSlice(route.Dst.IP.To4()); !slices.Contains(addresses, address) {
				err = errors.Join(err, netlink.RouteDel(&route))
			}
		}
		for _, address := range addresses {
			own.Dst = single(address)
			err = errors.Join(err, netlink.RouteReplace(&own))
		}
		return err
	})
}

// ListenAt accepts TCP connections at an address that the router owns.
func (r *Router) ListenAt(addr netip.AddrPort) (l net.Listener, err error) {
	err = inside(r.namespace, func() error {
		l, err = net.Listen("tcp4", addr.String())
		return err
	})
	return l, err
}

// DialFrom opens a TCP connection from an address that the router owns or, if that is not valid, from the router's own.
func (r *Router) DialFrom(ctx context.Context, from netip.Addr, to netip.AddrPort) (conn net.Conn, err error) {
	var dialer net.Dialer
	if from.IsValid() {
		dialer.LocalAddr = &net.TCPAddr{IP: from.AsSlice()}
	}
	err = inside(r.namespace, func() error {
		conn, err = dialer.DialContext(ctx, "tcp4", to.String())
		return err
	})
	return conn, err
}
