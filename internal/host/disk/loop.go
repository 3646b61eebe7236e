package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const maxLoopAttempts = 200

// loop is the path of a loop device.
type loop string

// errBusy reports a device whose file system is still mounted.
var errBusy = errors.New("the device is still mounted")

func (l loop) use(flags int, act func(fd int) error) error {
	fd, err := unix.Open(string(l), flags|unix.O_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(act(fd), unix.Close(fd))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l, err)
	}
	return nil
}

func allLoops() (all []loop, _ error) {
	devices, err := os.ReadDir("/sys/block")
	for _, device := range devices {
		if strings.HasPrefix(device.Name(), "loop") {
			all = append(all, loop("/dev/"+device.Name()))
		}
	}
	return all, err
}

// backing returns the path that the kernel has recorded for the device's file.
func (l loop) backing() (path string, deleted bool, err error) {
	recorded, err := os.ReadFile(filepath.Join("/sys/block", filepath.Base(string(l)), "loop/backing_file"))
	path, deleted = strings.CutSuffix(strings.TrimSuffix(string(recorded), "\n"), " (deleted)")
	return path, deleted, err
}

// deletedIn lists the deleted files of a directory that devices still have.
func deletedIn(dir string) (paths []string, _ error) {
	all, err := allLoops()
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for _, l := range all {
		if path, deleted, _ := l.backing(); deleted && filepath.Dir(path) == dir {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// findLoop returns the device that a file backs, or backed when it was deleted, or "". The kernel is
// the only record of that, so nothing is forgotten in a crash and nothing is stale after a reboot.
func findLoop(path string) (loop, error) {
	var file unix.Stat_t
	if err := unix.Stat(path, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	all, err := allLoops()
	if err != nil {
		return "", err
	}
	for _, l := range all {
		switch ours, err := l.backedBy(filepath.Base(path), file); {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENXIO), errors.Is(err, unix.ENODEV): // it has no file
		case err != nil: // taking this for "none" would let a second device have a mounted file
			return "", err
		case ours:
			return l, nil
		}
	}
	return "", nil
}

func (l loop) backedBy(name string, file unix.Stat_t) (ours bool, err error) {
	// The recorded directory depends on the mount namespace. A deleted file is known only by its name, which is random.
	recorded, deleted, err := l.backing()
	if err != nil || filepath.Base(recorded) != name {
		return false, err
	}
	err = l.use(unix.O_RDONLY, func(fd int) error {
		info, err := unix.IoctlLoopGetStatus64(fd)
		ours = err == nil && (deleted || info.Inode == file.Ino && info.Device == file.Dev)
		return err
	})
	return ours, err
}

// newLoop asks again while others take the free device first, as they do when volumes are attached together.
func newLoop(file *os.File) (l loop, err error) {
	for range maxLoopAttempts {
		err = loop("/dev/loop-control").use(unix.O_RDWR, func(fd int) error {
			n, err := unix.IoctlRetInt(fd, unix.LOOP_CTL_GET_FREE)
			l = loop(fmt.Sprintf("/dev/loop%d", n))
			return err
		})
		if err != nil {
			return "", fmt.Errorf("volumes need the kernel's loop devices: %w", err)
		}
		err = l.use(unix.O_RDWR, func(fd int) error { return unix.IoctlLoopConfigure(fd, &unix.LoopConfig{Fd: uint32(file.Fd())}) })
		if !errors.Is(err, unix.EBUSY) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return l, err
}

// grow gives the device its file's size, and returns its number.
func (l loop) grow(size int64) (number uint64, err error) {
	err = l.use(unix.O_RDONLY, func(fd int) error {
		var device unix.Stat_t
		end, err := unix.Seek(fd, 0, unix.SEEK_END)
		if err = errors.Join(err, unix.Fstat(fd, &device)); err == nil && end < size {
			err = unix.IoctlSetInt(fd, unix.LOOP_SET_CAPACITY, 0)
		}
		number = device.Rdev
		return err
	})
	return number, err
}

// release calls withdraw and then frees the device, or returns errBusy. Nothing can mount it in between.
func (l loop) release(withdraw func() error) error {
	err := l.use(unix.O_RDONLY|unix.O_EXCL, func(fd int) error {
		if err := withdraw(); err != nil {
			return err
		}
		return unix.IoctlSetInt(fd, unix.LOOP_CLR_FD, 0)
	})
	switch {
	case errors.Is(err, unix.EBUSY):
		return errBusy
	case errors.Is(err, unix.ENXIO): // it is on its way out already
		return nil
	}
	return err
}
