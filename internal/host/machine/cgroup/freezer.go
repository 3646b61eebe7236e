package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// freezer is the part of a group that can suspend its processes.
type freezer struct {
	dir            string
	control        string
	frozen, thawed string
	report, done   string // the file that says when all have stopped, and its words then
}

func (g Group) freezer() (freezer, bool) {
	if i := slices.IndexFunc(g, func(dir string) bool { return has(dir, "freezer.state") }); i >= 0 {
		return freezer{g[i], "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"}, true
	}
	if len(g) == 1 && has(g[0], "cgroup.freeze") {
		return freezer{g[0], "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"}, true
	}
	return freezer{}, false
}

func (f freezer) settled() bool {
	return strings.Contains(strings.Join(words(path.Join(f.dir, f.report)), " "), f.done)
}

// Freeze returns once every process of the group is suspended. On failure none is.
func (g Group) Freeze(ctx context.Context) error {
	f, ok := g.freezer()
	if !ok {
		return errors.New("the machine's cgroup has no freezer")
	}
	for {
		// v1 can miss a process that forks meanwhile, so the order is given again each time.
		if err := write(f.dir, f.control, f.frozen); err != nil {
			return err
		}
		if f.settled() {
			return nil
		}
		if !pause(ctx) {
			return errors.Join(fmt.Errorf("freezing %s: %w", f.dir, ctx.Err()), g.Thaw())
		}
	}
}

// Frozen reports whether the group is suspended.
func (g Group) Frozen() bool {
	f, ok := g.freezer()
	return ok && f.settled()
}

// Thaw undoes Freeze. Containers that were paused on their own stay so.
func (g Group) Thaw() error {
	f, ok := g.freezer()
	if !ok {
		return nil
	}
	return write(f.dir, f.control, f.thawed)
}

// ThawAll also thaws every cgroup below the group: on v1, a frozen process does not act on SIGKILL.
func (g Group) ThawAll() error {
	f, ok := g.freezer()
	if !ok {
		return nil
	}
	for _, dir := range tree(f.dir) {
		err := write(dir, f.control, f.thawed)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENODEV) {
			return err
		}
	}
	return nil
}
