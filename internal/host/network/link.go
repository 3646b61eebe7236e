package network

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// machineLink is the name of a machine's end of its link.
const machineLink = "eth0"

// Connect plugs a machine's new network namespace into the VPC, replacing the link of an earlier boot.
func (r *Router) Connect(m fleet.Machine, namespace *os.File) error {
	for _, addr := range append([]netip.Addr{m.Address}, m.PodAddresses...) {
		if !addr.Is4() || !addr.IsGlobalUnicast() {
			return fmt.Errorf("a machine cannot have the address %s: it needs a unicast IPv4 address", addr)
		}
	}
	err := inside(namespace, func() error { return configure(m.Kind == fleet.Worker, false) })
	if err == nil {
		err = withFD(namespace, func(fd int) error {
			return inside(r.namespace, func() error { return addRouterEnd(m, fd) })
		})
	}
	if err == nil {
		err = inside(namespace, func() error { return setUpMachineEnd(m.Address) })
	}
	if err != nil {
		return fmt.Errorf("connecting %s to %s: %w", m.Address, m.Network, err)
	}
	return nil
}

// Disconnect removes a machine's link and routes, if it has any. The kernel does the same when
// the machine's namespace goes, but in its own time.
func (r *Router) Disconnect(machineID string) error {
	return inside(r.namespace, func() error { return removeLink(machineID) })
}

// linkName fits a machine's id into the 15 bytes of an interface name.
func linkName(machineID string) string {
	sum := sha256.Sum256([]byte(machineID))
	return fmt.Sprintf("m%x", sum[:7])
}

func removeLink(machineID string) error {
	link, err := netlink.LinkByName(linkName(machineID))
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone {
		return nil
	}
	if err == nil {
		err = netlink.LinkDel(link)
	}
	if err != nil && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("removing the link of machine %s: %w", machineID, err)
	}
	return nil
}

func addRouterEnd(m fleet.Machine, machineNamespace int) error {
	if err := removeLink(m.ID); err != nil {
		return err
	}
	link := netlink.NewVeth(netlink.NewLinkAttrs())
	link.Name, link.PeerName, link.PeerNamespace = linkName(m.ID), machineLink, netlink.NsFd(machineNamespace)
	if err := netlink.LinkAdd(link); err != nil {
		return fmt.Errorf("making a veth pair: %w", err)
	}
	if err := netlink.LinkSetUp(link); err != nil {
		return err
	}
	routes := []netlink.Route{{LinkIndex: link.Index, Dst: single(m.Address), Scope: netlink.SCOPE_LINK}}
	for _, pod := range m.PodAddresses {
		routes = append(routes, netlink.Route{LinkIndex: link.Index, Dst: single(pod), Gw: m.Address.AsSlice()})
	}
	return addRoutes(routes)
}

func setUpMachineEnd(addr netip.Addr) error {
	link, err := netlink.LinkByName(machineLink)
	if err != nil {
		return err
	}
	if err := errors.Join(netlink.AddrAdd(link, &netlink.Addr{IPNet: single(addr)}), netlink.LinkSetUp(link)); err != nil {
		return err
	}
	index := link.Attrs().Index
	return addRoutes([]netlink.Route{
		{LinkIndex: index, Dst: single(fleet.Gateway), Scope: netlink.SCOPE_LINK},
		{LinkIndex: index, Gw: fleet.Gateway.AsSlice(), Src: addr.AsSlice()},
	})
}

// addRoutes takes an address over from a machine that had it and is still being removed.
func addRoutes(routes []netlink.Route) error {
	for _, route := range routes {
		if err := netlink.RouteReplace(&route); err != nil {
			return fmt.Errorf("adding the route %s: %w", route, err)
		}
	}
	return nil
}
