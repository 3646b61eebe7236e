package network

import (
	"context"
	"crypto/ecdh"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// peerPort is where servers answer each other, inside the tunnel.
const peerPort = 80

// Mesh is a handle on the namespace in which the tunnel ends. It is safe for concurrent use.
// A packet from a host's mesh address has been authenticated by that host's key.
type Mesh struct {
	// Done is closed when the tunnel's process has ended, or after Close.
	Done <-chan struct{}

	dir       string
	number    int
	namespace *os.File
	lifeline  *control
	peering   sync.Mutex
}

// meshAddress exists only in the hosts' mesh namespaces, so it can clash with nothing.
func meshAddress(host int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(host)}) }

// OpenMesh finds the tunnel of a data directory, or starts it, and makes it this host's.
func OpenMesh(dir string, self fleet.Host, key *ecdh.PrivateKey) (*Mesh, error) {
	c, err := dialTunnel(dir)
	if errors.Is(err, ErrNoTunnel) {
		c, err = startTunnel(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the tunnel between hosts: %w", err)
	}
	done := make(chan struct{})
	m := &Mesh{Done: done, dir: dir, number: self.Number, lifeline: c}
	if m.namespace, err = os.Open(fmt.Sprintf("/proc/%d/fd/%d", c.pid, meshFD)); err == nil {
		err = errors.Join(c.SetDeadline(time.Time{}), m.identify(self.Advertised.Port(), key), inside(m.namespace, m.setUp))
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("setting up the tunnel between hosts: %w", err)
	}
	go func() {
		defer close(done)
		_, _ = io.Copy(io.Discard, c)
	}()
	return m, nil
}

// identify leaves a port that is already right alone, since setting it drops packets.
func (m *Mesh) identify(port uint16, key *ecdh.PrivateKey) error {
	current, err := ask(m.dir, "get=1\n")
	if err != nil {
		return err
	}
	settings := fmt.Sprintf("set=1\nprivate_key=%x\n", key.Bytes())
	if listen := fmt.Sprintf("listen_port=%d", port); !slices.Contains(current, listen) {
		settings += listen + "\n"
	}
	if _, err = ask(m.dir, settings); errors.Is(err, unix.EADDRINUSE) {
		return errors.Join(fmt.Errorf("UDP port %d is already in use; give another with --advertise ADDRESS:PORT", port), StopTunnel(m.dir))
	}
	return err
}

func (m *Mesh) setUp() error {
	link, err := netlink.LinkByName(tunnelLink)
	if err != nil {
		return err
	}
	if err := errors.Join(configure(false, true), ownAddress(link, meshAddress(m.number)), netlink.LinkSetUp(link)); err != nil {
		return err
	}
	return pruneSegments()
}

// ownAddress makes an address, in a /24, the link's only one.
func ownAddress(link netlink.Link, address netip.Addr) error {
	wanted := &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(24, 32)}}
	have, err := netlink.AddrList(link, netlink.FAMILY_V4)
	for _, old := range have {
		if !old.Equal(*wanted) {
			err = errors.Join(err, netlink.AddrDel(link, &old))
		}
	}
	return errors.Join(err, netlink.AddrReplace(link, wanted))
}

// SetPeers makes these hosts the only ones that the tunnel talks to. Sessions with those that stay go on.
func (m *Mesh) SetPeers(peers []fleet.Host) error {
	m.peering.Lock()
	defer m.peering.Unlock()
	current, err := ask(m.dir, "get=1\n")
	if err != nil {
		return err
	}
	settings := "set=1\n"
	for _, line := range current {
		key, isPeer := strings.CutPrefix(line, "public_key=")
		if isPeer && !slices.ContainsFunc(peers, func(h fleet.Host) bool { return h.Key == key }) {
			settings += line + "\nremove=true\n"
		}
	}
	for _, h := range peers {
		// The keepalive also makes a tunnel that has just started greet its peers, whose sessions it has lost.
		settings += fmt.Sprintf("public_key=%s\nendpoint=%s\npersistent_keepalive_interval=5\nallowed_ip=%s/32\n", h.Key, h.Advertised, meshAddress(h.Number))
	}
	_, err = ask(m.dir, settings)
	return err
}

// Listen accepts other servers' connections.
func (m *Mesh) Listen() (l net.Listener, err error) {
	err = inside(m.namespace, func() error {
		l, err = net.Listen("tcp4", netip.AddrPortFrom(meshAddress(m.number), peerPort).String())
		return err
	})
	return l, err
}

// Dial connects to the server of the host with this number.
func (m *Mesh) Dial(ctx context.Context, host int) (conn net.Conn, err error) {
	err = inside(m.namespace, func() error {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp4", netip.AddrPortFrom(meshAddress(host), peerPort).String())
		return err
	})
	return conn, err
}

// Close lets go of the tunnel, which keeps running.
func (m *Mesh) Close() { _, _ = m.lifeline.Close(), m.namespace.Close() }
