// Package network makes each VPC a network namespace that routes between its machines.
// It never changes the namespace that the server runs in.
package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// Router is a handle on one VPC's namespace. That has no name and no mount: it lives for as long
// as a process holds it open, which each of its machines does. A Router is safe for concurrent use.
type Router struct {
	namespace *os.File
}

// New makes an empty VPC whose router has the address fleet.Gateway.
func New() (*Router, error) {
	namespace, err := newNamespace()
	if err != nil {
		return nil, fmt.Errorf("making a network namespace: %w", err)
	}
	err = inside(namespace, func() error {
		// With only /32 routes, strict reverse-path filtering lets a link send from its own addresses alone.
		if err := configure(true, true); err != nil {
			return err
		}
		return netlink.AddrAdd(loopback(), &netlink.Addr{IPNet: single(fleet.Gateway)})
	})
	if err != nil {
		_ = namespace.Close()
		return nil, fmt.Errorf("setting up a VPC's router: %w", err)
	}
	return &Router{namespace}, nil
}

// Adopt returns a handle of its own on a VPC that New made, in this process or an earlier one.
func Adopt(namespace *os.File) (*Router, error) {
	r := &Router{}
	err := withFD(namespace, func(fd int) error {
		own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("holding a VPC's namespace: %w", err)
		}
		r.namespace = os.NewFile(uintptr(own), namespace.Name())
		return nil
	})
	return r, err
}

// Namespace is what a machine holds open to keep the VPC alive. It is valid until Close.
func (r *Router) Namespace() *os.File { return r.namespace }

// Is reports whether namespace is this VPC's.
func (r *Router) Is(namespace *os.File) bool {
	ours, err := r.namespace.Stat()
	if err != nil {
		return false
	}
	theirs, err := namespace.Stat()
	return err == nil && os.SameFile(ours, theirs)
}

// Close lets go of the VPC, which goes when its last machine and socket do.
func (r *Router) Close() { _ = r.namespace.Close() }

// Dial opens a "tcp" or "udp" connection from fleet.Gateway to an address in the VPC.
func (r *Router) Dial(ctx context.Context, protocol string, addr netip.AddrPort) (conn net.Conn, err error) {
	err = inside(r.namespace, func() error {
		// Given one literal address, the dialer opens its socket on the calling thread.
		conn, err = new(net.Dialer).DialContext(ctx, protocol+"4", addr.String())
		return err
	})
	return conn, err
}

// Listen accepts TCP connections on a port of fleet.Gateway.
func (r *Router) Listen(port uint16) (l net.Listener, err error) {
	err = inside(r.namespace, func() error {
		l, err = net.Listen("tcp4", netip.AddrPortFrom(fleet.Gateway, port).String())
		return err
	})
	return l, err
}

// ListenPacket receives UDP datagrams on a port of fleet.Gateway.
func (r *Router) ListenPacket(port uint16) (conn net.PacketConn, err error) {
	err = inside(r.namespace, func() error {
		conn, err = net.ListenPacket("udp4", netip.AddrPortFrom(fleet.Gateway, port).String())
		return err
	})
	return conn, err
}

func single(addr netip.Addr) *net.IPNet {
	return &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(32, 32)}
}
