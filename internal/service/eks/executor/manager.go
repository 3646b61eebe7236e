package executor

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// leasePoll is how often a server looks at a lease that another holds.
	leasePoll = time.Second
	// ownLeasePoll is how often it looks at its own. An executor that stores nothing is never told
	// that it was fenced, and its server would not take over when the successor dies.
	ownLeasePoll = 5 * time.Second
)

// Target is how to reach a cluster's API servers.
type Target struct {
	Network string
	Members []netip.AddrPort
	Health  fleet.Health
	CA      []byte // PEM
	Secret  []byte // signs the tokens of Slipway's own users in this cluster
	Serving bool   // whether the cluster has become ACTIVE and is neither FAILED nor DELETING
}

// Clusters is what executors need to know about clusters.
type Clusters interface {
	IDs(tx *store.Tx) ([]string, error)
	// Target returns store.ErrNotFound for a cluster that is gone.
	Target(tx *store.Tx, id string) (Target, error)
}

// Config is what a Manager is made from.
type Config struct {
	DB       *store.DB
	Log      *slog.Logger
	Holder   *reconcile.Holder
	Clusters Clusters
	Changed  store.Topic // notified with a cluster's id
	Clients  *Clients

	// Always runs from a cluster's creation to the end of its deletion.
	Always []Task
	// WhileServing runs while the cluster's Target is Serving.
	WhileServing []Task
}

// Manager keeps an executor running for each cluster whose lease it can get.
type Manager struct {
	config     Config
	controller *reconcile.Controller
	running    sync.Map // of *run by cluster id; an entry is touched only by its key's reconcile
}

// run is an executor and its two groups of tasks.
type run struct {
	executor        *Executor
	ctx             context.Context // ends when the executor is fenced
	always, serving *tasks
	disconnect      func()
	notBefore       time.Time // when the last holder's writes have timed out
}

// NewManager makes a manager. The caller must call Run.
func NewManager(config Config) *Manager {
	m := &Manager{config: config}
	m.controller = reconcile.New(reconcile.Config{
		Name: "executor", DB: config.DB, Log: config.Log,
		Keys: config.Clusters.IDs, Reconcile: m.reconcile, Topics: []store.Topic{config.Changed},
	})
	return m
}

// Run manages executors until ctx ends, and then releases their leases.
func (m *Manager) Run(ctx context.Context) {
	m.controller.Run(ctx)
	for id, r := range m.running.Range {
		if err := m.stop(context.WithoutCancel(ctx), r.(*run)); err != nil {
			m.config.Log.Warn("releasing a lease", "cluster", id, "error", err)
		}
	}
}

func (m *Manager) reconcile(ctx context.Context, id string) (time.Duration, error) {
	target, err := store.Load(ctx, m.config.DB, func(tx *store.Tx) (Target, error) { return m.config.Clusters.Target(tx, id) })
	gone := errors.Is(err, store.ErrNotFound)
	if err != nil && !gone {
		return 0, err
	}
	m.config.Clients.follow(id, target)
	entry, _ := m.running.Load(id)
	r, _ := entry.(*run)
	if r != nil && (gone || r.ctx.Err() != nil || m.superseded(ctx, r)) {
		if err := m.stop(ctx, r); err != nil {
			return 0, err
		}
		r = nil
	}
	if gone {
		m.config.Clients.forget(id)
		return 0, nil
	}
	if r == nil {
		if r, err = m.start(ctx, id, target); errors.Is(err, reconcile.ErrHeld) {
			return leasePoll, nil
		} else if err != nil {
			return 0, err
		}
	}
	if target.Serving && r.serving == nil {
		r.serving = r.launch(m.config.WhileServing)
	} else if !target.Serving {
		r.serving.stop()
		r.serving = nil
	}
	return reconcile.NextMultiple(ownLeasePoll), nil
}

// superseded reports whether the lease is known to have passed to a later epoch.
func (m *Manager) superseded(ctx context.Context, r *run) bool {
	lease, err := store.Load(ctx, m.config.DB, func(tx *store.Tx) (reconcile.Lease, error) { return reconcile.GetLease(tx, r.executor.ClusterID) })
	return err == nil && lease.Epoch != r.executor.Epoch
}

func (m *Manager) start(ctx context.Context, id string, target Target) (*run, error) {
	lease, clean, err := m.config.Holder.Take(ctx, id)
	if err != nil {
		return nil, err
	}
	var notBefore time.Time
	if !clean {
		notBefore = time.Now().Add(WriteTimeout)
	}
	kube, disconnect, err := connect(target, lease.Epoch, notBefore, multiplexed(m.config.Clients.anyMember(id)))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &run{ctx: ctx, notBefore: notBefore, disconnect: func() { cancel(); disconnect() }}
	r.executor = &Executor{
		ClusterID: id, Epoch: lease.Epoch, Log: m.config.Log.With("cluster", id, "epoch", lease.Epoch),
		DB: m.config.DB, Kube: kube, lease: lease,
		fenced: func() { cancel(); m.controller.Wake(id) },
	}
	r.always = r.launch(m.config.Always)
	m.running.Store(id, r)
	return r, nil
}

func (m *Manager) stop(ctx context.Context, r *run) error {
	r.serving.stop()
	r.always.stop()
	r.disconnect()
	m.running.Delete(r.executor.ClusterID)
	if time.Now().Before(r.notBefore) {
		// A release would tell the next holder that it need not wait for the last one's writes.
		return nil
	}
	return m.config.DB.Write(ctx, r.executor.lease.Release)
}

type tasks struct {
	cancel context.CancelFunc
	done   sync.WaitGroup
}

func (r *run) launch(all []Task) *tasks {
	ctx, cancel := context.WithCancel(r.ctx)
	t := &tasks{cancel: cancel}
	for _, task := range all {
		t.done.Go(func() { task(ctx, r.executor) })
	}
	return t
}

func (t *tasks) stop() {
	if t != nil {
		t.cancel()
		t.done.Wait()
	}
}
