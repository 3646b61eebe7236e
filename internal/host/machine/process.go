package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// process is a handle on one process, which no later process with its PID can be mistaken for.
type process struct {
	pid   int
	pidfd *os.File
}

// findProcess returns ErrNotRunning unless the process that started at that time is alive.
func findProcess(pid int, started string) (*process, error) {
	if pid <= 0 {
		return nil, ErrNotRunning
	}
	fd, err := unix.PidfdOpen(pid, 0)
	// A PID that now names a thread gives EINVAL or ENOENT, depending on the kernel.
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil, ErrNotRunning
	}
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, fmt.Errorf("opening process %d: %w", pid, err)
	}
	p := &process{pid, os.NewFile(uintptr(fd), "pidfd")}
	// Checked after the handle is open, so that the answer is about the handle's process.
	now, err := startTime(pid)
	if err == nil && (now != started || exited(uintptr(fd))) {
		err = ErrNotRunning
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func startTime(pid int) (string, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return "", ErrNotRunning
	}
	if err != nil {
		return "", err
	}
	// The start time is field 22, and the name in field 2 may hold anything.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 20 {
		return "", fmt.Errorf("/proc/%d/stat has no start time", pid)
	}
	return fields[19], nil
}

// exited reports whether the process has ended, and reaps it if it is our child.
func exited(pidfd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return false
		}
		_ = unix.Waitid(unix.P_PIDFD, int(pidfd), new(unix.Siginfo), unix.WEXITED|unix.WNOHANG, nil)
		return true
	}
}

// signal succeeds too if the process has ended.
func (p *process) signal(sig unix.Signal) error {
	raw, err := p.pidfd.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	if err := raw.Control(func(fd uintptr) { sendErr = unix.PidfdSendSignal(int(fd), sig, nil, 0) }); err != nil {
		return err
	}
	if sendErr != nil && !errors.Is(sendErr, unix.ESRCH) {
		return fmt.Errorf("signalling process %d: %w", p.pid, sendErr)
	}
	return nil
}

// watch returns a channel that is closed when the process has ended or the handle is closed.
// It costs no thread.
func (p *process) watch() <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if raw, err := p.pidfd.SyscallConn(); err == nil {
			_ = raw.Read(exited)
		}
	}()
	return done
}

// wait reports whether the process ended before ctx did.
func (p *process) wait(ctx context.Context) bool {
	select {
	case <-p.watch():
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *process) close() { _ = p.pidfd.Close() }
