package agent

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/capacity"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	watchInterval = time.Second
	// lostAfter is how long neither a host's server nor any of its machines must have answered.
	lostAfter    = 20 * time.Second
	probeTimeout = 2 * time.Second
	// probePort has no listener. A refusal proves that the machine is there, whatever its programs do.
	probePort = 9
	// freeSlackMiB is how far a host's free memory may drift before its row says so.
	freeSlackMiB = 256
)

// watcher judges the other hosts, and answers for this one. Every server runs one, and each verdict is checked in its transaction.
type watcher struct {
	*Agent
	cutOff atomic.Bool // whether this server has no database while its standby has
}

// evidence is what is known of another host.
type evidence struct {
	state            fleet.HostState
	expired          bool          // whether its leases may be taken
	server, machines time.Duration // how long each has been silent
}

func (e evidence) verdict() fleet.HostState {
	switch {
	case e.state == fleet.HostLive && e.expired:
		return fleet.HostSilent
	case e.state == fleet.HostSilent && min(e.server, e.machines) >= lostAfter:
		return fleet.HostLost
	}
	return e.state // only a host itself says that it is back
}

// machinesOf is the name under which any server vouches that a host's machines answered it.
func machinesOf(host string) string { return "machines of " + host }

func (w *watcher) run(ctx context.Context) {
	for ticker := time.Tick(watchInterval); ; {
		err := w.look(ctx)
		away := errors.Is(err, store.ErrUnavailable)
		if err != nil && !away && ctx.Err() == nil {
			w.config.Log.Warn("watching the hosts", "error", err)
		}
		w.cutOff.Store(away && w.standbyHasDatabase(ctx))
		select {
		case <-ctx.Done():
			w.leave(context.WithoutCancel(ctx))
			return
		case <-ticker:
		}
	}
}

// leave spares the others the wait before they stop placing machines here.
func (w *watcher) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_ = w.config.DB.Write(ctx, func(tx *store.Tx) error { return fleet.MarkSilent(tx, w.config.Host.Name) })
}

func (w *watcher) standbyHasDatabase(ctx context.Context) bool {
	standby, ok := w.mesh.standby()
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := w.calls.hasDatabase.On(ctx, standby.Name, struct{}{})
	return err == nil
}

func (w *watcher) look(ctx context.Context) error {
	all, err := store.Load(ctx, w.config.DB, fleet.AllHosts)
	errs := make([]error, len(all))
	var looking sync.WaitGroup
	for i, h := range all {
		looking.Go(func() {
			if h.Name == w.config.Host.Name {
				errs[i] = w.answer(ctx, h)
			} else if h.State != fleet.HostLost {
				errs[i] = w.judge(ctx, h)
			}
		})
	}
	looking.Wait()
	return errors.Join(append(errs, err)...)
}

// answer keeps this host's own row true.
func (w *watcher) answer(ctx context.Context, self fleet.Host) error {
	free, err := capacity.FreeMemory()
	free >>= 20
	if drift := max(free-self.FreeMiB, self.FreeMiB-free); err != nil || self.State == fleet.HostLive && drift < freeSlackMiB {
		return err
	}
	return w.config.DB.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(w.config.Holder.BeatOnce(tx), fleet.MarkLive(tx, self.Name), fleet.ReportFree(tx, self.Name, free))
	})
}

func (w *watcher) judge(ctx context.Context, h fleet.Host) error {
	if h.State == fleet.HostSilent {
		if heard, err := w.hearsMachines(ctx, h.Name); err != nil {
			return err
		} else if heard {
			return w.config.DB.Write(ctx, func(tx *store.Tx) error { return w.config.Holder.Vouch(tx, machinesOf(h.Name)) })
		}
	}
	gather := func(tx *store.Tx) (evidence, error) { return w.gather(tx, h.Name) }
	seen, err := store.Load(ctx, w.config.DB, gather)
	if err != nil || seen.verdict() == seen.state {
		return err
	}
	err = w.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
		switch seen, err = gather(tx); {
		case err != nil || seen.verdict() == seen.state:
			return err
		case seen.verdict() == fleet.HostSilent:
			return fleet.MarkSilent(tx, h.Name)
		}
		return fleet.MarkLost(tx, h.Name)
	})
	if err == nil && seen.verdict() != seen.state {
		w.config.Log.Warn("a host does not answer", "host", h.Name, "state", seen.verdict())
	}
	return err
}

func (w *watcher) gather(tx *store.Tx, name string) (e evidence, _ error) {
	h, err := fleet.GetHost(tx, name)
	if err != nil {
		return e, err
	}
	e.state = h.State
	var errs [3]error
	e.expired, errs[0] = w.config.Holder.Expired(tx, name)
	e.server, errs[1] = w.config.Holder.Silence(tx, name)
	e.machines, errs[2] = w.config.Holder.Silence(tx, machinesOf(name))
	return e, errors.Join(errs[:]...)
}

func (w *watcher) hearsMachines(ctx context.Context, host string) (bool, error) {
	all, err := store.Load(ctx, w.config.DB, func(tx *store.Tx) ([]fleet.Machine, error) { return fleet.MachinesOn(tx, host) })
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var heard atomic.Bool
	var probes sync.WaitGroup
	for _, m := range all {
		probes.Go(func() {
			conn, err := w.Dial(ctx, m.Network, netip.AddrPortFrom(m.Address, probePort))
			if err == nil {
				_ = conn.Close()
			}
			if err == nil || errors.Is(err, syscall.ECONNREFUSED) {
				heard.Store(true)
				cancel()
			}
		})
	}
	probes.Wait()
	return heard.Load(), err
}
