package executor

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

type dialer func(context.Context) (net.Conn, error)

// link is an open connection to a member.
type link struct {
	net.Conn
	clients   *Clients
	clusterID string
	member    netip.AddrPort
}

func (l *link) Close() error {
	l.clients.links.Delete(l)
	return l.Conn.Close()
}

// anyMember dials the best of a cluster's members.
func (c *Clients) anyMember(id string) dialer {
	return func(ctx context.Context) (net.Conn, error) {
		target, err := c.target(ctx, id)
		if err != nil {
			return nil, err
		}
		conn, member, err := target.Health.Dial(ctx, target.Members, func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
			return c.hosts.Dial(ctx, target.Network, addr)
		})
		if err != nil {
			return nil, err
		}
		l := &link{conn, c, id, member}
		c.links.Store(l, true)
		return l, nil
	}
}

// follow hangs up on a cluster's members that are down, so that the next call dials another.
func (c *Clients) follow(id string, target Target) {
	for key := range c.links.Range {
		if l := key.(*link); l.clusterID == id && target.Health.Abandoned(target.Members, l.member) {
			_ = l.Close()
		}
	}
}

// Member returns a client for ObserverEpoch that talks to one member only.
// The caller gives each request a deadline, and disconnects it.
func (c *Clients) Member(ctx context.Context, id string, member netip.AddrPort) (kube *client.Client, disconnect func(), err error) {
	target, err := c.target(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	return connect(target, ObserverEpoch, time.Time{}, simple(func(ctx context.Context) (net.Conn, error) {
		// The transport lets a dial outlive the request that asked for it.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return c.hosts.Dial(ctx, target.Network, member)
	}))
}
