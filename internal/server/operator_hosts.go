package server

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (b backend) Hosts(ctx context.Context) ([]operator.Host, error) {
	hosts, err := store.Load(ctx, b.db, func(tx *store.Tx) ([]operator.Host, error) {
		all, err := fleet.AllHosts(tx)
		listed := make([]operator.Host, len(all))
		for i := 0; i < len(all) && err == nil; i++ {
			listed[i], err = showHost(tx, all[i])
		}
		return listed, err
	})
	var asking sync.WaitGroup
	for i, h := range hosts {
		if h.State == string(fleet.HostLive) {
			asking.Go(func() { hosts[i].Unreachable = !b.agent.Reaches(ctx, h.Name) })
		}
	}
	asking.Wait()
	return hosts, err
}

func showHost(tx *store.Tx, h fleet.Host) (operator.Host, error) {
	held, err1 := fleet.MachinesOn(tx, h.Name)
	stale, err2 := fleet.AbandonedOn(tx, h.Name)
	volumes, err3 := fleet.DisksOn(tx, h.Name)
	shown := operator.Host{
		Name: h.Name, State: string(h.State), Draining: h.Draining, AssumedDead: h.AssumedDead,
		MemoryMiB: h.MemoryMiB, FreeMiB: h.FreeMiB, Machines: machineIDs(held), Stale: machineIDs(stale), Volumes: volumes,
	}
	if h.Advertised.IsValid() {
		shown.Address = h.Advertised.String()
	}
	for _, m := range held {
		if fixed, err := cannotMove(tx, m); err != nil {
			return shown, err
		} else if fixed {
			shown.Immovable = append(shown.Immovable, m.ID)
		}
	}
	return shown, errors.Join(err1, err2, err3)
}

// cannotMove reports a machine that nothing would replace: a cluster's only member, or one of a FAILED cluster.
func cannotMove(tx *store.Tx, m fleet.Machine) (bool, error) {
	if m.Desired != fleet.Run || m.Kind != fleet.Member {
		return m.Desired == fleet.Stop, nil
	}
	cl, err := cluster.Get(tx, m.Owner)
	return !cl.Replicated(), err
}

func machineIDs(machines []fleet.Machine) []string {
	ids := make([]string, len(machines))
	for i, m := range machines {
		ids[i] = m.ID
	}
	return ids
}

func (b backend) DrainHost(ctx context.Context, name string, draining bool) error {
	return hostRefusal(name, b.db.Write(ctx, func(tx *store.Tx) error {
		if err := fleet.SetDraining(tx, name, draining); err != nil {
			return err
		}
		all, err := fleet.AllHosts(tx)
		if err == nil && draining && !slices.ContainsFunc(all, func(h fleet.Host) bool { return h.State == fleet.HostLive && !h.Draining }) {
			return operator.Refusef("no other host can take the machines of %s; `slipway host list` shows them", name)
		}
		return err
	}))
}

func (b backend) RemoveHost(ctx context.Context, name string) error {
	return hostRefusal(name, b.db.Write(ctx, func(tx *store.Tx) error { return fleet.RemoveHost(tx, name) }))
}

func hostRefusal(name string, err error) error {
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrBadText):
		return operator.Refusef("there is no host %q; `slipway host list` shows them", name)
	case errors.Is(err, fleet.ErrHostAnswers):
		return operator.Refusef("the server of host %s is running; drain the host, and run `slipway down` there", name)
	case errors.Is(err, fleet.ErrHostInUse):
		return operator.Refusef("host %s still has machines; `slipway host list` shows them", name)
	}
	return err
}

// onLiveHosts runs fn for each host whose server answers, all at once.
func (b backend) onLiveHosts(ctx context.Context, fn func(host string) error) error {
	all, err := store.Load(ctx, b.db, fleet.AllHosts)
	errs := make([]error, len(all))
	var running sync.WaitGroup
	for i, h := range all {
		if h.State == fleet.HostLive {
			running.Go(func() { errs[i] = fn(h.Name) })
		}
	}
	running.Wait()
	return errors.Join(append(errs, err)...)
}

// awaitImages returns once every live host, and each of its running workers, has the loaded images.
func (b backend) awaitImages(ctx context.Context) error {
	return b.onLiveHosts(ctx, func(host string) error {
		workers, err := store.Load(ctx, b.db, func(tx *store.Tx) ([]string, error) { return runningWorkers(tx, host) })
		if err == nil {
			_, err = b.peers.awaitImages.On(ctx, host, workers)
		}
		return err
	})
}

// settleDenials makes every server journal the refusals that it still holds in memory.
func (b backend) settleDenials(ctx context.Context) error {
	return b.onLiveHosts(ctx, func(host string) error {
		_, err := b.peers.settle.On(ctx, host, struct{}{})
		return err
	})
}
