package imds

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/net/ipv4"
)

const (
	linkName = "imds0"
	// farIndex differs from any index on the node: when the two ends of a veth have the same,
	// the kernel takes up to a second to notice the carrier.
	farIndex = 1 << 25
)

// listenNextDoor listens in a network namespace of its own, one link away from the node, as the
// service is on EC2. The node then routes its pods' packets, so a hop limit is a real TTL, and
// the node's own port 80 stays free. The namespace lives as long as the listener.
func listenNextDoor(node netip.Addr) (listener net.Listener, err error) {
	// The namespace of an earlier run goes in the kernel's own time, and its link with it.
	if stale, err := netlink.LinkByName(linkName); err == nil {
		_ = netlink.LinkDel(stale) // if it stays, making the new one says so
	}
	home, err := netns.Get()
	if err != nil {
		return nil, err
	}
	defer home.Close() //nolint:errcheck // only a handle
	if listener, err = listenInNewNamespace(home, node); err != nil {
		return nil, err
	}
	near, err := netlink.LinkByName(linkName)
	if err == nil {
		err = netlink.LinkSetUp(near)
	}
	if err == nil {
		err = netlink.RouteReplace(&netlink.Route{LinkIndex: near.Attrs().Index, Dst: single(address.Addr()), Src: node.AsSlice(), Scope: netlink.SCOPE_LINK})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("routing to %s: %w", linkName, err), listener.Close())
	}
	return listener, nil
}

func listenInNewNamespace(home netns.NsHandle, node netip.Addr) (listener net.Listener, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // a thread that cannot come home stays locked, and ends with the goroutine
		var own netns.NsHandle
		if own, err = netns.New(); err != nil {
			return
		}
		defer own.Close() //nolint:errcheck // only a handle
		if err = addFarEnd(home, node); err == nil {
			listener, err = net.Listen("tcp4", address.String())
		}
		if netns.Set(home) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return listener, err
}

func addFarEnd(home netns.NsHandle, node netip.Addr) error {
	far := netlink.NewVeth(netlink.NewLinkAttrs())
	far.Name, far.Index, far.PeerName, far.PeerNamespace = "eth0", farIndex, linkName, netlink.NsFd(home)
	if err := netlink.LinkAdd(far); err != nil {
		return fmt.Errorf("making a veth pair: %w", err)
	}
	return errors.Join(
		netlink.AddrAdd(far, &netlink.Addr{IPNet: single(address.Addr())}),
		netlink.LinkSetUp(far),
		netlink.RouteAdd(&netlink.Route{LinkIndex: farIndex, Dst: single(node), Scope: netlink.SCOPE_LINK}),
		netlink.RouteAdd(&netlink.Route{LinkIndex: farIndex, Gw: node.AsSlice()}),
	)
}

func single(a netip.Addr) *net.IPNet { return &net.IPNet{IP: a.AsSlice(), Mask: net.CIDRMask(32, 32)} }

// connKey finds a request's net.Conn in its context.
type connKey struct{}

// limitHops sets the TTL of all that is sent from now on over a request's connection.
func limitHops(r *http.Request, hops int) error {
	return ipv4.NewConn(r.Context().Value(connKey{}).(net.Conn)).SetTTL(hops)
}
