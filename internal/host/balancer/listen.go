package balancer

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const acceptRetry = 50 * time.Millisecond

// named is where clients take every name under .localhost to lead.
var named = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// socket is a listener's port at one of the balancer's addresses: a node's in the VPC, or one of the host's loopback.
type socket netip.AddrPort

func (b *Balancer) followListeners(v *View) (retry bool, err error) {
	wanted := map[socket]bool{}
	open := func(address netip.Addr, port uint16, listen func(netip.AddrPort) (net.Listener, error)) (net.Listener, error) {
		s := socket(netip.AddrPortFrom(address, port))
		wanted[s] = true
		if b.sockets[s] == nil {
			l, err := listen(netip.AddrPort(s))
			if err != nil {
				return nil, err
			}
			b.sockets[s] = l
			b.running.Go(func() { b.accept(l, netip.AddrPort(s)) })
		}
		return b.sockets[s], nil
	}
	b.entrances = nil
	for _, l := range v.Listeners {
		for _, node := range v.Nodes {
			_, failure := open(node.Address, l.Port, b.router.ListenAt)
			err = errors.Join(err, failure)
		}
		if !v.Public {
			continue
		}
		e := fleet.Entrance{Port: l.Port}
		if own, failure := open(v.Loopback, l.Port, listenNear); failure == nil {
			e.Address = addressOf(own.Addr())
		} else {
			err = errors.Join(err, failure)
		}
		if owner, claimed := v.Claimed[l.Port]; claimed {
			e.Problem = fmt.Sprintf("port %d of %s belongs to %s", l.Port, named, owner)
		} else if _, failure := open(named, l.Port, listenOnHost); failure != nil {
			e.Problem, retry = failure.Error(), true
		}
		b.entrances = append(b.entrances, e)
	}
	for s, l := range b.sockets {
		if !wanted[s] {
			_ = l.Close()
			delete(b.sockets, s)
		}
	}
	return retry, err
}

func listenOnHost(addr netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp4", addr.String())
}

// listenNear takes another port if a program has the wanted one on every address of the host.
// Its second choice is the same after a restart.
func listenNear(addr netip.AddrPort) (l net.Listener, err error) {
	for _, port := range []uint16{addr.Port(), 10000 + addr.Port()%2000, 0} {
		if l, err = listenOnHost(netip.AddrPortFrom(addr.Addr(), port)); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return l, err
}

func addressOf(addr net.Addr) netip.AddrPort {
	a := addr.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(a.Addr().Unmap(), a.Port())
}

func (b *Balancer) accept(l net.Listener, at netip.AddrPort) {
	for {
		client, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry) // out of descriptors, most likely
		default:
			b.running.Go(func() { b.pass(client.(*net.TCPConn), at) })
		}
	}
}
