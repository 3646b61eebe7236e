package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/network"
)

// StopAll stops every machine of a data directory, and with them their networks. The disks stay,
// and the next server boots them again. No server may be running on the directory.
func StopAll(dir string) error {
	d := machine.NewDriver(dir, machine.AnyInstallation)
	return errors.Join(forEachMachine(d, d.Stop), network.StopTunnel(dir))
}

// Purge leaves no process, mount, cgroup, namespace or file of a data directory's machines.
// What is not theirs is kept and reported. No server may be running on the directory.
func Purge(dir string) error {
	d := machine.NewDriver(dir, machine.AnyInstallation)
	if err := errors.Join(forEachMachine(d, d.Destroy), network.StopTunnel(dir)); err != nil {
		return err
	}
	return d.RemoveEmpty()
}

func forEachMachine(d driver, act func(context.Context, string) error) error {
	ids, err := d.List()
	if err != nil {
		return err
	}
	errs := make([]error, len(ids))
	var running sync.WaitGroup
	for i, id := range ids {
		running.Go(func() {
			if err := act(context.Background(), id); err != nil {
				errs[i] = fmt.Errorf("machine %s: %w", id, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}
