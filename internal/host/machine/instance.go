package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
)

// Instance is a handle on one boot of a machine.
type Instance struct {
	Labels
	// Router is the network namespace that the machine was booted with, open until Close.
	Router *os.File
	// Done is closed when the machine has ended, and by Close.
	Done <-chan struct{}

	init *process
}

// Close lets go of the machine, which keeps running.
func (i *Instance) Close() {
	i.init.close()
	_ = i.Router.Close()
}

// Attach finds a running machine, whichever process booted it, or returns ErrNotRunning.
func (d *Driver) Attach(id string) (*Instance, error) {
	r, init, err := d.running(id)
	if err != nil {
		return nil, err
	}
	router, err := os.Open(fmt.Sprintf("/proc/%d/fd/%d", init.pid, guest.RouterFD))
	if err != nil {
		init.close()
		if errors.Is(err, fs.ErrNotExist) {
			err = ErrNotRunning // it is on its way out
		}
		return nil, err
	}
	return &Instance{Labels: r.Labels, Router: router, Done: init.watch(), init: init}, nil
}

// booted is a machine's record, and the directory that holds it.
type booted struct {
	record
	dir directory
}

// running returns a machine's PID 1, which the caller closes, or ErrNotRunning.
func (d *Driver) running(id string) (booted, *process, error) {
	dir, err := d.open(id)
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNotRunning
	}
	if err != nil {
		return booted{}, nil, err
	}
	r, err := dir.readRecord()
	if err != nil {
		return booted{}, nil, err
	}
	init, err := findProcess(r.PID, r.StartTime)
	return booted{r, dir}, init, err
}
