package agent

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxEgressPause = time.Minute

// enforcement is what a VPC's router has been given.
type enforcement struct {
	// mu is held from reading the rows to loading the rules, so that older rules never replace newer ones.
	mu         sync.Mutex
	rules      string
	owned      *[]netip.Addr // its load balancers' addresses; nil while they are not known
	stopEgress func()        // nil while the VPC has no way out
}

func newVPCs(config Config, m *mesh) *vpcs {
	v := &vpcs{config: config, mesh: m, live: map[string]*vpc{}}
	v.controller = reconcile.New(reconcile.Config{
		Name: "networks", DB: config.DB, Log: config.Log, Keys: v.names, Topics: []store.Topic{fleet.NetworkWanted},
		Reconcile: v.reconcile,
	})
	return v
}

func (v *vpcs) names(tx *store.Tx) (names []string, _ error) {
	if v.config.hasPeers() {
		all, err := fleet.Networks(tx)
		if err != nil {
			return nil, err
		}
		for _, n := range all {
			names = append(names, n.ID)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for name := range v.live {
		names = append(names, name)
	}
	return names, nil
}

// enforce makes a VPC's router match its rows, if the VPC is on this host. Without rows it forwards nothing.
func (v *vpcs) enforce(ctx context.Context, name string) error {
	v.mu.Lock()
	live, ok := v.live[name]
	v.mu.Unlock()
	if !ok {
		return nil
	}
	live.mu.Lock()
	defer live.mu.Unlock()
	n, err := store.Load(ctx, v.config.DB, func(tx *store.Tx) (topology.Network, error) { return fleet.GetNetwork(tx, name) })
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if live.ctx.Err() != nil {
		return nil // the VPC has gone meanwhile
	}
	if rules := ruleset.Compile(n); rules != live.rules {
		live.rules = "" // an interrupted nft may or may not have loaded them
		if err := live.router.Filter(ctx, rules); err != nil {
			return err
		}
		live.rules = rules
	}
	if err := v.ownBalancerAddresses(ctx, live, name); err != nil {
		return err
	}
	switch wanted := n.InternetGateway != "" && !v.config.Offline; {
	case wanted && live.stopEgress == nil:
		live.stopEgress = v.startEgress(live, name, n.CIDR)
	case !wanted && live.stopEgress != nil:
		live.stopEgress()
		live.stopEgress = nil
	}
	return v.extend(ctx, live, name)
}

// startEgress keeps a way out until the VPC goes. The function that it returns ends that sooner, and waits.
func (v *vpcs) startEgress(live *vpc, name string, cidr netip.Prefix) (stop func()) {
	ctx, cancel := context.WithCancel(live.ctx)
	done := make(chan struct{})
	v.serving.Go(func() {
		defer close(done)
		for pause := time.Second; ctx.Err() == nil; pause = min(2*pause, maxEgressPause) {
			if err := live.router.Egress(ctx, cidr); ctx.Err() == nil {
				v.config.Log.Warn("a VPC has no way out", "vpc", name, "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	})
	return func() {
		cancel()
		<-done
	}
}
