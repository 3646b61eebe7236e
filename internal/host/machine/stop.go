package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

const (
	shutdownGrace = 30 * time.Second
	killTimeout   = time.Minute
	freezeTimeout = 30 * time.Second
)

// Stop ends a machine's programs in reverse order, then everything else in it, and removes its
// cgroups. The disk stays. It is safe to repeat, and on a machine that does not exist.
func (d *Driver) Stop(ctx context.Context, id string) error {
	dir, err := d.open(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return dir.halt(ctx, shutdownGrace)
}

// Destroy returns nil only once no process, mount, cgroup or file of the machine remains.
func (d *Driver) Destroy(ctx context.Context, id string) error {
	dir, err := d.open(id)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(d.staged(id))
	}
	if err != nil {
		return err
	}
	if err := dir.halt(ctx, 0); err != nil {
		return err
	}
	return d.remove(id, dir)
}

// Kill ends a machine as a power cut would, even a paused one.
func (d *Driver) Kill(ctx context.Context, id string) error {
	r, init, err := d.running(id)
	if err != nil {
		return err
	}
	defer init.close()
	return kill(ctx, init, r.Cgroup)
}

// Pause returns once every process of the machine is frozen.
func (d *Driver) Pause(ctx context.Context, id string) error {
	r, init, err := d.running(id)
	if err != nil {
		return err
	}
	defer init.close()
	ctx, cancel := context.WithTimeout(ctx, freezeTimeout)
	defer cancel()
	return r.Cgroup.Freeze(ctx)
}

// Resume undoes Pause.
func (d *Driver) Resume(id string) error {
	r, init, err := d.running(id)
	if err != nil {
		return err
	}
	defer init.close()
	return r.Cgroup.Thaw()
}

// halt ends the recorded boot, giving PID 1 the grace period to do so itself.
func (dir directory) halt(ctx context.Context, grace time.Duration) error {
	r, err := dir.readRecord()
	if err != nil {
		return err
	}
	init, err := findProcess(r.PID, r.StartTime)
	if err == nil {
		defer init.close()
		err = shutDown(ctx, init, r.Cgroup, grace)
	}
	if err != nil && !errors.Is(err, ErrNotRunning) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	if err := r.Cgroup.Remove(ctx); err != nil {
		return err
	}
	return os.RemoveAll(dir.path(recordFile))
}

func shutDown(ctx context.Context, init *process, group cgroup.Group, grace time.Duration) error {
	if grace > 0 && errors.Join(init.signal(unix.SIGTERM), group.ThawAll()) == nil {
		patience, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		if init.wait(patience) || ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return kill(ctx, init, group)
}

// kill relies on the kernel, which ends every process of a PID namespace before it lets that
// namespace's first process finish. Their mounts go with them.
func kill(ctx context.Context, init *process, group cgroup.Group) error {
	if err := init.signal(unix.SIGKILL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	ended := init.watch()
	for {
		// Repeated, as runc freezes a container for a moment whenever it updates one. The cgroups
		// may already be the next boot's, or gone, so only the end of PID 1 counts.
		thawErr := group.ThawAll()
		select {
		case <-ended:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("process %d has not ended after SIGKILL: %w", init.pid, errors.Join(ctx.Err(), thawErr))
		case <-time.After(200 * time.Millisecond):
		}
	}
}
