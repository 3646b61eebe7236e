// Package disk makes this host's disks match the fleet's rows. Each is a sparse file, and
// while a machine has it, a loop device.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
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

// Machines shows devices to machines. Package machine documents each method.
type Machines interface {
	AddDevice(id, name string, number uint64) error
	RemoveDevice(id, name string) error
}

// Keeper looks after one host's disks.
type Keeper struct {
	DB       *store.DB
	Log      *slog.Logger
	Host     string
	Dir      string // holds a file for each disk
	Machines Machines
}

// Run works until ctx ends. The devices stay with their machines.
func (k Keeper) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: "disks", DB: k.DB, Log: k.Log, Reconcile: k.reconcile, Topics: []store.Topic{fleet.DiskWanted},
		Keys:          func(tx *store.Tx) ([]string, error) { return fleet.DisksOn(tx, k.Host) },
		Subscriptions: []reconcile.Subscription{{Topic: fleet.MachineReported}},
	}).Run(ctx)
}

// wish is a disk's row, which is also detaching once its machine is gone.
func wish(tx *store.Tx, id string) (fleet.Disk, error) {
	d, err := fleet.GetDisk(tx, id)
	if err != nil || d.MachineID == "" {
		return d, err
	}
	if _, err = fleet.GetMachine(tx, d.MachineID); errors.Is(err, store.ErrNotFound) {
		d.Detaching, err = true, nil
	}
	return d, err
}

func (k Keeper) reconcile(ctx context.Context, id string) (time.Duration, error) {
	d, err := store.Load(ctx, k.DB, func(tx *store.Tx) (fleet.Disk, error) { return wish(tx, id) })
	path := filepath.Join(k.Dir, filepath.Base(id))
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && d.Host != k.Host:
		return 0, nil
	case err != nil:
		return 0, err
	case d.Detaching:
		err := release(path, func() error { return k.Machines.RemoveDevice(d.MachineID, d.Device) })
		if errors.Is(err, errBusy) {
			return changingPoll, nil
		} else if err != nil {
			return 0, err
		}
		return 0, k.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportDiskDetached(tx, id, d.MachineID) })
	case d.Deleting:
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		return 0, k.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportDiskDeleted(tx, id) })
	case d.MachineID == "":
		return 0, nil
	}
	size, problem := d.Bytes, ""
	if err = k.attach(path, d); errors.Is(err, machine.ErrNotRunning) {
		return attachedPoll, nil
	} else if err != nil {
		size, problem = d.DeviceBytes, err.Error()
	}
	if size != d.DeviceBytes || problem != d.Problem {
		err = errors.Join(err, k.DB.Write(ctx, func(tx *store.Tx) error { return fleet.ReportDisk(tx, id, d.MachineID, size, problem) }))
	}
	return attachedPoll, err
}

func (k Keeper) attach(path string, d fleet.Disk) (err error) {
	if err := os.MkdirAll(k.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if info, err := file.Stat(); err != nil {
		return err
	} else if info.Size() < d.Bytes {
		if err := errors.Join(file.Truncate(d.Bytes), file.Sync()); err != nil {
			return fmt.Errorf("making room for %d bytes: %w", d.Bytes, err)
		}
	}
	device, err := findLoop(path)
	if err == nil && device == "" {
		device, err = newLoop(file)
	}
	if err != nil {
		return err
	}
	number, err := device.grow(d.Bytes)
	if err != nil {
		return err
	}
	return k.Machines.AddDevice(d.MachineID, d.Device, number)
}

// release returns nil only once no device has the file, so two machines never share it.
func release(path string, withdraw func() error) error {
	device, err := findLoop(path)
	if err != nil {
		return err
	}
	if device == "" {
		return withdraw()
	}
	if err := device.release(withdraw); err != nil {
		return err
	}
	// The kernel frees it only when the last process has closed it.
	if device, err = findLoop(path); err == nil && device != "" {
		return errBusy
	}
	return err
}

// ReleaseAll frees the loop devices of a directory's disks, once no machine runs. The data stays.
func ReleaseAll(dir string) error {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// The kernel unmounts a dead machine's file systems in its own time.
	deadline := time.Now().Add(30 * time.Second)
	for _, file := range files {
		free := func() error { return release(filepath.Join(dir, file.Name()), func() error { return nil }) }
		problem := free()
		for ; errors.Is(problem, errBusy) && time.Now().Before(deadline); problem = free() {
			time.Sleep(changingPoll)
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("volume %s: %w", file.Name(), problem))
		}
	}
	return err
}
