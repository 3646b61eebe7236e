package agent

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// elsewhere joins a VPC for the machines that it has on other hosts, so that this server can reach them and stand in for theirs.
	elsewhere = "elsewhere"

	// gatewayLifetime is how long this host's machines wait for a dead or paused server before another answers them.
	gatewayLifetime = 4 * time.Second
	gatewayRenewal  = time.Second
)

// reconcile keeps a VPC open while it has machines on other hosts, and makes its router match its rows.
func (v *vpcs) reconcile(ctx context.Context, name string) (time.Duration, error) {
	if v.config.hasPeers() {
		all, err := store.Load(ctx, v.config.DB, func(tx *store.Tx) ([]fleet.Machine, error) { return fleet.MachinesIn(tx, name) })
		if err != nil {
			return 0, err
		}
		if slices.ContainsFunc(all, func(m fleet.Machine) bool { return m.Host != v.config.Host.Name }) {
			_, err = v.join(ctx, name, elsewhere, nil)
		} else {
			err = v.leave(name, elsewhere)
		}
		if err != nil {
			return 0, err
		}
	}
	return 0, v.enforce(ctx, name)
}

// extend routes to the VPC's machines on other hosts. The caller holds live.mu.
func (v *vpcs) extend(ctx context.Context, live *vpc, name string) error {
	if !v.config.hasPeers() {
		return nil
	}
	span, err := store.Load(ctx, v.config.DB, func(tx *store.Tx) (network.Span, error) { return readSpan(tx, name, v.config.Host.Name) })
	if errors.Is(err, store.ErrNotFound) {
		return nil // the VPC is gone, and its rules let nothing through
	} else if err != nil {
		return err
	}
	if standby, ok := v.mesh.standby(); ok {
		span.Routes[fleet.Gateway] = standby.Number
	}
	live.segment.Store(int64(span.Segment))
	return v.mesh.tunnel.Load().Extend(live.router, span)
}

func readSpan(tx *store.Tx, name, self string) (network.Span, error) {
	segment, err := fleet.Segment(tx, name)
	if err != nil {
		return network.Span{}, err
	}
	hosts, err1 := fleet.AllHosts(tx)
	machines, err2 := fleet.MachinesIn(tx, name)
	return planSpan(segment, self, hosts, machines), errors.Join(err1, err2)
}

// planSpan gives an address that two machines hold to the one that should run.
func planSpan(segment int, self string, hosts []fleet.Host, machines []fleet.Machine) network.Span {
	numbers := map[string]int{}
	for _, h := range hosts {
		if h.Name != self {
			numbers[h.Name] = h.Number
		}
	}
	holders := map[netip.Addr]string{}
	for _, m := range machines {
		for _, address := range m.Addresses() {
			if _, held := holders[address]; !held || m.Desired == fleet.Run {
				holders[address] = m.Host
			}
		}
	}
	span := network.Span{Segment: segment, Peers: slices.Sorted(maps.Values(numbers)), Routes: map[netip.Addr]int{}}
	for address, host := range holders {
		if number, remote := numbers[host]; remote {
			span.Routes[address] = number
		}
	}
	return span
}

// retract takes a VPC that has left this host out of the mesh. If that fails, the next start removes what is left.
func (v *vpcs) retract(live *vpc) {
	if segment := live.segment.Load(); segment != 0 {
		_ = v.mesh.tunnel.Load().Leave(int(segment))
	}
}

// holdGateways keeps each VPC's gateway address on this host for as long as this server runs and is of use.
func (v *vpcs) holdGateways(ctx context.Context, useless func() bool) {
	for ticker := time.Tick(gatewayRenewal); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
		if useless() {
			continue
		}
		var lifetime time.Duration
		if _, ok := v.mesh.standby(); ok {
			lifetime = gatewayLifetime
		}
		v.mu.Lock()
		all := slices.Collect(maps.Values(v.live))
		v.mu.Unlock()
		for _, live := range all {
			if err := live.router.HoldGateway(lifetime); err != nil && live.ctx.Err() == nil {
				v.config.Log.Warn("holding a VPC's gateway address", "error", err)
			}
		}
	}
}
