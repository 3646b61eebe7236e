package network

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	// machineLink is the name of a machine's end of its link.
	machineLink = "eth0"
	// machineLinkIndex differs from any index on the router: when the two ends of a veth have the
	// same, the kernel takes up to a second to notice the carrier.
	machineLinkIndex = 1 << 24
	carrierTimeout   = 30 * time.Second
)

// Connect plugs a machine's new network namespace into the VPC, replacing the link of an earlier boot.
func (r *Router) Connect(m fleet.Machine, namespace *os.File) error {
	for _, addr := range append([]netip.Addr{m.Address}, m.PodAddresses...) {
		if !addr.Is4() || !addr.IsGlobalUnicast() {
			return fmt.Errorf("a machine cannot have the address %s: it needs a unicast IPv4 address", addr)
		}
	}
	err := r.Disconnect(m.ID)
	if err == nil {
		err = r.plug(linkName(m.ID), m, namespace)
	}
	if err != nil {
		return fmt.Errorf("connecting %s to %s: %w", m.Address, m.Network, err)
	}
	return nil
}

// Isolate gives a machine's new network namespace its loopback and nothing else. It can be connected later.
func Isolate(namespace *os.File) error {
	return inside(namespace, func() error { return configure(false, false) })
}

// plug joins a namespace to the router by a link with this name.
func (r *Router) plug(name string, m fleet.Machine, namespace *os.File) error {
	err := withFD(r.namespace, func(router int) error {
		return inside(namespace, func() error { return addMachineEnd(name, m, router) })
	})
	if err == nil {
		err = inside(r.namespace, func() error { return setUpRouterEnd(name, m) })
	}
	if err == nil {
		err = inside(namespace, awaitCarrier)
	}
	return err
}

// Disconnect removes a machine's link and routes, if it has any. The kernel does the same when
// the machine's namespace goes, but in its own time.
func (r *Router) Disconnect(machineID string) error {
	return inside(r.namespace, func() error { return removeLink(linkName(machineID)) })
}

// linkName fits a machine's id into the 15 bytes of an interface name.
func linkName(machineID string) string {
	sum := sha256.Sum256([]byte(machineID))
	return fmt.Sprintf("m%x", sum[:7])
}

func removeLink(name string) error {
	link, err := netlink.LinkByName(name)
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone {
		return nil
	}
	if err == nil {
		err = netlink.LinkDel(link)
	}
	if err != nil && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("removing the link %s: %w", name, err)
	}
	return nil
}

func addMachineEnd(name string, m fleet.Machine, routerNamespace int) error {
	if err := configure(m.Kind == fleet.Worker, false); err != nil {
		return err
	}
	link := netlink.NewVeth(netlink.NewLinkAttrs())
	link.Name, link.Index = machineLink, machineLinkIndex
	link.PeerName, link.PeerNamespace = name, netlink.NsFd(routerNamespace)
	if err := netlink.LinkAdd(link); err != nil {
		return fmt.Errorf("making a veth pair: %w", err)
	}
	if err := errors.Join(netlink.AddrAdd(link, &netlink.Addr{IPNet: single(m.Address)}), netlink.LinkSetUp(link)); err != nil {
		return err
	}
	return addRoutes([]netlink.Route{
		{LinkIndex: link.Index, Dst: single(fleet.Gateway), Scope: netlink.SCOPE_LINK},
		{LinkIndex: link.Index, Gw: fleet.Gateway.AsSlice(), Src: m.Address.AsSlice()},
	})
}

func setUpRouterEnd(name string, m fleet.Machine) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(link); err != nil {
		return err
	}
	index := link.Attrs().Index
	routes := []netlink.Route{{LinkIndex: index, Dst: single(m.Address), Scope: netlink.SCOPE_LINK}}
	for _, pod := range m.PodAddresses {
		routes = append(routes, netlink.Route{LinkIndex: index, Dst: single(pod), Gw: m.Address.AsSlice()})
	}
	return addRoutes(routes)
}

// awaitCarrier returns once the machine's end sends. Until the kernel has noticed that the other end
// is up it drops packets, and a lost ARP request costs a second.
func awaitCarrier() error {
	for deadline := time.Now().Add(carrierTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		link, err := netlink.LinkByIndex(machineLinkIndex)
		if err != nil || link.Attrs().OperState == netlink.OperUp {
			return err
		}
	}
	return fmt.Errorf("%s has no carrier after %s", machineLink, carrierTimeout)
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
