package cgroup

import (
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const mountFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// Mount shows a machine its own part of every hierarchy at Root. The caller is the machine's
// only process, and has entered a cgroup namespace rooted at the machine's group.
func (l Layout) Mount() error {
	if l.V2() {
		return mountV2()
	}
	if err := unix.Mount("tmpfs", Root, "tmpfs", mountFlags, "mode=755"); err != nil {
		return fmt.Errorf("mounting %s: %w", Root, err)
	}
	for _, h := range l {
		if err := h.mount(); err != nil {
			return fmt.Errorf("mounting %s: %w", h.Mount, err)
		}
	}
	return nil
}

// mountV2 leaves the top cgroup empty, since only then can the kubelet's cgroups have controllers.
func mountV2() error {
	if err := unix.Mount("cgroup2", Root, "cgroup2", mountFlags, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", Root, err)
	}
	leaf := path.Join(Root, "system")
	if err := os.Mkdir(leaf, 0o755); err != nil {
		return err
	}
	if err := write(leaf, "cgroup.procs", "0"); err != nil {
		return err
	}
	return delegate(Root)
}

func (h Hierarchy) mount() error {
	name := path.Base(h.Mount)
	dir := path.Join(Root, name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if len(h.Options) == 0 {
		return unix.Mount("cgroup2", dir, "cgroup2", mountFlags, "")
	}
	// Controllers that share a hierarchy are each looked for under their own name.
	for _, controller := range h.Options {
		if controller != name && !strings.HasPrefix(controller, "name=") {
			if err := os.Symlink(name, path.Join(Root, controller)); err != nil {
				return err
			}
		}
	}
	return unix.Mount("cgroup", dir, "cgroup", mountFlags, strings.Join(h.Options, ","))
}
