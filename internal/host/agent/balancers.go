package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/balancer"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// allBalancers is the controller's only key, since the balancers compete for the host's ports.
	allBalancers      = "all"
	balancerPortRetry = 5 * time.Second
)

// balancers runs every load balancer on this host.
type balancers struct {
	config     Config
	vpcs       *vpcs
	controller *reconcile.Controller
	running    map[string]*runningBalancer
}

type runningBalancer struct {
	*balancer.Balancer
	network  string
	reported fleet.BalancerReport
}

// runBalancers returns once ctx has ended and every balancer's sockets are closed.
func (a *Agent) runBalancers(ctx context.Context) {
	b := &balancers{config: a.config, vpcs: a.vpcs, running: map[string]*runningBalancer{}}
	b.controller = reconcile.New(reconcile.Config{
		Name: "balancers", DB: a.config.DB, Log: a.config.Log,
		Keys:          func(*store.Tx) ([]string, error) { return []string{allBalancers}, nil },
		Reconcile:     func(context.Context, string) (time.Duration, error) { return b.reconcile(ctx) },
		Subscriptions: []reconcile.Subscription{{Topic: fleet.NetworkWanted}, {Topic: fleet.ForwardWanted}},
	})
	b.controller.Run(ctx)
	for _, r := range b.running {
		r.Close()
	}
}

func (b *balancers) reconcile(ctx context.Context) (again time.Duration, _ error) {
	views, err := store.Load(ctx, b.config.DB, b.read)
	if err != nil {
		return 0, err
	}
	for id, r := range b.running {
		if !slices.ContainsFunc(views, func(v balancer.View) bool { return v.ID == id }) {
			r.Close()
			delete(b.running, id)
			err = errors.Join(err, b.vpcs.leave(r.network, id))
		}
	}
	for _, v := range views {
		retry, failure := b.follow(ctx, v)
		if err = errors.Join(err, failure); retry {
			again = balancerPortRetry
		}
	}
	return again, err
}

// read gives each port of 127.0.0.1 to a cluster's endpoint or else to the oldest balancer that wants it, so that a restart changes no owner.
func (b *balancers) read(tx *store.Tx) (views []balancer.View, _ error) {
	rows, err := fleet.Balancers(tx)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	forwards, err := fleet.Forwards(tx)
	if err != nil {
		return nil, err
	}
	claimed := map[uint16]string{}
	for _, f := range forwards {
		claimed[f.Port] = "a cluster's endpoint"
	}
	networks := map[string]balancer.View{}
	for _, row := range rows {
		v, known := networks[row.Network]
		if !known {
			if v, err = b.readNetwork(tx, row.Network); err != nil {
				return nil, err
			}
			networks[row.Network] = v
		}
		v.Balancer, v.Claimed = row, maps.Clone(claimed)
		views = append(views, v)
		for _, l := range row.Listeners {
			if row.Public && claimed[l.Port] == "" {
				claimed[l.Port] = "the load balancer " + row.Name
			}
		}
	}
	return views, nil
}

func (b *balancers) readNetwork(tx *store.Tx, name string) (v balancer.View, err error) {
	if v.VPC, err = fleet.GetNetwork(tx, name); err != nil {
		return v, err
	}
	machines, err := fleet.MachinesIn(tx, name)
	v.Machines = map[string]balancer.Machine{}
	for _, m := range machines {
		if m.Desired == fleet.Run {
			v.Machines[m.ID] = balancer.Machine{Address: m.Address, Remote: m.Host != b.config.Host.Name}
		}
	}
	return v, err
}

func (b *balancers) follow(ctx context.Context, v balancer.View) (retry bool, err error) {
	r := b.running[v.ID]
	if r == nil {
		router, err := b.vpcs.join(ctx, v.Network, v.ID, nil)
		if err != nil {
			return false, err
		}
		r = &runningBalancer{Balancer: balancer.New(ctx, router, func() { b.controller.Wake(allBalancers) }), network: v.Network}
		b.running[v.ID] = r
	}
	if err := b.vpcs.enforce(ctx, v.Network); err != nil { // the router must own the nodes' addresses
		return false, err
	}
	retry, err = r.Follow(v)
	report := r.Report()
	if report.Balancer, report.Host = v.ID, b.config.Host.Name; reflect.DeepEqual(report, r.reported) {
		return retry, err
	}
	if failure := b.config.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportBalancer(tx, report) }); failure != nil {
		return retry, failure
	}
	r.reported = report
	return retry, err
}

// ownBalancerAddresses makes a router take its balancers' packets. The caller holds live.mu.
func (v *vpcs) ownBalancerAddresses(ctx context.Context, live *vpc, name string) error {
	addresses, err := store.Load(ctx, v.config.DB, func(tx *store.Tx) ([]netip.Addr, error) { return fleet.BalancerAddresses(tx, name) })
	if err != nil || live.owned != nil && slices.Equal(addresses, *live.owned) {
		return err
	}
	live.owned = nil
	if err := live.router.Own(addresses); err != nil {
		return fmt.Errorf("giving a router its load balancers' addresses: %w", err)
	}
	live.owned = &addresses
	return nil
}
