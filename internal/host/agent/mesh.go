package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const tunnelRetry = time.Second

// mesh is this host's tie to the others. On a host that advertises no address, it stays empty.
type mesh struct {
	config     Config
	controller *reconcile.Controller
	changed    func() // called when the tunnel or the peers have changed
	calls      *http.ServeMux
	client     *http.Client

	tunnel atomic.Pointer[network.Mesh]
	known  atomic.Pointer[[]fleet.Host] // the other hosts as last read, since they matter most while the database is away
}

func newMesh(config Config) *mesh {
	m := &mesh{config: config, calls: http.NewServeMux()}
	m.known.Store(new([]fleet.Host))
	m.client = &http.Client{Transport: &http.Transport{DialContext: m.dial, DisableKeepAlives: true}}
	m.controller = reconcile.New(reconcile.Config{
		Name: "peers", DB: config.DB, Log: config.Log, Reconcile: m.reconcile,
		Keys:          func(*store.Tx) ([]string, error) { return []string{"peers"}, nil },
		Subscriptions: []reconcile.Subscription{{Topic: fleet.HostChanged}},
	})
	return m
}

func (c Config) hasPeers() bool { return c.Host.Advertised.IsValid() }

// OpenTunnel makes sure, before Run, that the other hosts can be reached. On a host that advertises
// no address, it ends the tunnel of an earlier start.
func (a *Agent) OpenTunnel() error {
	if !a.config.hasPeers() {
		return network.StopTunnel(a.config.Dir)
	}
	return a.mesh.open()
}

func (m *mesh) open() error {
	tunnel, err := network.OpenMesh(m.config.Dir, m.config.Host, m.config.Key)
	if err == nil {
		m.tunnel.Store(tunnel)
		m.controller.WakeAll()
	}
	return err
}

// run answers other servers, and starts the tunnel again whenever it ends.
func (m *mesh) run(ctx context.Context) {
	for {
		err := m.serve(ctx, m.tunnel.Load())
		for ; err != nil && ctx.Err() == nil; err = m.open() {
			m.config.Log.Warn("the other hosts cannot be reached", "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(tunnelRetry):
			}
		}
		if ctx.Err() != nil {
			m.tunnel.Load().Close() // it may have been opened just now
			return
		}
	}
}

func (m *mesh) serve(ctx context.Context, tunnel *network.Mesh) error {
	defer tunnel.Close()
	listener, err := tunnel.Listen()
	if err != nil {
		return err
	}
	web := &http.Server{Handler: m.calls, BaseContext: func(net.Listener) context.Context { return ctx }, ReadHeaderTimeout: callTimeout}
	var serving sync.WaitGroup
	serving.Go(func() { _ = web.Serve(listener) }) // ends with Close
	select {
	case <-ctx.Done():
	case <-tunnel.Done:
	}
	_ = web.Close()
	serving.Wait()
	return errors.New("the tunnel's process has ended")
}

func (m *mesh) reconcile(ctx context.Context, _ string) (time.Duration, error) {
	all, err := store.Load(ctx, m.config.DB, fleet.AllHosts)
	if err != nil {
		return 0, err
	}
	all = slices.DeleteFunc(all, func(h fleet.Host) bool { return h.Name == m.config.Host.Name || !h.Advertised.IsValid() })
	m.known.Store(&all)
	defer m.changed()
	return 0, m.tunnel.Load().SetPeers(all)
}

// Peers lists the other hosts, as this one last read them. The caller must not change the list.
func (a *Agent) Peers() []fleet.Host { return a.mesh.peers() }

func (m *mesh) peers() []fleet.Host { return *m.known.Load() }

// standby is the live host whose server answers this host's machines while their own does not: the next by number.
func (m *mesh) standby() (fleet.Host, bool) {
	live := slices.DeleteFunc(slices.Clone(m.peers()), func(h fleet.Host) bool { return h.State != fleet.HostLive })
	if len(live) == 0 {
		return fleet.Host{}, false
	}
	return live[max(0, slices.IndexFunc(live, func(h fleet.Host) bool { return h.Number > m.config.Host.Number }))], true
}

// dial takes a host's number for its name.
func (m *mesh) dial(ctx context.Context, _, address string) (net.Conn, error) {
	var number int
	if _, err := fmt.Sscanf(address, "host-%d:", &number); err != nil {
		return nil, err
	}
	return m.tunnel.Load().Dial(ctx, number)
}
