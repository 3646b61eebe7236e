package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// stopGrace is how long a server may take to finish its work before it is killed.
const stopGrace = 15 * time.Second

// takeLock uses a POSIX record lock, because the kernel names its holder and no child inherits it.
func takeLock(dir string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if err == nil {
		return f, nil
	}
	_ = f.Close()
	if pid, held, _ := Holder(dir); held {
		return nil, fmt.Errorf("another server (process %d) holds the data directory %s; stop it with `slipway down`, or give another --data-dir", pid, dir)
	}
	return nil, fmt.Errorf("locking the data directory %s: %w", dir, err)
}

// Holder returns the process that holds a directory. Its pid is 0 if it runs in another PID namespace.
// The holder itself must not ask: closing the lock file would release its lock.
func Holder(dir string) (pid int, held bool, err error) {
	f, err := os.Open(filepath.Join(dir, lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer f.Close() //nolint:errcheck // nothing was written
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock)
	return int(lock.Pid), err == nil && lock.Type != unix.F_UNLCK, err
}

// StopHolder ends the process that holds a directory, if any, and waits until it has gone.
func StopHolder(dir string) error {
	pid, held, err := Holder(dir)
	if err != nil || !held {
		return err
	}
	if pid <= 0 {
		return fmt.Errorf("the server that holds %s runs in another PID namespace; stop it there", dir)
	}
	handle, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(handle) //nolint:errcheck // nothing was written
	// The pid may have passed to another process before the handle was opened.
	if again, held, err := Holder(dir); err != nil || !held || again != pid {
		return err
	}
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		if err := unix.PidfdSendSignal(handle, signal, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("stopping the server (process %d): %w", pid, err)
		}
		if exits(handle, stopGrace) {
			return nil
		}
	}
	return fmt.Errorf("the server (process %d) does not end", pid)
}

func exits(handle int, within time.Duration) bool {
	for deadline := time.Now().Add(within); time.Now().Before(deadline); {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, 100); n > 0 {
			return true
		}
	}
	return false
}
