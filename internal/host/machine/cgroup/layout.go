// Package cgroup gives each machine a control group of its own, on cgroup v2 and on v1.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Root is where cgroups are mounted, on the host and inside a machine.
const Root = "/sys/fs/cgroup"

// A kubelet, or the freezing of a machine, fails without these.
var (
	neededV1 = []string{"cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids"}
	neededV2 = []string{"cpu", "cpuset", "memory", "pids"}
)

// ErrReadOnly means that no cgroup can be made here, even by root.
var ErrReadOnly = errors.New("the cgroup file system at " + Root + " is read-only, and every machine needs a cgroup of its own")

// Hierarchy is one mounted tree of cgroups.
type Hierarchy struct {
	Mount   string   `json:"mount"`
	Options []string `json:"options"` // v1's controllers and name=; none for cgroup2
	Base    string   `json:"base"`    // the directory below which Slipway makes its cgroups
}

// Layout is the host's hierarchies: one on cgroup v2, several on v1.
type Layout []Hierarchy

// Detect finds the hierarchies that this process belongs to.
func Detect() (Layout, error) {
	if fsType(Root) == unix.CGROUP2_SUPER_MAGIC {
		// A cgroup that holds the server cannot hand controllers down, and systemd kills
		// everything below it with the server's unit or session.
		return Layout{{Mount: Root, Base: Root}}, nil
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, fmt.Errorf("this kernel has no cgroups: %w", err)
	}
	var layout Layout
	for line := range strings.Lines(string(memberships)) {
		if h, ok := mounted(parseMembership(line)); ok {
			layout = append(layout, h)
		}
	}
	if len(layout) == 0 {
		return nil, errors.New("no cgroup file system is mounted at " + Root)
	}
	return layout, nil
}

// parseMembership reads a line of /proc/self/cgroup on a v1 host. Machines stay below the
// server's cgroup where that carries limits, and leave it where it only says what to kill.
func parseMembership(line string) (name string, options []string, below string) {
	_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
	list, own, _ := strings.Cut(rest, ":")
	if list == "" {
		return "unified", nil, "/"
	}
	options = strings.Split(list, ",")
	if name, ok := strings.CutPrefix(options[0], "name="); ok {
		return name, options, "/"
	}
	return options[0], options, own
}

func mounted(name string, options []string, below string) (Hierarchy, bool) {
	mount := path.Join(Root, name)
	// Controllers that share a hierarchy are links to it.
	if target, err := os.Readlink(mount); err == nil {
		mount = path.Join(Root, strings.TrimPrefix(target, Root))
	}
	if t := fsType(mount); t != unix.CGROUP_SUPER_MAGIC && t != unix.CGROUP2_SUPER_MAGIC {
		return Hierarchy{}, false
	}
	base := path.Join(mount, below)
	if _, err := os.Stat(base); err != nil {
		base = mount // a container's mount starts at its own cgroup
	}
	return Hierarchy{Mount: mount, Options: options, Base: base}, true
}

// V2 reports whether the host has the unified hierarchy alone.
func (l Layout) V2() bool { return len(l) == 1 && l[0].Mount == Root }

// Check says why machines cannot have cgroups here. It needs no privilege.
func (l Layout) Check() error {
	var have []string
	for _, h := range l {
		var fs unix.Statfs_t
		if err := unix.Statfs(h.Mount, &fs); err != nil {
			return fmt.Errorf("inspecting %s: %w", h.Mount, err)
		}
		if fs.Flags&unix.ST_RDONLY != 0 {
			return ErrReadOnly
		}
		have = append(have, h.Options...)
	}
	needed := neededV1
	if l.V2() {
		needed, have = neededV2, words(path.Join(Root, "cgroup.controllers"))
	}
	missing := slices.DeleteFunc(slices.Clone(needed), func(c string) bool { return slices.Contains(have, c) })
	if len(missing) > 0 {
		return fmt.Errorf("these cgroup controllers are not available: %s", strings.Join(missing, ", "))
	}
	return nil
}

// Group names the cgroup parent/name in every hierarchy, without making it.
func (l Layout) Group(parent, name string) Group {
	var g Group
	for _, h := range l {
		g = append(g, path.Join(h.Base, parent, name))
	}
	return g
}

func fsType(path string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return 0
	}
	return fs.Type
}

// words returns the fields of a control file, and none if it cannot be read.
func words(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.Fields(string(data))
}

// write sets an existing control file.
func write(dir, file, value string) error {
	f, err := os.OpenFile(path.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

func has(dir, file string) bool {
	_, err := os.Stat(path.Join(dir, file))
	return err == nil
}
