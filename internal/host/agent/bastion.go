package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/store"
)

// BastionRequest asks for a network namespace inside a VPC in which the addresses that clients
// use on the host still lead to the server and to each cluster.
type BastionRequest struct {
	Network string
	Server  netip.AddrPort // where the server listens on the host
	Public  []netip.Addr   // the addresses of the name in clusters' endpoints

	// Ready is called once, with the path at which root can open the namespace.
	Ready func(path string) error
}

// Bastion keeps a bastion until ctx ends. The VPC need have no machine.
func (a *Agent) Bastion(ctx context.Context, r BastionRequest) (err error) {
	if err := a.awaitAttached(ctx); err != nil {
		return err
	}
	id := "bastion-" + rand.Text()
	router, err := a.vpcs.join(a.running, r.Network, id, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.vpcs.leave(r.Network, id)) }()
	if err := a.vpcs.enforce(ctx, r.Network); err != nil {
		return err
	}
	namespace, err := router.NewBastion(append([]netip.Addr{r.Server.Addr()}, r.Public...))
	if err != nil {
		return err
	}
	defer namespace.Close()
	b := &bastion{Agent: a, BastionRequest: r, namespace: namespace, proxies: map[string]*proxy{}}
	defer b.close()
	return b.serve(ctx)
}

type bastion struct {
	*Agent
	BastionRequest
	namespace *network.Bastion
	proxies   map[string]*proxy // by the forward's id
}

func (b *bastion) serve(ctx context.Context) error {
	listener, err := b.namespace.Listen(b.Server.Port())
	if err != nil {
		return err
	}
	dialHost := func(ctx context.Context, _ string, addr netip.AddrPort) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
	}
	defer startProxy(ctx, listener, fleet.Forward{Targets: []netip.AddrPort{b.Server}}, dialHost, nil).close()

	changed := make(chan struct{}, 1)
	for _, topic := range []store.Topic{fleet.ForwardWanted, fleet.OwnerReported} {
		defer b.config.DB.Subscribe(topic, func(string) {
			select {
			case changed <- struct{}{}:
			default:
			}
		})()
	}
	if err = b.followForwards(ctx); err == nil {
		err = b.Ready(b.namespace.Path())
	}
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			err = b.followForwards(ctx)
		}
	}
	return err
}

// followForwards serves the VPC's own clusters without limits, and others' as the host does.
func (b *bastion) followForwards(ctx context.Context) error {
	rows, err := store.Load(ctx, b.config.DB, fleet.Forwards)
	if err != nil {
		return err
	}
	wanted := map[string]fleet.Forward{}
	for _, row := range rows {
		row.PublicOff, row.PublicCIDRs = row.PublicOff && row.Network != b.Network, nil
		if row.Port != 0 {
			wanted[row.ID] = row
		}
	}
	for id, p := range b.proxies {
		if wanted[id].Port != p.port() {
			p.close()
			delete(b.proxies, id)
		}
	}
	for id, row := range wanted {
		if p := b.proxies[id]; p != nil {
			p.follow(row)
		} else if listener, err := b.namespace.Listen(row.Port); err != nil {
			b.config.Log.Warn("cannot forward in a bastion", "forward", id, "error", err) // the command has taken the port
		} else {
			b.proxies[id] = startProxy(ctx, listener, row, b.Dial, b.config.Refused)
		}
	}
	return nil
}

func (b *bastion) close() {
	for _, p := range b.proxies {
		p.close()
	}
}
