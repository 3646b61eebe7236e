package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/host/machine/spool"
)

// maxStateFile bounds what the host reads of a file that the machine can overwrite.
const maxStateFile = 16 << 20

// Programs reports on a machine's programs. One that has never booted has none.
func (d *Driver) Programs(id string) ([]fleet.ProgramStatus, error) {
	dir, err := d.open(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	status, err := dir.readStatus()
	if err != nil {
		return nil, err
	}
	_, init, err := d.running(id)
	if err == nil {
		init.close()
	} else if !errors.Is(err, ErrNotRunning) {
		return nil, err
	}
	var programs []fleet.ProgramStatus
	for _, p := range status.Programs {
		p.Running = p.Running && err == nil
		programs = append(programs, fleet.ProgramStatus(p))
	}
	return programs, nil
}

// Log returns at most the last limit bytes of a program's output.
func (d *Driver) Log(id, program string, limit int64) ([]byte, error) {
	if !plainName.MatchString(program) {
		return nil, fmt.Errorf("%q is not the name of a program", program)
	}
	dir, err := d.open(id)
	if err != nil {
		return nil, fmt.Errorf("machine %s has no logs on this host: %w", id, err)
	}
	paths := guest.LogPaths(program)
	var log []byte
	for _, name := range []string{paths[1], paths[0]} {
		part, err := dir.tail(name, max(limit-int64(len(log)), 0))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		log = append(part, log...)
	}
	return log, nil
}

// LogFrom returns the lines that follow a position in a log. A machine that has never booted has none.
func (d *Driver) LogFrom(id, name string, from fleet.LogPosition, limit int64) (chunk fleet.LogChunk, err error) {
	if !plainName.MatchString(name) || limit <= 0 {
		return chunk, fmt.Errorf("cannot read %d bytes of the log %q", limit, name)
	}
	dir, err := d.open(id)
	if err == nil {
		err = dir.onDisk(fleet.LogDir, func(disk *os.Root, logDir string) (err error) {
			chunk, err = spool.Read(disk, logDir, name, from, limit)
			return err
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fleet.LogChunk{Next: from}, nil
	}
	return chunk, err
}

// onDisk runs fn on the machine's /var with the name that a path of the machine has there.
// The machine can plant links in its disk, so the host goes there in no other way.
func (dir directory) onDisk(machinePath string, fn func(disk *os.Root, name string) error) error {
	disk, err := os.OpenRoot(dir.path(guest.VarDir))
	if err != nil {
		return err
	}
	defer disk.Close() //nolint:errcheck // only a handle
	return fn(disk, strings.TrimPrefix(machinePath, "/var/"))
}

func (dir directory) tail(machinePath string, limit int64) (data []byte, err error) {
	err = dir.onDisk(machinePath, func(disk *os.Root, name string) error {
		// Opening a pipe would otherwise wait for a writer.
		f, err := disk.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // only read
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("the machine's %s is not a plain file", machinePath)
		}
		size := min(limit, info.Size())
		data, err = io.ReadAll(io.NewSectionReader(f, info.Size()-size, size))
		return err
	})
	return data, err
}

func (dir directory) readJSON(machinePath string, v any) error {
	data, err := dir.tail(machinePath, maxStateFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("reading the machine's %s: %w", machinePath, err)
	}
	return nil
}

func (dir directory) readStatus() (guest.Status, error) {
	var status guest.Status
	if err := dir.readJSON(guest.StatusPath, &status); !errors.Is(err, fs.ErrNotExist) {
		return status, err
	}
	return status, nil
}

func (dir directory) clearStatus() error {
	return dir.onDisk(guest.StatusPath, (*os.Root).RemoveAll)
}

func (dir directory) writeSpec(spec guest.Spec) error {
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return dir.onDisk(guest.SpecPath, func(disk *os.Root, name string) error {
		if err := errors.Join(disk.MkdirAll(path.Dir(name), 0o755), disk.RemoveAll(name+".new")); err != nil {
			return err
		}
		f, err := disk.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = f.Write(data)
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
		return disk.Rename(name+".new", name)
	})
}
