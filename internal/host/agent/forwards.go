package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const takenPortRetry = time.Second

// forwards keeps a proxy listening for each forward's row.
type forwards struct {
	config     Config
	dial       dialFunc
	controller *reconcile.Controller

	mu      sync.Mutex
	proxies map[string]*proxy
}

func newForwards(config Config, dial dialFunc) *forwards {
	f := &forwards{config: config, dial: dial, proxies: map[string]*proxy{}}
	f.controller = reconcile.New(reconcile.Config{
		Name: "forwards", DB: config.DB, Log: config.Log,
		Keys: forwardIDs, Reconcile: f.reconcile, Topics: []store.Topic{fleet.ForwardWanted},
	})
	return f
}

func forwardIDs(tx *store.Tx) ([]string, error) {
	rows, err := fleet.Forwards(tx)
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids, err
}

func (f *forwards) reconcile(ctx context.Context, id string) (time.Duration, error) {
	rows, err := store.Load(ctx, f.config.DB, fleet.Forwards)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(rows, func(row fleet.Forward) bool { return row.ID == id })
	if i < 0 {
		f.drop(id)
		return 0, nil
	}
	row := rows[i]
	port, err := f.serve(ctx, row, rows)
	if err != nil {
		return takenPortRetry, f.report(ctx, row, row.Port, f.signature()+storable(err))
	}
	if row.Port == port && !strings.HasPrefix(row.Problem, f.signature()) {
		return 0, nil // any problem is another host's
	}
	return 0, f.report(ctx, row, port, "")
}

// signature starts the problems that this host reports.
func (f *forwards) signature() string {
	if !f.config.hasPeers() {
		return ""
	}
	return fleet.ProblemOn(f.config.Host.Name)
}

// serve makes a proxy follow the row, and returns the port that it listens on.
func (f *forwards) serve(ctx context.Context, row fleet.Forward, all []fleet.Forward) (uint16, error) {
	f.mu.Lock()
	p := f.proxies[row.ID]
	f.mu.Unlock()
	if p != nil && (row.Port == 0 || row.Port == p.port()) {
		p.follow(row)
		return p.port(), nil
	}
	f.drop(row.ID)
	listener, err := f.listen(row.Port, all)
	if err != nil {
		return 0, err
	}
	p = startProxy(ctx, listener, row, f.dial, f.config.Refused)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.proxies[row.ID] = p
	return p.port(), nil
}

func (f *forwards) report(ctx context.Context, row fleet.Forward, port uint16, problem string) error {
	if row.Port == port && row.Problem == problem {
		return nil
	}
	if problem != "" {
		f.config.Log.Warn("cannot forward", "forward", row.ID, "error", problem)
	}
	err := f.config.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportForward(tx, row.ID, port, problem) })
	if errors.Is(err, store.ErrNotFound) {
		f.controller.Wake(row.ID) // the row changed meanwhile
		return nil
	}
	return err
}

// listen opens the stored port, or for port 0 one that no forward has stored.
func (f *forwards) listen(port uint16, all []fleet.Forward) (listener net.Listener, err error) {
	open := func(port uint16) (net.Listener, error) {
		return net.Listen("tcp", net.JoinHostPort(f.config.ListenHost, strconv.Itoa(int(port))))
	}
	if port != 0 {
		return open(port)
	}
	candidates := lastingPorts(ephemeralPorts())
	for range 200 {
		port := candidates[rand.IntN(len(candidates))]
		if slices.ContainsFunc(all, func(row fleet.Forward) bool { return row.Port == port }) {
			continue
		}
		if listener, err = open(port); !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
	return nil, fmt.Errorf("found no free port on %s", f.config.ListenHost)
}

// ephemeralPorts returns the range from which the kernel takes the ports of outgoing connections.
func ephemeralPorts() (low, high int) {
	data, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(data), &low, &high); err != nil {
		return 32768, 60999 // Linux's default
	}
	return low, high
}

// lastingPorts lists ports that an outgoing connection will not take while the server is down.
// It stays above the ports that development servers favour, and below Kubernetes' node ports.
// On a host that leaves none of those out of its range, they have to do all the same.
func lastingPorts(ephemeralLow, ephemeralHigh int) []uint16 {
	var all, lasting []uint16
	for port := uint16(12000); port < 30000; port++ {
		all = append(all, port)
		if int(port) < ephemeralLow || int(port) > ephemeralHigh {
			lasting = append(lasting, port)
		}
	}
	if len(lasting) == 0 {
		return all
	}
	return lasting
}

func (f *forwards) drop(id string) {
	f.mu.Lock()
	p := f.proxies[id]
	delete(f.proxies, id)
	f.mu.Unlock()
	if p != nil {
		p.close()
	}
}

// close is called once no reconcile runs.
func (f *forwards) close() {
	for id := range f.proxies {
		f.drop(id)
	}
}
