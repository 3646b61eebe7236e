package component

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// baseGrace covers the time between a call of Base and the mount that follows it, many times over.
const baseGrace = time.Hour

// pruneBases removes the bases that were last asked for before cutoff and that no machine runs on.
// It needs the bases' lock. What it cannot remove costs only space, so it reports nothing.
func (c *Cache) pruneBases(cutoff time.Time) {
	bases, _ := os.ReadDir(c.path(basesDir))
	for _, base := range bases {
		info, err := base.Info()
		dir := c.path(basesDir, base.Name())
		if err == nil && info.ModTime().Before(cutoff) && !isOpen(filepath.Join(dir, SlipwayPath)) && !isMounted(base.Name()) {
			c.discard(filepath.Join(derivedDir, base.Name()))
			c.discard(filepath.Join(basesDir, base.Name()))
		}
	}
	links, _ := os.ReadDir(c.path(baseIndexDir))
	for _, link := range links {
		if path := c.path(baseIndexDir, link.Name()); !isDir(path) {
			_ = os.Remove(path)
		}
	}
	c.sweep()
}

// discard moves an entry to where the next sweep finds it, so that it is never seen half removed.
func (c *Cache) discard(entry string) {
	_ = os.Rename(c.path(entry), c.path(stagingDir, "discarded_"+flatName(entry)))
}

// isMounted reports whether the root of any process that we can see has the base among its layers.
func isMounted(base string) bool {
	processes, err := os.ReadDir("/proc")
	for _, p := range processes {
		if _, err := os.Lstat(filepath.Join("/proc", p.Name(), "root", MarkerDir, base)); err == nil {
			return true
		}
	}
	return err != nil
}

// isOpen also notices a machine in a PID namespace that we cannot see into: the kernel grants
// a write lease only on a file that nobody else has open or runs. In doubt it answers yes.
func isOpen(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close() //nolint:errcheck // read only; closing ends the lease
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	return err != nil
}
