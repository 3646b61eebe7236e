// Package agent makes this host's machines, networks and port forwards match the fleet's rows.
package agent

import (
	"context"
	"crypto/ecdh"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Components provides the layers of a machine's root. Both methods may take minutes, are safe
// for concurrent use, and return a directory that does not change afterwards.
type Components interface {
	// Ensure returns the layer that holds one component, installing it if need be.
	Ensure(ctx context.Context, c pinned.Component) (dir string, err error)
	// Base returns the lowest layer, which holds slipway.
	Base(ctx context.Context) (dir string, err error)
}

// driver runs machines. They outlive the process, and no method stops one because ctx ended.
// Package machine documents each method.
type driver interface {
	List() ([]string, error)
	Boot(ctx context.Context, id string, boot machine.Boot) (*machine.Instance, error)
	Attach(id string) (*machine.Instance, error)
	Apply(ctx context.Context, id string, spec fleet.Spec) error
	Plug(id string, labels machine.Labels, router *os.File, connect func(namespace *os.File) error) error
	Stop(ctx context.Context, id string) error
	Destroy(ctx context.Context, id string) error
	Kill(ctx context.Context, id string) error
	Pause(ctx context.Context, id string) error
	Resume(id string) error
	OpenFile(id, machinePath string) (*os.File, error)
	Plant(id, machinePath string, fill func(dir string) error) error
	Programs(id string) ([]fleet.ProgramStatus, error)
	Log(id, program string, limit int64) ([]byte, error)
	LogFrom(id, name string, from fleet.LogPosition, limit int64) (fleet.LogChunk, error)
}

// Config is what an agent needs. Every field is required but Offline, Refused and, on a host that is alone, the last three.
type Config struct {
	DB             *store.DB
	Dir            string // the data directory; the agent keeps to machines/ in it
	InstallationID string
	Components     Components
	ServerCA       []byte // what machines find at fleet.ServerCAPath
	ListenHost     string // where forwards listen
	Offline        bool   // no VPC gets a way out
	Log            *slog.Logger

	// Refused hears of callers that a forward has turned away, at most once a second for each.
	Refused func(ctx context.Context, f fleet.Forward, caller netip.Addr)

	// ServeNetwork is called on a goroutine of its own for each VPC that has a machine here, and
	// may block. When the VPC goes or Run ends, ctx is cancelled and the listeners are closed.
	ServeNetwork func(ctx context.Context, network string, l Listeners)

	Host   fleet.Host       // this host's row
	Key    *ecdh.PrivateKey // the private half of Host.Key
	Holder *reconcile.Holder
}

// Listeners are the server's sockets on fleet.Gateway in one VPC.
type Listeners struct {
	HTTPS  net.Listener   // TCP 443
	DNSTCP net.Listener   // TCP 53
	DNSUDP net.PacketConn // UDP 53
}

// Agent acts for one host.
type Agent struct {
	config   Config
	driver   driver
	vpcs     *vpcs
	machines *machines
	forwards *forwards
	mesh     *mesh
	calls    calls
	attached chan struct{}   // closed once the machines that were already running are known
	running  context.Context // Run's, once attached is closed
}

var _ fleet.Hosts = (*Agent)(nil)

// New makes an agent. Nothing happens until Run.
func New(config Config) *Agent {
	a := &Agent{
		config:   config,
		driver:   machine.NewDriver(config.Dir, config.InstallationID),
		mesh:     newMesh(config),
		attached: make(chan struct{}),
	}
	a.vpcs = newVPCs(config, a.mesh)
	a.mesh.changed = a.vpcs.controller.WakeAll
	a.offerCalls()
	a.machines = newMachines(config, a.driver, a.vpcs)
	a.forwards = newForwards(config, a.Dial)
	return a
}

// Run works until ctx ends, and then closes its sockets. The machines keep running.
func (a *Agent) Run(ctx context.Context) {
	// A VPC is found again through its machines, so all are attached before any other boots.
	a.machines.attachAll(ctx)
	a.running = ctx
	close(a.attached)

	var running sync.WaitGroup
	for _, controller := range []*reconcile.Controller{a.machines.controller, a.vpcs.controller, a.forwards.controller, newOrders(a).controller} {
		running.Go(func() { controller.Run(ctx) })
	}
	running.Go(func() { a.runBalancers(ctx) })
	if a.config.hasPeers() {
		w := &watcher{Agent: a}
		running.Go(func() { a.mesh.run(ctx) })
		running.Go(func() { a.mesh.controller.Run(ctx) })
		running.Go(func() { w.run(ctx) })
		running.Go(func() { a.vpcs.holdGateways(ctx, w.cutOff.Load) })
	}
	running.Wait()
	a.forwards.close()
	a.machines.close()
	a.vpcs.close()
}

func (a *Agent) awaitAttached(ctx context.Context) error {
	select {
	case <-a.attached:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Dial opens a TCP connection from the VPC's router to an address in the VPC.
func (a *Agent) Dial(ctx context.Context, network string, addr netip.AddrPort) (net.Conn, error) {
	if err := a.awaitAttached(ctx); err != nil {
		return nil, err
	}
	router, ok := a.vpcs.router(network)
	if !ok {
		return nil, fmt.Errorf("cannot reach %s: no machine of %s is running", addr, network)
	}
	return router.Dial(ctx, "tcp", addr)
}

// Programs reports on a machine's programs in the order of its spec.
func (a *Agent) Programs(ctx context.Context, machineID string) ([]fleet.ProgramStatus, error) {
	return a.calls.programs.Beside(ctx, machineID, machineID)
}

// Log returns at most the last limit bytes that a program wrote.
func (a *Agent) Log(ctx context.Context, machineID, program string, limit int64) ([]byte, error) {
	return a.calls.log.Beside(ctx, machineID, logRequest{Machine: machineID, Program: program, Limit: limit})
}

// LogFrom returns the lines that follow a position in a log.
func (a *Agent) LogFrom(ctx context.Context, machineID, name string, from fleet.LogPosition, limit int64) (fleet.LogChunk, error) {
	return a.calls.logFrom.Beside(ctx, machineID, logRequest{Machine: machineID, Program: name, From: from, Limit: limit})
}

// Kill ends a machine as a power cut would. It then boots again from its disk.
// Like Pause and Resume, it returns machine.ErrNotRunning if there is nothing to act on.
func (a *Agent) Kill(ctx context.Context, machineID string) error {
	_, err := a.calls.kill.Beside(ctx, machineID, machineID)
	return err
}

// Pause freezes every process of a machine until Resume or Kill.
func (a *Agent) Pause(ctx context.Context, machineID string) error {
	_, err := a.calls.pause.Beside(ctx, machineID, machineID)
	return err
}

// Resume lets a paused machine go on.
func (a *Agent) Resume(ctx context.Context, machineID string) error {
	_, err := a.calls.resume.Beside(ctx, machineID, machineID)
	return err
}
