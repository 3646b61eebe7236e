package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// open never makes the file: an empty disk in the place of a lost one would hide the loss.
func open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its file %s is missing; put that back, or delete the volume", path)
	}
	return file, err
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// attach gives a disk's machine a device of the disk's size. It returns the size that the machine has, also with an error.
func (k Keeper) attach(d fleet.Disk) (size int64, err error) {
	path := k.path(d.ID)
	device, err := findLoop(path)
	if err != nil {
		return d.DeviceBytes, err
	}
	if _, deleted, _ := device.backing(); deleted {
		return 0, fmt.Errorf("its file %s was deleted, and its data lasts only until it is detached", path)
	}
	file, err := open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err = lengthen(file, d.Bytes); err == nil && device == "" {
		device, err = newLoop(file)
	}
	if err != nil {
		return d.DeviceBytes, err
	}
	number, err := device.grow(d.Bytes)
	if err == nil {
		err = k.Machines.AddDevice(d.MachineID, d.Device, number)
	}
	if err != nil {
		return d.DeviceBytes, err
	}
	return d.Bytes, nil
}

func lengthen(file *os.File, size int64) error {
	if info, err := file.Stat(); err != nil || info.Size() >= size {
		return err
	}
	if err := errors.Join(file.Truncate(size), file.Sync()); err != nil {
		return fmt.Errorf("making room for %d bytes: %w", size, err)
	}
	return nil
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
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	paths, err := deletedIn(dir)
	for _, file := range files {
		paths = append(paths, filepath.Join(dir, file.Name()))
	}
	// The kernel unmounts a dead machine's file systems in its own time.
	deadline := time.Now().Add(30 * time.Second)
	for _, path := range paths {
		free := func() error { return release(path, func() error { return nil }) }
		problem := free()
		for ; errors.Is(problem, errBusy) && time.Now().Before(deadline); problem = free() {
			time.Sleep(changingPoll)
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("volume %s: %w", filepath.Base(path), problem))
		}
	}
	return err
}
