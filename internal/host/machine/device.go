package machine

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// AddDevice shows a block device in a running machine's /dev until the machine ends. It is safe to repeat.
func (d *Driver) AddDevice(id, name string, number uint64) error {
	return d.inDev(id, func(dev int) error {
		var found unix.Stat_t
		name = filepath.Base(name)
		if unix.Fstatat(dev, name, &found, unix.AT_SYMLINK_NOFOLLOW) == nil && found.Rdev == number {
			return nil
		}
		_ = unix.Unlinkat(dev, name, 0) // if it stays, the next call says so
		return unix.Mknodat(dev, name, unix.S_IFBLK|0o660, int(number))
	})
}

// RemoveDevice undoes AddDevice. A machine that is not running has no devices.
func (d *Driver) RemoveDevice(id, name string) error {
	err := d.inDev(id, func(dev int) error { return unix.Unlinkat(dev, filepath.Base(name), 0) })
	if errors.Is(err, ErrNotRunning) || errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func (d *Driver) inDev(id string, act func(dev int) error) error {
	_, init, err := d.running(id)
	if err != nil {
		return err
	}
	defer init.close()
	dev, err := unix.Open(fmt.Sprintf("/proc/%d/root/dev", init.pid), unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return ErrNotRunning
	}
	defer unix.Close(dev) //nolint:errcheck // nothing was written to it
	// Until PID 1 has pivoted, its /dev is still the host's.
	var own, host unix.Stat_t
	if err := errors.Join(unix.Fstat(dev, &own), unix.Stat("/dev", &host)); err != nil || own.Dev == host.Dev {
		return errors.Join(ErrNotRunning, err)
	}
	return act(dev)
}
