// Package disk makes this host's disks match the fleet's rows. Each is a sparse file, and
// while a machine has it, a loop device.
package disk

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Nothing announces an unmount, or that a machine has booted again with an empty /dev.
const (
	changingPoll = 100 * time.Millisecond
	attachedPoll = 2 * time.Second
)

// atOnce asks for the next step without a pause.
const atOnce = time.Nanosecond

// Machines shows devices to machines. Package machine documents each method.
type Machines interface {
	AddDevice(id, name string, number uint64) error
	RemoveDevice(id, name string) error
}

// Keeper looks after one host's disks, and fetches those that its machines want from other hosts.
type Keeper struct {
	DB       *store.DB
	Log      *slog.Logger
	Host     string
	Dir      string // holds a file for each disk
	Machines Machines
	// ReadOn calls Read on another host.
	ReadOn func(ctx context.Context, host string, at Place) (Piece, error)
}

// Run works until ctx ends. The devices stay with their machines.
func (k Keeper) Run(ctx context.Context) {
	parts, _ := filepath.Glob(filepath.Join(k.Dir, "*"+partSuffix))
	for _, part := range parts {
		if err := remove(part); err != nil {
			k.Log.Warn("removing the unfinished copy of a volume", "error", err)
		}
	}
	reconcile.New(reconcile.Config{
		Name: "disks", DB: k.DB, Log: k.Log, Reconcile: k.reconcile, Topics: []store.Topic{fleet.DiskWanted},
		Keys:          func(tx *store.Tx) ([]string, error) { return fleet.DisksConcerning(tx, k.Host) },
		Subscriptions: []reconcile.Subscription{{Topic: fleet.MachineReported}},
	}).Run(ctx)
}

func (k Keeper) path(id string) string { return filepath.Join(k.Dir, filepath.Base(id)) }

// wish is what the rows want of one disk on this host.
type wish struct {
	fleet.Disk      // zero if there is no row; also detaching once its machine is gone
	ours       bool // whether this host is to act: its machine's, or without a machine, the one that has the data
	leftover   bool // whether this host's file is from before the disk moved away
}

func (k Keeper) read(tx *store.Tx, id string) (w wish, err error) {
	if w.leftover, err = fleet.HasDiskLeftover(tx, id, k.Host); err != nil {
		return w, err
	}
	if w.Disk, err = fleet.GetDisk(tx, id); errors.Is(err, store.ErrNotFound) {
		return w, nil
	}
	if w.ours = w.Host == k.Host; err != nil || w.MachineID == "" {
		return w, err
	}
	m, err := fleet.GetMachine(tx, w.MachineID)
	if errors.Is(err, store.ErrNotFound) {
		w.Detaching, w.ours = true, w.ours || w.Host == ""
		return w, nil
	}
	w.ours = m.Host == k.Host
	return w, err
}

func (k Keeper) reconcile(ctx context.Context, id string) (time.Duration, error) {
	w, err := store.Load(ctx, k.DB, func(tx *store.Tx) (wish, error) { return k.read(tx, id) })
	switch {
	case err != nil:
		return 0, err
	case w.leftover:
		return atOnce, k.erase(ctx, id, func(tx *store.Tx) error { return fleet.ReportDiskLeftoverDeleted(tx, id, k.Host) })
	case !w.ours:
		return 0, nil
	case w.Detaching:
		return k.detach(ctx, w.Disk)
	case w.Deleting:
		return 0, k.erase(ctx, id, func(tx *store.Tx) error { return fleet.ReportDiskDeleted(tx, id) })
	case w.MachineID == "":
		file, problem := open(k.path(id))
		if problem == nil {
			problem = file.Close()
		}
		return 0, k.report(ctx, w.Disk, 0, problem)
	case w.Host != k.Host:
		if err := k.acquire(ctx, w.Disk); err != nil && !errors.Is(err, errCalledOff) {
			return 0, k.report(ctx, w.Disk, 0, err)
		}
		return atOnce, nil
	}
	size, problem := k.attach(w.Disk)
	if errors.Is(problem, machine.ErrNotRunning) {
		return attachedPoll, nil
	}
	return attachedPoll, k.report(ctx, w.Disk, size, problem)
}

// report stores what has changed, and returns the problem so that the step is logged and tried again.
func (k Keeper) report(ctx context.Context, d fleet.Disk, size int64, problem error) error {
	var text string
	if problem != nil {
		text = problem.Error()
	}
	if size == d.DeviceBytes && text == d.Problem {
		return problem
	}
	return errors.Join(problem, k.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportDisk(tx, d.ID, d.MachineID, size, text) }))
}

func (k Keeper) detach(ctx context.Context, d fleet.Disk) (time.Duration, error) {
	err := release(k.path(d.ID), func() error { return k.Machines.RemoveDevice(d.MachineID, d.Device) })
	if errors.Is(err, errBusy) {
		return changingPoll, nil
	} else if err != nil {
		return 0, err
	}
	return atOnce, k.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportDiskDetached(tx, d.ID, d.MachineID) })
}

func (k Keeper) erase(ctx context.Context, id string, report func(*store.Tx) error) error {
	if err := remove(k.path(id)); err != nil {
		return err
	}
	return k.DB.Write(ctx, report)
}
