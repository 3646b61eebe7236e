package machine

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
)

const plugTimeout = 10 * time.Second

// Plug puts a running machine that was booted without a router into a VPC. The arguments are as in Boot.
// The labels are recorded last, so after a failure or a crash the machine still counts as unplugged.
func (d *Driver) Plug(id string, labels Labels, router *os.File, to func(namespace *os.File) error) error {
	r, init, err := d.running(id)
	if err != nil {
		return err
	}
	defer init.close()
	if err := handOver(r.PID, router); err != nil {
		return fmt.Errorf("handing the VPC to the machine's PID 1: %w", err)
	}
	if err := connect(r.PID, to); err != nil {
		return err
	}
	r.Labels = labels
	return r.dir.writeRecord(r.record)
}

func handOver(pid int, router *os.File) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/%d/root%s", pid, guest.PlugPath)})
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // the answer says whether all arrived
	if err := conn.SetDeadline(time.Now().Add(plugTimeout)); err != nil {
		return err
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(router.Fd())), nil); err != nil {
		return err
	}
	answer, err := io.ReadAll(conn)
	if err == nil && string(answer) != guest.Ready {
		err = errors.New("it answered: " + string(answer))
	}
	return err
}
