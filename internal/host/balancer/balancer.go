// Package balancer is the data path of a load balancer on one host: it listens, checks its
// targets, and passes each connection to a healthy one if the VPC's rules would let it through.
package balancer

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
)

// Router opens sockets in the balancer's VPC. Package network documents the methods.
type Router interface {
	ListenAt(addr netip.AddrPort) (net.Listener, error)
	DialFrom(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error)
}

// View is all that a balancer knows. It must not change once it has been given to Follow.
type View struct {
	fleet.Balancer
	VPC      topology.Network
	Machines map[string]Machine // those of the VPC that should run, by id
	// Claimed says who has a better right to a port of 127.0.0.1, where every public balancer's name leads.
	Claimed map[uint16]string
}

// Machine is where a target is.
type Machine struct {
	Address netip.Addr
	// Remote is true on another host, whose own router would keep the replies to a node's address.
	Remote bool
}

// Balancer runs one load balancer. Follow, Report and Close are for one goroutine at a time.
type Balancer struct {
	router  Router
	changed func()
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	view      atomic.Pointer[View]
	turn      atomic.Uint64
	sockets   map[socket]net.Listener
	entrances []fleet.Entrance

	mu      sync.Mutex
	targets map[targetKey]*target
}

type targetKey struct {
	pool string
	fleet.Target
}

// New makes a balancer that does nothing until Follow. It calls changed when a target's state has changed.
func New(ctx context.Context, router Router, changed func()) *Balancer {
	b := &Balancer{router: router, changed: changed, sockets: map[socket]net.Listener{}, targets: map[targetKey]*target{}}
	b.ctx, b.cancel = context.WithCancel(ctx)
	return b
}

// Follow takes over a view. It reports whether a port of the host was taken, and is worth trying again.
// An error means that the balancer cannot listen in its VPC.
func (b *Balancer) Follow(v View) (retry bool, err error) {
	b.view.Store(&v)
	b.followTargets(&v)
	return b.followListeners(&v)
}

func (b *Balancer) followTargets(v *View) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wanted := map[targetKey]bool{}
	for _, pool := range v.Pools {
		for _, t := range pool.Targets {
			key := targetKey{pool.ID, t}
			wanted[key] = true
			if b.targets[key] == nil {
				b.targets[key] = newTarget(b.ctx, key)
			}
			b.targets[key].follow(b, pool)
		}
	}
	for key, t := range b.targets {
		if !wanted[key] {
			t.retire()
			delete(b.targets, key)
		}
	}
}

// Report says where the balancer listens on the host, and how its targets are. It leaves the names to the caller.
func (b *Balancer) Report() fleet.BalancerReport {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := fleet.BalancerReport{Entrances: b.entrances}
	for key, t := range b.targets {
		r.Targets = append(r.Targets, fleet.TargetHealth{Pool: key.pool, Target: key.Target, State: t.health.state, Cause: t.health.cause})
	}
	slices.SortFunc(r.Targets, func(a, b fleet.TargetHealth) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Port, b.Port))
	})
	return r
}

// Close returns once the ports are free and every connection has ended.
func (b *Balancer) Close() {
	b.cancel()
	for _, l := range b.sockets {
		_ = l.Close()
	}
	b.running.Wait()
}

// target is a pool's target. Its fields are under the balancer's lock.
type target struct {
	targetKey
	ctx       context.Context // its connections end with it
	hangUp    context.CancelFunc
	drain     time.Duration
	check     fleet.HealthCheck
	stopCheck context.CancelFunc
	health    health
}

func newTarget(ctx context.Context, key targetKey) *target {
	t := &target{targetKey: key, stopCheck: func() {}, health: health{state: fleet.Unchecked}}
	t.ctx, t.hangUp = context.WithCancel(ctx)
	return t
}

func (t *target) follow(b *Balancer, pool fleet.Pool) {
	if t.drain = pool.Drain; t.check == pool.Check {
		return
	}
	t.stopCheck()
	var ctx context.Context
	ctx, t.stopCheck = context.WithCancel(t.ctx)
	t.check = pool.Check
	b.running.Go(func() { b.watch(ctx, t, pool.Check) })
}

func (t *target) retire() {
	t.stopCheck()
	if t.drain >= 0 {
		time.AfterFunc(t.drain, t.hangUp)
	}
}

// nodeIn returns the address of the balancer's node in a zone.
func (v *View) nodeIn(zone string) netip.Addr {
	for _, n := range v.Nodes {
		if n.Zone == zone {
			return n.Address
		}
	}
	return netip.Addr{}
}
