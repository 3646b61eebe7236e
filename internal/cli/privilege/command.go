package privilege

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Command prepares a program as the user's shell would run it: from their PATH, with their
// variables and with none of root's rights. It ends when the thread that starts it does.
func (u User) Command(program string, args ...string) (*exec.Cmd, error) {
	path, err := u.lookPath(program)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{program}, args...), Env: u.Env, SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}}
	if u.UID != os.Geteuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID), Groups: u.groups()}
	}
	return cmd, nil
}

func (u User) lookPath(program string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	for _, dir := range filepath.SplitList(u.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("there is no program %q on PATH", program)
}

// groups is empty for a user whom the system does not list.
func (u User) groups() (ids []uint32) {
	entry, err := user.LookupId(strconv.Itoa(u.UID))
	if err != nil {
		return nil
	}
	listed, _ := entry.GroupIds()
	for _, text := range listed {
		if id, err := strconv.ParseUint(text, 10, 32); err == nil {
			ids = append(ids, uint32(id))
		}
	}
	return ids
}

// InForeground reports whether a terminal sends its interrupts to this process's whole group.
func InForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close() //nolint:errcheck // only asked
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
