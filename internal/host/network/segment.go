package network

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
)

const (
	vxlanPort = 4789
	// overlayIndex differs from any index in the mesh, for the reason given at machineLinkIndex.
	overlayIndex = 1 << 23
)

// segment is one VPC's part of the mesh namespace: a VXLAN device, a veth that leads to the VPC's router,
// and a bridge between them. The device does not go into the router, because a router that has
// been let go can linger, and would keep its successor from using the number.
type segment int

const bridgePrefix = "br"

func (s segment) bridge() string { return bridgePrefix + strconv.Itoa(int(s)) }
func (s segment) vxlan() string  { return "vx" + strconv.Itoa(int(s)) }
func (s segment) veth() string   { return "ve" + strconv.Itoa(int(s)) }

// routerMAC is known to every host, so nothing is ever flooded or learned.
func routerMAC(host int) net.HardwareAddr { return net.HardwareAddr{0x02, 0x53, 0, 0, 0, byte(host)} }

func hasLink(name string) bool {
	_, err := netlink.LinkByName(name)
	return err == nil
}

// ensureLink returns the link of that name, which it makes if need be, and brings it up.
func ensureLink(wanted netlink.Link) (netlink.Link, error) {
	name := wanted.Attrs().Name
	if !hasLink(name) {
		if err := netlink.LinkAdd(wanted); err != nil {
			return nil, fmt.Errorf("making the %s link %s: %w", wanted.Type(), name, err)
		}
	}
	link, err := netlink.LinkByName(name)
	if err != nil {
		return nil, err
	}
	return link, netlink.LinkSetUp(link)
}

func overlayAttrs(name string) netlink.LinkAttrs {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU = name, ruleset.OverlayMTU
	return attrs
}

// plug joins a router to the segment, unless it is.
func (m *Mesh) plug(r *Router, s segment) error {
	var inRouter, inMesh bool
	err := errors.Join(
		inside(r.namespace, func() error { inRouter = hasLink(ruleset.OverlayLink); return nil }),
		inside(m.namespace, func() error { inMesh = hasLink(s.veth()); return nil }))
	if err != nil || inRouter && inMesh {
		return err
	}
	// Either end may be left of a link to an earlier router or mesh.
	if err := inside(m.namespace, func() error { return removeLink(s.veth()) }); err != nil {
		return err
	}
	return withFD(m.namespace, func(mesh int) error {
		return inside(r.namespace, func() error {
			if err := removeLink(ruleset.OverlayLink); err != nil {
				return err
			}
			link := netlink.NewVeth(overlayAttrs(ruleset.OverlayLink))
			link.Index, link.HardwareAddr = overlayIndex, routerMAC(m.number)
			link.PeerName, link.PeerNamespace = s.veth(), netlink.NsFd(mesh)
			return netlink.LinkAdd(link)
		})
	})
}

// setUp runs in the mesh namespace, once the segment's veth is there.
func (s segment) setUp(peers []int) error {
	bridge, err1 := ensureLink(&netlink.Bridge{LinkAttrs: overlayAttrs(s.bridge())})
	vxlan, err2 := ensureLink(&netlink.Vxlan{LinkAttrs: overlayAttrs(s.vxlan()), VxlanId: int(s), Port: vxlanPort})
	veth, err3 := netlink.LinkByName(s.veth())
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	err := errors.Join(netlink.LinkSetMaster(vxlan, bridge), netlink.LinkSetMaster(veth, bridge), netlink.LinkSetUp(veth))
	for _, peer := range peers {
		err = errors.Join(err, netlink.NeighSet(&netlink.Neigh{
			LinkIndex: vxlan.Attrs().Index, Family: unix.AF_BRIDGE, Flags: netlink.NTF_SELF, State: netlink.NUD_PERMANENT,
			HardwareAddr: routerMAC(peer), IP: meshAddress(peer).AsSlice(),
		}))
	}
	return err
}

func (s segment) remove() error {
	return errors.Join(removeLink(s.veth()), removeLink(s.vxlan()), removeLink(s.bridge()))
}

// pruneSegments removes what is left of the VPCs whose routers went while no server ran.
func pruneSegments() error {
	links, err := netlink.LinkList()
	for _, link := range links {
		text, isBridge := strings.CutPrefix(link.Attrs().Name, bridgePrefix)
		number, _ := strconv.Atoi(text)
		s := segment(number)
		if isBridge && !slices.ContainsFunc(links, func(l netlink.Link) bool { return l.Attrs().Name == s.veth() }) {
			err = errors.Join(err, s.remove())
		}
	}
	return err
}

// Leave takes this host out of the VPC with this segment.
func (m *Mesh) Leave(number int) error { return inside(m.namespace, segment(number).remove) }
