// Package machine runs machines as sets of Linux namespaces.
//
// All that the host knows about a machine is in the machine's directory, so a machine outlives
// the server and any process can find it again. Calls for one machine must not overlap, except
// for those that only signal or read: Kill, Pause, Resume, Programs and Log.
package machine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/slipway-k8s/slipway/internal/host/machine/capacity"
)

var (
	// ErrNotRunning reports that a machine has no PID 1.
	ErrNotRunning = errors.New("the machine is not running")
	// ErrForeign reports a file or directory that Slipway did not make, and so will not touch.
	ErrForeign = errors.New("this installation did not make it, so it is kept; move it away")
)

// AnyInstallation stands for the installation's id where the database is not at hand.
// Such a driver can stop and destroy machines, but not make them.
const AnyInstallation = ""

// Driver runs the machines of one data directory.
type Driver struct {
	dir          string
	installation string
	gate         *capacity.Gate
}

// NewDriver returns the driver for a data directory. It touches nothing.
func NewDriver(dataDir, installation string) *Driver {
	if abs, err := filepath.Abs(dataDir); err == nil {
		dataDir = abs
	}
	return &Driver{dir: filepath.Join(dataDir, "machines"), installation: installation, gate: capacity.NewGate(capacity.Measure)}
}

// List returns the machines that have a directory. Foreign entries are left out.
func (d *Driver) List() ([]string, error) {
	entries, err := os.ReadDir(d.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, e := range entries {
		if _, err := d.open(e.Name()); err == nil {
			ids = append(ids, e.Name())
		}
	}
	return ids, nil
}

// RemoveEmpty removes the driver's own directory once every machine is destroyed.
// It reports what is in the way.
func (d *Driver) RemoveEmpty() error {
	if err := os.RemoveAll(filepath.Join(d.dir, stagingDir)); err != nil {
		return err
	}
	entries, err := os.ReadDir(d.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s: %w", filepath.Join(d.dir, entries[0].Name()), ErrForeign)
	}
	return os.Remove(d.dir)
}

// cgroupParent differs between data directories, so that their servers coexist.
func (d *Driver) cgroupParent() string {
	sum := sha256.Sum256([]byte(d.dir))
	return fmt.Sprintf("slipway-%x", sum[:6])
}
