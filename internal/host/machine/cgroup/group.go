package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Group is one machine's cgroup: a directory in each hierarchy, below a parent that
// the machines of one data directory share.
type Group []string

// parents keeps the removal of a last machine from taking the parent that a new one has just made.
var parents sync.Mutex

// Create makes the group and its parent.
func (g Group) Create() error {
	parents.Lock()
	defer parents.Unlock()
	v2 := fsType(Root) == unix.CGROUP2_SUPER_MAGIC
	for _, dir := range g {
		for _, d := range []string{path.Dir(dir), dir} {
			if err := create(d, v2); err != nil {
				return fmt.Errorf("making cgroup %s: %w", d, err)
			}
		}
	}
	return nil
}

func create(dir string, v2 bool) error {
	if v2 {
		if err := delegate(path.Dir(dir)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if v2 || !has(dir, "cpuset.cpus") {
		return nil
	}
	// A v1 cpuset starts with no CPUs and no memory, and then admits no process.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		if err := write(dir, file, strings.Join(words(path.Join(dir, "..", file)), "")); err != nil {
			return err
		}
	}
	return nil
}

// delegate lets the children of a v2 cgroup use the controllers that Kubernetes knows. It is one
// write, so that a cgroup with processes in it refuses them all instead of turning threaded.
func delegate(dir string) error {
	enabled := words(path.Join(dir, "cgroup.subtree_control"))
	var enable []string
	for _, c := range words(path.Join(dir, "cgroup.controllers")) {
		if (slices.Contains(neededV2, c) || c == "io" || c == "hugetlb") && !slices.Contains(enabled, c) {
			enable = append(enable, "+"+c)
		}
	}
	if len(enable) == 0 {
		return nil
	}
	err := write(dir, "cgroup.subtree_control", strings.Join(enable, " "))
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("%s holds processes, so it cannot hand controllers down; in a container, move them to a child cgroup first: %w", dir, err)
	}
	return err
}

// Weigh gives the group so many times the usual share of the CPU, when its siblings compete for it.
func (g Group) Weigh(times int) error {
	for _, dir := range g {
		for file, usual := range map[string]int{"cpu.weight": 100, "cpu.shares": 1024} {
			if has(dir, file) {
				return write(dir, file, strconv.Itoa(times*usual))
			}
		}
	}
	return nil
}

// Add moves a process into the group.
func (g Group) Add(pid int) error {
	for _, dir := range g {
		if err := write(dir, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return fmt.Errorf("joining the machine's cgroup: %w", err)
		}
	}
	return nil
}

// Remove deletes the group with everything below it, and its parent if no other machine uses
// that. It waits for processes that are on their way out, and is safe to repeat.
func (g Group) Remove(ctx context.Context) error {
	for _, dir := range g {
		for _, d := range slices.Backward(tree(dir)) {
			if err := rmdir(ctx, d); err != nil {
				return fmt.Errorf("removing cgroup %s: %w", d, err)
			}
		}
	}
	parents.Lock()
	defer parents.Unlock()
	for _, dir := range g {
		err := unix.Rmdir(path.Dir(dir))
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("removing cgroup %s: %w", path.Dir(dir), err)
		}
	}
	return nil
}

func rmdir(ctx context.Context, dir string) error {
	for {
		err := unix.Rmdir(dir)
		if err == nil || errors.Is(err, unix.ENOENT) {
			return nil
		}
		if !errors.Is(err, unix.EBUSY) || !pause(ctx) {
			return err
		}
	}
}

// tree lists dir and the cgroups below it, parents first. Those that vanish meanwhile are left out.
func tree(dir string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	dirs := []string{dir}
	for _, e := range entries {
		if e.IsDir() {
			dirs = append(dirs, tree(path.Join(dir, e.Name()))...)
		}
	}
	return dirs
}

// pause waits between two looks at a control file, and reports whether to look again.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(5 * time.Millisecond):
		return true
	}
}
