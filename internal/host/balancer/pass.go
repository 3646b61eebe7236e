package balancer

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	connectTimeout = 2 * time.Second
	maxAttempts    = 3
)

// pass serves a connection that came to a listener's socket. One that AWS would drop is reset.
func (b *Balancer) pass(client *net.TCPConn, at netip.AddrPort) {
	defer client.Close() //nolint:errcheck // there is nobody to tell
	if server, t := b.connect(addressOf(client.RemoteAddr()), at); server != nil {
		relay(t.ctx, client, server, b.view.Load().Idle)
	} else {
		_ = client.SetLinger(0)
	}
}

func (b *Balancer) connect(client, at netip.AddrPort) (*net.TCPConn, *target) {
	v := b.view.Load()
	listener, pool, ok := v.route(at.Port())
	if !ok {
		return nil, nil
	}
	attempts := 0
	for _, t := range b.candidates(v, pool, at.Addr()) {
		// On AWS, DNS would have sent an outside client to a node that has a target.
		node := at
		if at.Addr().IsLoopback() {
			node = netip.AddrPortFrom(v.nodeIn(t.Zone), at.Port())
		}
		seenAs, verdict := v.VPC.ReachBalancer(client.Addr(), node, v.Public)
		if !verdict.Allowed() {
			continue
		}
		h := hop{node: node.Addr(), machine: t.Machine, port: cmp.Or(listener.TargetPort, t.Port)}
		if pool.KeepsClient {
			h.client = seenAs
		}
		ctx, cancel := context.WithTimeout(t.ctx, connectTimeout)
		server, err := b.dial(ctx, v, h)
		cancel()
		if err == nil {
			if err = sendHeader(server, listener.Header, netip.AddrPortFrom(seenAs, client.Port()), node); err == nil {
				return server, t
			}
			_ = server.Close()
		}
		if attempts++; attempts == maxAttempts {
			break
		}
	}
	return nil, nil
}

func (v *View) route(port uint16) (fleet.Listener, fleet.Pool, bool) {
	for _, l := range v.Listeners {
		if i := slices.IndexFunc(v.Pools, func(p fleet.Pool) bool { return p.ID == l.Pool }); l.Port == port && i >= 0 {
			return l, v.Pools[i], true
		}
	}
	return fleet.Listener{}, fleet.Pool{}, false
}

// candidates lists the targets that a connection to an address may go to, each first in its turn.
func (b *Balancer) candidates(v *View, pool fleet.Pool, at netip.Addr) []*target {
	var all, healthy, near []*target
	b.mu.Lock()
	for _, key := range pool.Targets {
		t := b.targets[targetKey{pool.ID, key}]
		if t == nil {
			continue
		}
		if all = append(all, t); t.health.state != fleet.Healthy {
			continue
		}
		if healthy = append(healthy, t); !v.CrossZone && v.nodeIn(t.Zone) == at {
			near = append(near, t)
		}
	}
	b.mu.Unlock()
	chosen := healthy
	if len(near) > 0 {
		chosen = near
	} else if len(healthy) == 0 && pool.FailsOpen {
		chosen = all
	}
	if len(chosen) == 0 {
		return nil
	}
	first := b.turn.Add(1) % uint64(len(chosen))
	return slices.Concat(chosen[first:], chosen[:first])
}

// hop is a connection from a node to a target.
type hop struct {
	node    netip.Addr
	client  netip.Addr // valid if the target's groups judge it in the node's place
	machine string
	port    uint16
}

// dial judges the hop first, since the router's own packets pass no filter.
func (b *Balancer) dial(ctx context.Context, v *View, h hop) (*net.TCPConn, error) {
	m, ok := v.Machines[h.machine]
	if !ok {
		return nil, fmt.Errorf("%s is not running", h.machine)
	}
	to := netip.AddrPortFrom(m.Address, h.port)
	if err := v.VPC.ReachTarget(h.node, h.client, to).Err(); err != nil {
		return nil, err
	}
	if m.Remote {
		h.node = netip.Addr{}
	}
	conn, err := b.router.DialFrom(ctx, h.node, to)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}
