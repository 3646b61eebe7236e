package agent_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { machinetest.Main(m) }

var (
	must       = check.OK
	eventually = machinetest.Eventually
)

// rig is a database and a data directory, with an agent that can be stopped and started.
type rig struct {
	*agent.Agent
	t    *testing.T
	db   *store.DB
	dir  string
	stop func()

	// gate decides how the install of a component named "slow" ends.
	gate chan error

	mu     sync.Mutex
	served map[string][]context.Context
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, db: storetest.Open(t, fleet.Schema, reconcile.Schema), dir: t.TempDir(), gate: make(chan error), served: map[string][]context.Context{}}
	t.Cleanup(func() {
		r.stop()
		must(t, agent.Purge(r.dir))
	})
	r.start()
	return r
}

func (r *rig) start() {
	r.Agent = agent.New(agent.Config{
		DB: r.db, Dir: r.dir, InstallationID: "installation", Components: r, ServerCA: []byte("the CA"),
		ListenHost: "127.0.0.1", ServeNetwork: r.serve, Log: slog.New(slog.NewTextHandler(r.t.Output(), nil)),
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
}

func (r *rig) Base(ctx context.Context) (string, error) { return machinetest.Base(ctx) }

func (r *rig) Ensure(ctx context.Context, c pinned.Component) (string, error) {
	if c.Name == "slow" {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case err := <-r.gate:
			if err != nil {
				return "", err
			}
		}
	}
	return machinetest.Layer(r.t, "/opt/"+c.Name, c.Version), nil
}

// serve answers on the gateway's port 443 with the name of the VPC.
func (r *rig) serve(ctx context.Context, network string, l agent.Listeners) {
	r.mu.Lock()
	r.served[network] = append(r.served[network], ctx)
	r.mu.Unlock()
	_ = http.Serve(l.HTTPS, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = fmt.Fprint(w, network)
	}))
}

// serving lists, for each call of ServeNetwork, whether its context is still live.
func (r *rig) serving(network string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var live []bool
	for _, ctx := range r.served[network] {
		live = append(live, ctx.Err() == nil)
	}
	return fmt.Sprint(live)
}

func spec(components ...pinned.Component) fleet.Spec {
	return fleet.Spec{Hostname: "node", Components: components, Programs: []fleet.Program{machinetest.Server("web", 80)}}
}

func (r *rig) write(fn func(*store.Tx) error) {
	r.t.Helper()
	storetest.Write(r.t, r.db, fn)
}

func (r *rig) create(network, address string, spec fleet.Spec) fleet.Machine {
	m := fleet.Machine{ID: "i-" + rand.Text(), Kind: fleet.Worker, Owner: "cluster", Network: network, Address: netip.MustParseAddr(address)}
	r.write(func(tx *store.Tx) error { return errors.Join(admit(tx, m), fleet.CreateMachine(tx, m, spec)) })
	return m
}

// admit adds a machine's interface to a network in which all may talk to each other.
func admit(tx *store.Tx, m fleet.Machine) error {
	n, err := fleet.GetNetwork(tx, m.Network)
	if errors.Is(err, store.ErrNotFound) {
		n.VPC = topology.VPC{ID: m.Network, CIDR: netip.MustParsePrefix("10.0.0.0/16")}
		for _, id := range []string{"in", "out"} {
			n.Rules = append(n.Rules, topology.Rule{
				Network: n.ID, ID: id, GroupID: "all", Egress: id == "out", PeerGroupID: "all", Ports: topology.Ports{Protocol: topology.AnyProtocol},
			})
		}
	} else if err != nil {
		return err
	}
	n.Interfaces = slices.DeleteFunc(n.Interfaces, func(i topology.Interface) bool { return i.Address == m.Address })
	n.Interfaces = append(n.Interfaces, topology.Interface{Network: n.ID, ID: m.ID, Address: m.Address, GroupIDs: []string{"all"}})
	return fleet.SetNetwork(tx, n)
}

func (r *rig) desire(m fleet.Machine, desire fleet.Desire) {
	r.write(func(tx *store.Tx) error { return fleet.SetDesire(tx, m.ID, desire) })
}

// await waits until the machine's latest generation is reported in a phase.
func (r *rig) await(m fleet.Machine, phase fleet.Phase) (status fleet.Status) {
	r.t.Helper()
	eventually(r.t, "the machine is "+string(phase), func() bool {
		row := storetest.Load(r.t, r.db, func(tx *store.Tx) (fleet.Machine, error) { return fleet.GetMachine(tx, m.ID) })
		status = storetest.Load(r.t, r.db, func(tx *store.Tx) (fleet.Status, error) { return fleet.GetStatus(tx, m.ID) })
		return status.Generation == row.Generation && status.Phase == phase
	})
	return status
}

func (r *rig) awaitGone(m fleet.Machine) {
	r.t.Helper()
	eventually(r.t, "the machine's row is gone", func() bool {
		return errors.Is(r.db.Read(r.t.Context(), func(tx *store.Tx) error {
			_, err := fleet.GetMachine(tx, m.ID)
			return err
		}), store.ErrNotFound)
	})
}

// ask waits until the machine answers.
func (r *rig) ask(m fleet.Machine, question, argument string) (text string) {
	r.t.Helper()
	eventually(r.t, "the machine answers "+question+" "+argument, func() bool {
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		conn, err := r.Dial(ctx, m.Network, netip.AddrPortFrom(m.Address, 80))
		if err == nil {
			text, err = machinetest.Ask(conn, question, argument)
		}
		return err == nil
	})
	return text
}

// holder returns the id of the machine that a credential stands for, or "".
func (r *rig) holder(credential string) (id string) {
	_ = r.db.Read(r.t.Context(), func(tx *store.Tx) error {
		m, err := fleet.Authenticate(tx, credential)
		id = m.ID
		return err
	})
	return id
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
