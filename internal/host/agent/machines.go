package agent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// machines makes each machine match its row.
type machines struct {
	config     Config
	driver     driver
	vpcs       *vpcs
	controller *reconcile.Controller
	background sync.WaitGroup

	mu    sync.Mutex
	slots map[string]*slot
}

// slot is what the agent holds for one machine. Only that machine's reconcile touches it.
type slot struct {
	id         string
	network    string            // the VPC that it has joined, if any
	instance   *machine.Instance // nil unless it was last seen running
	install    *install          // nil unless its layers are being gathered
	installErr error             // how the last attempt at that ended
}

// wish is one snapshot of a machine's rows.
type wish struct {
	fleet.Machine
	spec   fleet.Spec
	status fleet.Status
}

func newMachines(config Config, d driver, v *vpcs) *machines {
	m := &machines{config: config, driver: d, vpcs: v, slots: map[string]*slot{}}
	m.controller = reconcile.New(reconcile.Config{
		Name: "machines", DB: config.DB, Log: config.Log,
		Keys: m.keys, Reconcile: m.reconcile, Topics: []store.Topic{fleet.MachineWanted},
		Subscriptions: []reconcile.Subscription{{Topic: fleet.HostChanged, Key: config.Host.Name}},
	})
	return m
}

func (m *machines) keys(tx *store.Tx) ([]string, error) {
	rows, err1 := fleet.MachinesOn(tx, m.config.Host.Name)
	stale, err2 := fleet.AbandonedOn(tx, m.config.Host.Name)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	ids, err := m.driver.List()
	for _, row := range append(rows, stale...) {
		ids = append(ids, row.ID)
	}
	return ids, err
}

// attachAll leaves failures to each machine's reconcile, which tries again and reports them.
func (m *machines) attachAll(ctx context.Context) {
	ids, _ := m.driver.List()
	for _, id := range ids {
		_ = m.attach(ctx, m.slot(id))
	}
}

func (m *machines) reconcile(ctx context.Context, id string) (time.Duration, error) {
	w, err := store.Load(ctx, m.config.DB, func(tx *store.Tx) (wish, error) { return readWish(tx, m.config.Host.Name, id) })
	if errors.Is(err, store.ErrNotFound) {
		// Most such machines are another host's, and there is nothing here to stop.
		// A disk without a row means that the database was put back to an earlier day.
		// Its data may be all that is left of a cluster, so it is only stopped.
		return 0, m.retire(ctx, id, m.driver.Stop)
	}
	if err != nil {
		return 0, err
	}
	var phase fleet.Phase
	switch w.Desired {
	case fleet.Run:
		phase, err = m.run(ctx, m.slot(id), w)
	case fleet.Stop:
		phase, err = fleet.Stopped, m.retire(ctx, id, m.driver.Stop)
	case fleet.Destroy:
		if err = m.retire(ctx, id, m.driver.Destroy); err == nil {
			return 0, m.config.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportDestroyed(tx, w.Machine) })
		}
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	return 0, errors.Join(err, m.report(ctx, w, phase, err))
}

// ownMachine returns a host's machine, abandoned or not, or store.ErrNotFound.
func ownMachine(tx *store.Tx, host, id string) (fleet.Machine, error) {
	m, err := fleet.GetMachine(tx, id)
	if errors.Is(err, store.ErrNotFound) {
		m, err = fleet.GetAbandoned(tx, id)
	}
	if err == nil && m.Host != host {
		err = store.ErrNotFound
	}
	return m, err
}

func readWish(tx *store.Tx, host, id string) (w wish, err error) {
	if w.Machine, err = ownMachine(tx, host, id); err != nil {
		return w, err
	}
	if w.Desired != fleet.Destroy {
		if w.spec, err = fleet.GetSpec(tx, id); err != nil {
			return w, err
		}
	}
	w.status, err = fleet.GetStatus(tx, id)
	return w, err
}

func (m *machines) report(ctx context.Context, w wish, phase fleet.Phase, problem error) error {
	status := fleet.Status{MachineID: w.ID, Generation: w.Generation, Phase: phase}
	if problem != nil {
		status.Phase, status.Problem = fleet.Failed, storable(problem)
	}
	if status == w.status {
		return nil
	}
	return m.config.DB.Write(ctx, func(tx *store.Tx) error {
		if _, err := ownMachine(tx, w.Host, w.ID); err != nil {
			return err
		}
		return fleet.Report(tx, status)
	})
}

// storable makes one line of valid text from an error that may quote a program's output.
func storable(err error) string {
	return strings.NewReplacer("\n", "; ", "\x00", "").Replace(strings.ToValidUTF8(err.Error(), "?"))
}

// retire stops or destroys a machine, and lets go of all that was held for it.
func (m *machines) retire(ctx context.Context, id string, end func(context.Context, string) error) error {
	s := m.slot(id)
	s.dropInstall()
	if err := end(ctx, id); err != nil {
		return err
	}
	s.dropInstance()
	if err := m.vpcs.leave(s.network, id); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.slots, id)
	return nil
}

func (m *machines) slot(id string) *slot {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots[id] == nil {
		m.slots[id] = &slot{id: id}
	}
	return m.slots[id]
}

func (s *slot) dropInstance() {
	if s.instance != nil {
		s.instance.Close()
		s.instance = nil
	}
}

// close is called once no reconcile runs.
func (m *machines) close() {
	for _, s := range m.slots {
		s.dropInstall()
		s.dropInstance()
	}
	m.background.Wait()
}
