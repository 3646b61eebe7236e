package network

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

// TunnelSocket is the name of the tunnel's control socket in the data directory.
const TunnelSocket = "tunnel.sock"

const controlTimeout = 30 * time.Second

// ErrNoTunnel reports that no tunnel runs for a data directory.
var ErrNoTunnel = errors.New("no tunnel is running")

// control is one connection to the tunnel's process.
type control struct {
	net.Conn
	replies *bufio.Reader
	pid     int
}

// atSocket gives fn a path to the control socket that is short enough, however long the directory's is.
func atSocket(dir string, fn func(path string) error) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer handle.Close() //nolint:errcheck // only a handle
	return withFD(handle, func(fd int) error { return fn(fmt.Sprintf("/proc/self/fd/%d/%s", fd, TunnelSocket)) })
}

func dialTunnel(dir string) (*control, error) {
	c := &control{}
	err := atSocket(dir, func(path string) (err error) {
		c.Conn, err = net.Dial("unix", path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, ErrNoTunnel
	} else if err != nil {
		return nil, err
	}
	c.replies = bufio.NewReader(c)
	if err = c.SetDeadline(time.Now().Add(controlTimeout)); err == nil {
		_, err = fmt.Fscanln(c.replies, &c.pid)
	}
	if err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("the tunnel does not answer: %w", err)
	}
	return c, nil
}

// ask sends one operation of WireGuard's configuration protocol, and returns the lines of the reply.
func ask(dir, operation string) (lines []string, err error) {
	c, err := dialTunnel(dir)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	_, err = io.WriteString(c, operation+"\n")
	for err == nil {
		var line string
		line, err = c.replies.ReadString('\n')
		var errno int
		if _, other := fmt.Sscanf(line, "errno=%d", &errno); other != nil {
			lines = append(lines, strings.TrimSpace(line))
		} else if errno != 0 {
			return nil, unix.Errno(-errno)
		} else {
			return lines, nil
		}
	}
	return nil, err
}

// tunnelGroup keeps the tunnel from being killed with the server's unit or session.
func tunnelGroup(dir string) (cgroup.Group, error) {
	layout, err := cgroup.Detect()
	sum := sha256.Sum256([]byte(dir))
	return layout.Group(fmt.Sprintf("slipway-%x", sum[:6]), "tunnel"), err
}

func startTunnel(dir string) (*control, error) {
	group, err := tunnelGroup(dir)
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	cmd := exec.Command("/proc/self/exe", "internal", "tunnel")
	cmd.Args[0], cmd.Dir, cmd.Env, cmd.Stderr = "slipway", "/", []string{}, &complaint
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles, err = tunnelFiles(dir)
	if err == nil {
		err = inside(cmd.ExtraFiles[0], cmd.Start)
	}
	for _, f := range cmd.ExtraFiles {
		_ = f.Close()
	}
	if err != nil {
		return nil, err
	}
	var c *control
	if err = errors.Join(group.Create(), group.Add(cmd.Process.Pid)); err == nil {
		c, err = dialTunnel(dir)
	}
	if err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	go cmd.Wait() //nolint:errcheck // only reaps it; its control connection tells of its end
	return c, nil
}

// tunnelFiles returns the descriptors from meshFD on. The caller closes them, after an error too.
func tunnelFiles(dir string) ([]*os.File, error) {
	mesh, err1 := newNamespace()
	host, err2 := os.Open(ownNamespace)
	var socket *os.File
	err3 := atSocket(dir, func(path string) error {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return errors.Join(err, listener.Close())
	})
	return []*os.File{mesh, host, socket}, errors.Join(err1, err2, err3)
}

// TunnelPID returns the process of a data directory's tunnel, or ErrNoTunnel.
func TunnelPID(dir string) (int, error) {
	c, err := dialTunnel(dir)
	if err != nil {
		return 0, err
	}
	return c.pid, c.Close()
}

// StopTunnel ends a data directory's tunnel, if it has one, and leaves nothing of it.
func StopTunnel(dir string) error {
	socket := filepath.Join(dir, TunnelSocket)
	if _, err := os.Lstat(socket); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	pid, err := TunnelPID(dir)
	if err == nil {
		err = unix.Kill(pid, unix.SIGKILL)
	}
	if err != nil && !errors.Is(err, ErrNoTunnel) {
		return fmt.Errorf("stopping the tunnel: %w", err)
	}
	group, err := tunnelGroup(dir)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	if err := group.Remove(ctx); err != nil {
		return err
	}
	return os.Remove(socket)
}
