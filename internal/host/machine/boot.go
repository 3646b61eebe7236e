package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
)

const (
	bootTimeout = 2 * time.Minute
	// favour is enough for an API server to answer beside 50 busy nodes on two cores.
	favour     = 20
	namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWNET
)

// Boot is what a machine starts with.
type Boot struct {
	Spec   fleet.Spec
	Labels Labels   // the machine finds the credential at fleet.CredentialPath
	Base   string   // the lowest layer of its root, which holds slipway
	Layers []string // those above Base, topmost first
	// Favoured machines get the CPU before the others when the host is short of it.
	Favoured bool

	// Router is its VPC's network namespace, which lives for as long as a machine holds it.
	// Without one, the machine waits for Plug.
	Router *os.File
	// Connect is given the machine's own network namespace before anything runs in it.
	Connect func(namespace *os.File) error
}

// Boot starts a machine on its disk, which it makes if need be, after ending what is left of an
// earlier boot. It returns once PID 1 has written the files and supervises the programs.
// If it fails, nothing runs.
func (d *Driver) Boot(ctx context.Context, id string, boot Boot) (*Instance, error) {
	spec, err := guestSpec(id, boot.Spec)
	if err != nil {
		return nil, err
	}
	dir, err := d.openOrCreate(id)
	if err != nil {
		return nil, err
	}
	if err := dir.halt(ctx, 0); err != nil {
		return nil, err
	}
	if err := d.gate.Admit(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(dir.makeDisk(), dir.clearStatus(), dir.writeSpec(spec)); err != nil {
		return nil, err
	}
	if err := d.start(ctx, id, dir, boot); err != nil {
		return nil, errors.Join(err, dir.halt(context.WithoutCancel(ctx), 0))
	}
	return d.Attach(id)
}

func (d *Driver) start(ctx context.Context, id string, dir directory, boot Boot) error {
	layout, err := cgroup.Detect()
	if err == nil {
		err = layout.Check()
	}
	if err != nil {
		return err
	}
	order, err := bootOrder(id, dir, boot, layout)
	if err != nil {
		return err
	}
	r, err := dir.newRecord()
	if err != nil {
		return err
	}
	r.Cgroup, r.Labels = layout.Group(d.cgroupParent(), id), boot.Labels
	conn, err := dir.spawn(&r, boot)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // a PID 1 that still waits for its order ends with it
	if err := r.Cgroup.Create(); err != nil {
		return err
	}
	if boot.Favoured {
		if err := r.Cgroup.Weigh(favour); err != nil {
			return err
		}
	}
	if err := r.Cgroup.Add(r.PID); err != nil {
		return err
	}
	if err := connect(r.PID, boot.Connect); err != nil {
		return err
	}
	return dir.release(ctx, conn, order)
}

func bootOrder(id string, dir directory, boot Boot, layout cgroup.Layout) (guest.Boot, error) {
	order := guest.Boot{
		Dir: string(dir), Cgroups: layout, Hostname: boot.Spec.Hostname, UUID: machineUUID(id).String(),
		Files: []guest.File{{Path: fleet.CredentialPath, Mode: 0o600, Content: []byte(boot.Labels.Credential)}},
	}
	for _, layer := range slices.Concat(boot.Layers, []string{boot.Base}) {
		abs, err := filepath.Abs(layer)
		if err != nil {
			return order, err
		}
		order.Layers = append(order.Layers, abs)
	}
	return order, nil
}

// spawn starts and records a PID 1, which waits for its order on the returned connection.
func (dir directory) spawn(r *record, boot Boot) (net.Conn, error) {
	console, err := os.OpenFile(dir.path(consoleFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer console.Close() //nolint:errcheck // PID 1 has its own copy
	if boot.Router == nil {
		if boot.Router, err = os.Open(os.DevNull); err != nil {
			return nil, err
		}
		defer boot.Router.Close() //nolint:errcheck // likewise
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close() //nolint:errcheck // likewise

	program := filepath.Join(boot.Base, guest.Executable)
	r.PID, err = syscall.ForkExec(program, []string{"slipway", "internal", "machine-init"}, &syscall.ProcAttr{
		Files: []uintptr{theirs.Fd(), console.Fd(), console.Fd(), guest.RouterFD: boot.Router.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Cloneflags: namespaces},
	})
	if err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("starting %s in new namespaces: %w", program, err)
	}
	if r.StartTime, err = startTime(r.PID); err == nil {
		err = dir.writeRecord(*r)
	}
	if err != nil {
		_ = ours.Close()
		_, _ = unix.Wait4(r.PID, nil, 0, nil)
		return nil, err
	}
	return ours, nil
}

func socketPair() (net.Conn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "host"), os.NewFile(uintptr(fds[1]), "machine")
	defer ours.Close() //nolint:errcheck // the connection has its own copy
	conn, err := net.FileConn(ours)
	if err != nil {
		_ = theirs.Close()
	}
	return conn, theirs, err
}

func connect(pid int, to func(namespace *os.File) error) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return fmt.Errorf("the machine's PID 1 ended at once: %w", err)
	}
	defer namespace.Close() //nolint:errcheck // only a handle
	return to(namespace)
}

// release gives PID 1 its order and waits for the outcome.
func (dir directory) release(ctx context.Context, conn net.Conn, order guest.Boot) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	// If either fails, PID 1 is gone and its console says more than the error would.
	_ = json.NewEncoder(conn).Encode(order)
	answer, _ := io.ReadAll(conn)
	switch {
	case string(answer) == guest.Ready:
		return nil
	case len(answer) > 0:
		return errors.New(string(answer))
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for the machine's PID 1: %w", ctx.Err())
	}
	console, _ := os.ReadFile(dir.path(consoleFile))
	line, _, _ := strings.Cut(string(console), "\n")
	return fmt.Errorf("the machine's PID 1 ended while starting: %q (log: %s)", line, dir.path(consoleFile))
}
