package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newRouter(t *testing.T) *Router {
	t.Helper()
	r, err := New()
	check.OK(t, err)
	t.Cleanup(r.Close)
	return r
}

// plug connects a bare namespace with a primary address and pod addresses, and returns a
// function that opens a UDP socket on port 9 of any address in it.
func plug(t *testing.T, r *Router, id, primary string, pods ...string) func(addr string) net.PacketConn {
	t.Helper()
	namespace, err := newNamespace()
	check.OK(t, err)
	t.Cleanup(func() { _ = namespace.Close() })
	m := fleet.Machine{ID: id, Kind: fleet.Worker, Address: netip.MustParseAddr(primary)}
	for _, pod := range pods {
		m.PodAddresses = append(m.PodAddresses, netip.MustParseAddr(pod))
	}
	check.OK(t, r.Connect(m, namespace))
	return func(addr string) (conn net.PacketConn) {
		check.OK(t, inside(namespace, func() (err error) {
			if err := netlink.AddrReplace(loopback(), &netlink.Addr{IPNet: single(netip.MustParseAddr(addr))}); err != nil {
				return err
			}
			conn, err = net.ListenPacket("udp4", addr+":9")
			return err
		}))
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
}

func send(t *testing.T, from, to net.PacketConn, text string) {
	t.Helper()
	_, err := from.WriteTo([]byte(text), to.LocalAddr())
	check.OK(t, err)
}

func wantNext(t *testing.T, conn net.PacketConn, want string) {
	t.Helper()
	check.OK(t, conn.SetReadDeadline(time.Now().Add(10*time.Second)))
	buf := make([]byte, 100)
	n, from, err := conn.ReadFrom(buf)
	check.OK(t, err)
	if got := fmt.Sprintf("%s from %s", buf[:n], from.(*net.UDPAddr).IP); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPodsMachinesAndTheGatewayReachEachOther(t *testing.T) {
	r := newRouter(t)
	a, b := plug(t, r, "a", "10.0.0.4", "10.0.0.5"), plug(t, r, "b", "10.0.1.4", "10.0.1.5")
	gateway, err := r.ListenPacket(53)
	check.OK(t, err)
	defer func() { check.OK(t, gateway.Close()) }()

	ends := []net.PacketConn{a("10.0.0.4"), a("10.0.0.5"), b("10.0.1.4"), b("10.0.1.5"), gateway}
	for _, from := range ends {
		for _, to := range ends {
			send(t, from, to, "hello")
			wantNext(t, to, fmt.Sprint("hello from ", from.LocalAddr().(*net.UDPAddr).IP))
		}
	}
	conn, err := r.Dial(t.Context(), "udp", netip.MustParseAddrPort("10.0.1.5:9"))
	check.OK(t, err)
	_, err = conn.Write([]byte("dialled"))
	check.OK(t, errors.Join(err, conn.Close()))
	wantNext(t, ends[3], "dialled from 169.254.1.1")
}

func TestMachineSendsOnlyFromItsOwnAddresses(t *testing.T) {
	r := newRouter(t)
	sender := plug(t, r, "sender", "10.0.0.4")
	plug(t, r, "other", "10.0.0.5", "10.0.0.6")
	own, receiver := sender("10.0.0.4"), plug(t, r, "receiver", "10.0.0.7")("10.0.0.7")
	send(t, own, receiver, "first")
	wantNext(t, receiver, "first from 10.0.0.4")

	for _, notOwn := range []string{"10.0.0.5", "10.0.0.6", "10.0.0.99"} {
		send(t, sender(notOwn), receiver, "misaddressed")
	}
	send(t, own, receiver, "last")
	wantNext(t, receiver, "last from 10.0.0.4")
}

func TestVPCsWithTheSameAddressesDoNotMeetAndLeaveTheHostAlone(t *testing.T) {
	var senders, receivers []net.PacketConn
	for range 2 {
		r := newRouter(t)
		senders = append(senders, plug(t, r, "a", "10.0.0.4")("10.0.0.4"))
		receivers = append(receivers, plug(t, r, "b", "10.0.0.5")("10.0.0.5"))
	}
	for i := range 2 {
		send(t, senders[i], receivers[i], fmt.Sprint(i))
	}
	wantNext(t, receivers[1], "1 from 10.0.0.4")
	wantNext(t, receivers[0], "0 from 10.0.0.4")

	links, err := netlink.LinkList()
	check.OK(t, err)
	for _, link := range links {
		if link.Type() == "veth" {
			t.Errorf("the host has the interface %s", link.Attrs().Name)
		}
	}
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	if check.OK(t, err); len(routes) > 0 {
		t.Errorf("the host has the routes %v", routes)
	}
}

func TestNewBootReplacesTheLinkAndDisconnectRemovesIt(t *testing.T) {
	r := newRouter(t)
	peer := plug(t, r, "peer", "10.0.0.5")("10.0.0.5")
	plug(t, r, "a", "10.0.0.4")
	second := plug(t, r, "a", "10.0.0.4")("10.0.0.4")
	send(t, peer, second, "hello")
	wantNext(t, second, "hello from 10.0.0.5")

	check.OK(t, errors.Join(r.Disconnect("a"), r.Disconnect("a")))
	if _, err := r.Dial(t.Context(), "tcp", netip.MustParseAddrPort("10.0.0.4:9")); !errors.Is(err, syscall.ENETUNREACH) {
		t.Errorf("dialling a disconnected machine: got %v, want no route", err)
	}
}

func TestUnusableAddressIsRefused(t *testing.T) {
	r := newRouter(t)
	for _, addr := range []netip.Addr{{}, fleet.Gateway, netip.MustParseAddr("2001:db8::1")} {
		if err := r.Connect(fleet.Machine{Address: addr}, nil); err == nil || !strings.Contains(err.Error(), "unicast IPv4") {
			t.Errorf("%v: got %v", addr, err)
		}
	}
}
