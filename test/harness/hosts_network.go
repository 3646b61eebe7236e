package harness

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// port is a network namespace on a site's switch.
type port struct {
	t         T
	address   netip.Addr
	namespace *netns.NsHandle
	inside    *netlink.Handle
	cable     netlink.Link // the switch's end
	toSwitch  netlink.Link
}

// address is in the block that is set aside for testing networks.
func (s *Site) address(last byte) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, s.number, last})
}

func (s *Site) switchLink() *netlink.Bridge {
	attrs := netlink.NewLinkAttrs()
	attrs.Name = fmt.Sprint("site", s.number)
	// Left alone, it would follow the lowest address among its ports, and change with each partition.
	attrs.HardwareAddr = net.HardwareAddr{0x02, 0, 0, 0, s.number, 1}
	return &netlink.Bridge{LinkAttrs: attrs}
}

func onSite(address netip.Addr) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(24, 32)}}
}

func (s *Site) makeSwitch() {
	s.t.Helper()
	bridge := s.switchLink()
	Check(s.t, netlink.LinkAdd(bridge))
	s.t.Cleanup(func() { Check(s.t, netlink.LinkDel(bridge)) })
	Check(s.t, errors.Join(netlink.AddrAdd(bridge, onSite(s.address(1))), netlink.LinkSetUp(bridge)))
}

func (s *Site) plug(last byte) *port {
	s.t.Helper()
	p := &port{t: s.t, address: s.address(last), namespace: new(netns.NsHandle), toSwitch: s.switchLink()}
	err := visit(func() (err error) { *p.namespace, err = netns.New(); return err }, func() (err error) {
		p.inside, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		return err
	})
	Check(s.t, err)
	s.t.Cleanup(func() { p.inside.Close(); Check(s.t, p.namespace.Close()) })

	cable := netlink.NewVeth(netlink.NewLinkAttrs())
	cable.Name, cable.PeerName, cable.PeerNamespace = fmt.Sprintf("site%d-%d", s.number, last), "eth0", netlink.NsFd(*p.namespace)
	Check(s.t, netlink.LinkAdd(cable))
	p.cable = cable
	lo, err1 := p.inside.LinkByName("lo")
	eth, err2 := p.inside.LinkByName("eth0")
	Check(s.t, errors.Join(err1, err2))
	Check(s.t, errors.Join(p.inside.LinkSetUp(lo), p.inside.AddrAdd(eth, onSite(p.address)), p.inside.LinkSetUp(eth), netlink.LinkSetUp(cable)))
	p.connect()
	return p
}

func (p *port) connect() { Check(p.t, netlink.LinkSetMaster(p.cable, p.toSwitch)) }

// disconnect leaves the carrier on, so that packets vanish without an error.
func (p *port) disconnect() { Check(p.t, netlink.LinkSetNoMaster(p.cable)) }

// ignore drops, or again lets out, all that the namespace sends to an address.
func (p *port) ignore(address netip.Addr, ignored bool) {
	route := &netlink.Route{Type: unix.RTN_BLACKHOLE, Dst: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(32, 32)}}
	if ignored {
		Check(p.t, p.inside.RouteReplace(route))
	} else if err := p.inside.RouteDel(route); !errors.Is(err, unix.ESRCH) {
		Check(p.t, err)
	}
}

// visit runs fn on a thread that enter has moved to another network namespace.
func visit(enter, fn func() error) error {
	runtime.LockOSThread()
	home, err := netns.Get()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer home.Close() //nolint:errcheck // only a handle
	if err = enter(); err == nil {
		err = fn()
	}
	if stuck := netns.Set(home); stuck != nil {
		return errors.Join(err, stuck) // the thread stays locked, and ends with its goroutine
	}
	runtime.UnlockOSThread()
	return err
}

// launch starts the command in its network namespace, if it has one.
func (c *Cmd) launch() error {
	if c.namespace == nil {
		return c.Start()
	}
	return visit(func() error { return netns.Set(*c.namespace) }, c.Start)
}
