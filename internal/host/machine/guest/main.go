package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// Executable is the program that runs as PID 1.
const Executable = pinned.BinDir + "/slipway"

// enteredVariable marks the second of PID 1's two stages.
const enteredVariable = "MACHINE_ROOT_ENTERED"

// Main runs as PID 1 until the machine is shut down. It first builds and enters the machine's
// root, and then executes itself from there, so that it keeps nothing of the host open.
func Main() error {
	if os.Getpid() != 1 {
		return errors.New("machine-init runs only as the first process of a machine that the server starts")
	}
	stage := enter
	if os.Getenv(enteredVariable) != "" {
		stage = supervise
	}
	err := stage()
	if err != nil {
		answer(err.Error())
	}
	return err
}

// answer ends the conversation with the host, which may have died and so is not required to listen.
func answer(text string) {
	_, _ = os.Stdin.WriteString(text)
	_ = unix.Shutdown(unix.Stdin, unix.SHUT_RDWR)
}

func enter() error {
	// The cgroup namespace belongs to this thread alone until exec makes it the whole process.
	runtime.LockOSThread()
	unix.Umask(0o022)
	var boot Boot
	if err := json.NewDecoder(os.Stdin).Decode(&boot); err != nil {
		return fmt.Errorf("waiting for the host: %w", err)
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("making a cgroup namespace: %w", err)
	}
	if err := unix.Sethostname([]byte(boot.Hostname)); err != nil {
		return fmt.Errorf("setting the host name %q: %w", boot.Hostname, err)
	}
	if err := buildRoot(boot); err != nil {
		return err
	}
	for _, f := range boot.Files {
		if err := f.write(); err != nil {
			return err
		}
	}
	if err := dropDescriptors(); err != nil {
		return err
	}
	err := unix.Exec(Executable, os.Args, []string{enteredVariable + "=1"})
	return fmt.Errorf("running %s in the machine: %w", Executable, err)
}

// dropDescriptors lets go, at exec, of whatever the server itself had inherited, such as a lock.
func dropDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, e := range entries {
		if fd, err := strconv.Atoi(e.Name()); err == nil && fd > RouterFD {
			unix.CloseOnExec(fd)
		}
	}
	return nil
}

func supervise() error {
	unix.CloseOnExec(RouterFD)
	if err := errors.Join(raiseFileLimit(), offerPlug()); err != nil {
		return err
	}
	reload, shutdown := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(reload, unix.SIGHUP)
	signal.Notify(shutdown, unix.SIGTERM, unix.SIGINT)

	s := &supervisor{reaper: startReaper()}
	if err := s.reload(); err != nil {
		return err
	}
	answer(Ready)
	for {
		select {
		case <-reload:
			_ = s.reload() // the host reads the error in the status file
		case <-shutdown:
			s.stopAll()
			return nil
		}
	}
}

// raiseFileLimit keeps containers from inheriting the 1,024 open files of a login shell.
func raiseFileLimit() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("reading the limit on open files: %w", err)
	}
	limit.Cur = min(limit.Max, 65536)
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("raising the limit on open files: %w", err)
	}
	return nil
}
