package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// plantingDir, on a machine's disk, is where Plant prepares a directory. It goes with the machine.
const plantingDir = "/var/.planting"

// OpenFile opens a plain file under a machine's /var for reading, on a stopped machine too.
func (d *Driver) OpenFile(id, machinePath string) (f *os.File, err error) {
	dir, err := d.open(id)
	if err != nil {
		return nil, err
	}
	err = dir.onDisk(machinePath, func(disk *os.Root, name string) (err error) {
		f, err = disk.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("the machine's %s is not a plain file", machinePath), f.Close())
	}
	return f, nil
}

// Plant makes a directory appear under a machine's /var, whole or not at all. fill is given a host
// path that does not exist yet, and makes the directory there. If the machine has one, Plant does nothing.
func (d *Driver) Plant(id, machinePath string, fill func(dir string) error) error {
	dir, err := d.open(id)
	if err != nil {
		return err
	}
	return dir.onDisk(machinePath, func(disk *os.Root, name string) error {
		if _, err := disk.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		staged := path.Base(plantingDir)
		if err := errors.Join(disk.RemoveAll(staged), disk.MkdirAll(path.Dir(name), 0o755)); err != nil {
			return err
		}
		if err := fill(filepath.Join(disk.Name(), staged)); err != nil {
			return errors.Join(err, disk.RemoveAll(staged))
		}
		if err := disk.Rename(staged, name); err != nil {
			return err
		}
		parent, err := disk.Open(path.Dir(name))
		if err != nil {
			return err
		}
		return errors.Join(parent.Sync(), parent.Close())
	})
}
