package component

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The cache's directories. An entry is a directory below one of the first three, named by
// its path from the cache's root. It appears by one rename, so it is whole or absent.
const (
	componentsDir = "components"
	basesDir      = "bases"
	derivedDir    = "derived"
	baseIndexDir  = "base-index"
	locksDir      = "locks"
	stagingDir    = "staging"
)

const lockPoll = 10 * time.Millisecond

// staging is the private space of one install.
type staging struct {
	out     string // becomes the entry
	scratch string // is thrown away
}

func (c *Cache) path(elem ...string) string {
	return filepath.Join(c.dir, filepath.Join(elem...))
}

// once calls fill unless the entry exists, and returns the entry's path.
func (c *Cache) once(ctx context.Context, entry string, fill func(staging) error) (string, error) {
	dir := c.path(entry)
	if isDir(dir) {
		return dir, nil
	}
	unlock, err := c.lock(ctx, flatName(entry))
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := c.install(entry, fill); err != nil {
		return "", err
	}
	return dir, nil
}

// install needs the entry's lock.
func (c *Cache) install(entry string, fill func(staging) error) error {
	dir := c.path(entry)
	if isDir(dir) {
		return nil
	}
	c.sweep()
	root := c.path(stagingDir, flatName(entry))
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	defer os.RemoveAll(root) //nolint:errcheck // the next sweep tries again
	s := staging{out: filepath.Join(root, "out"), scratch: filepath.Join(root, "scratch")}
	if err := errors.Join(mkdirAll(s.out), mkdirAll(filepath.Dir(dir))); err != nil {
		return err
	}
	if err := fill(s); err != nil {
		return err
	}
	return os.Rename(s.out, dir)
}

// sweep removes what interrupted installs left. A staging directory
// is live exactly while the lock of the same name is held.
func (c *Cache) sweep() {
	leftovers, _ := os.ReadDir(c.path(stagingDir))
	for _, e := range leftovers {
		if unlock, err := c.tryLock(e.Name()); err == nil {
			_ = os.RemoveAll(c.path(stagingDir, e.Name())) // only space is lost if this fails
			unlock()
		}
	}
}

// lock polls, because a blocked flock cannot be cancelled.
func (c *Cache) lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		unlock, err := c.tryLock(name)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the holder of %s: %w", c.path(locksDir, name), context.Cause(ctx))
		case <-time.After(lockPoll):
		}
	}
}

func (c *Cache) tryLock(name string) (unlock func(), err error) {
	if err := mkdirAll(c.path(locksDir)); err != nil {
		return nil, err
	}
	// Whoever can open a lock file can hold it, so others may not even read it.
	f, err := os.OpenFile(c.path(locksDir, name), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = f.Close()
		return nil, err
	}
	return func() {
		// A child between fork and exec shares the descriptor, and would keep the lock past Close.
		_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
		_ = f.Close()
	}, nil
}

func flatName(entry string) string { return strings.ReplaceAll(entry, "/", "_") }
