package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/reconcile"
)

// errOtherRouter reports a machine that hangs off another namespace than the rest of its VPC.
var errOtherRouter = errors.New("the machine is cut off from the rest of its VPC")

// vpcs keeps each VPC's router and listeners for as long as a machine has joined it.
type vpcs struct {
	config     Config
	mesh       *mesh
	controller *reconcile.Controller
	serving    sync.WaitGroup

	mu   sync.Mutex
	live map[string]*vpc
}

type vpc struct {
	router    *network.Router
	listeners Listeners
	ctx       context.Context // ends with the VPC
	cancel    context.CancelFunc
	machines  map[string]bool // and bastions
	segment   atomic.Int64    // 0 unless it has joined the mesh
	enforcement
}

// join adds a machine to a VPC and returns the router. A running machine brings the namespace
// that it holds; for one about to boot that is nil. ctx bounds the serving of a VPC that is new.
func (v *vpcs) join(ctx context.Context, name, machineID string, held *os.File) (*network.Router, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	live, ok := v.live[name]
	if !ok {
		var err error
		if live, err = v.open(ctx, name, held); err != nil {
			return nil, fmt.Errorf("opening %s: %w", name, err)
		}
		v.live[name] = live
		v.controller.Wake(name)
	}
	if held != nil && !live.router.Is(held) {
		return nil, errOtherRouter
	}
	live.machines[machineID] = true
	return live.router, nil
}

func (v *vpcs) open(ctx context.Context, name string, held *os.File) (live *vpc, err error) {
	live = &vpc{machines: map[string]bool{}}
	if held != nil {
		live.router, err = network.Adopt(held)
	} else {
		live.router, err = network.New()
	}
	if err != nil {
		return nil, err
	}
	live.ctx, live.cancel = context.WithCancel(ctx)
	if err := live.listen(); err != nil {
		live.close()
		return nil, err
	}
	v.serving.Go(func() { v.config.ServeNetwork(live.ctx, name, live.listeners) })
	return live, nil
}

func (live *vpc) listen() error {
	// An earlier server may have let the address lapse.
	if err := live.router.HoldGateway(0); err != nil {
		return err
	}
	var errs [3]error
	live.listeners.HTTPS, errs[0] = live.router.Listen(443)
	live.listeners.DNSTCP, errs[1] = live.router.Listen(53)
	live.listeners.DNSUDP, errs[2] = live.router.ListenPacket(53)
	return errors.Join(errs[:]...)
}

func (live *vpc) close() {
	live.cancel()
	for _, socket := range []io.Closer{live.listeners.HTTPS, live.listeners.DNSTCP, live.listeners.DNSUDP} {
		if socket != nil {
			_ = socket.Close()
		}
	}
	live.router.Close()
}

// leave takes a machine out of its VPC, if it is in it, and lets the VPC go with its last machine.
func (v *vpcs) leave(name, machineID string) error {
	// The machine's membership keeps the router open while its link is removed, which is too slow
	// to do under the lock.
	v.mu.Lock()
	live, ok := v.live[name]
	ok = ok && live.machines[machineID]
	v.mu.Unlock()
	if !ok {
		return nil
	}
	if err := live.router.Disconnect(machineID); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if delete(live.machines, machineID); len(live.machines) == 0 {
		delete(v.live, name)
		live.close()
		v.retract(live)
	}
	return nil
}

func (v *vpcs) router(name string) (*network.Router, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	live, ok := v.live[name]
	if !ok {
		return nil, false
	}
	return live.router, true
}

// close lets go of every VPC. Their machines keep them alive.
func (v *vpcs) close() {
	v.mu.Lock()
	for _, live := range v.live {
		live.close()
	}
	clear(v.live)
	v.mu.Unlock()
	v.serving.Wait()
}
