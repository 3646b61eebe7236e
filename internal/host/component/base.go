package component

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Base returns the layer at the bottom of every machine and system image: the host's tools with
// their loader and libraries, the running executable at SlipwayPath, and a minimal /etc.
// Its name is a digest of its content. Once it exists, a call costs a few system calls. Call it
// for each use: a base that nobody has asked for or mounted for an hour may be removed.
func (c *Cache) Base(ctx context.Context) (string, error) {
	// The link in /proc still opens after the executable was replaced, and means
	// the same to the loader that we run as it does to us.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return "", err
	}
	programs := map[string]string{SlipwayPath: filepath.Join("/proc", self, "exe")}
	for _, t := range HostTools() {
		path, err := t.Find()
		if err != nil {
			return "", err
		}
		programs["/usr/bin/"+t.Name] = path
	}
	for _, t := range VolumeTools() {
		if path, err := t.Find(); err == nil {
			programs["/usr/bin/"+t.Name] = path
		}
	}
	dir, err := c.baseOf(ctx, programs)
	if err != nil {
		return "", fmt.Errorf("preparing the base layer in %s: %w", c.dir, err)
	}
	return dir, nil
}

// baseOf holds one lock for all bases, which also keeps pruning from racing with a new use.
func (c *Cache) baseOf(ctx context.Context, programs map[string]string) (string, error) {
	key, err := fingerprint(programs)
	if err != nil {
		return "", err
	}
	unlock, err := c.lock(ctx, basesDir)
	if err != nil {
		return "", err
	}
	defer unlock()

	link := c.path(baseIndexDir, key)
	if !isDir(link) {
		if err := c.buildBase(ctx, programs, link); err != nil {
			return "", err
		}
		defer c.pruneBases(time.Now().Add(-baseGrace)) // after the new one is marked as used
	}
	target, err := os.Readlink(link)
	if err != nil {
		return "", err
	}
	dir, now := c.path(baseIndexDir, target), time.Now()
	return dir, os.Chtimes(dir, now, now)
}

func (c *Cache) buildBase(ctx context.Context, programs map[string]string, link string) error {
	l, err := planBase(ctx, programs)
	if err != nil {
		return err
	}
	digest, err := l.digest()
	if err != nil {
		return err
	}
	l[filepath.Join(MarkerDir, digest)] = baseFile{mode: 0o644}
	entry := filepath.Join(basesDir, digest)
	if _, err := c.once(ctx, entry, func(s staging) error { return l.write(s.out) }); err != nil {
		return err
	}
	if err := mkdirAll(filepath.Dir(link)); err != nil {
		return err
	}
	if err := os.RemoveAll(link); err != nil {
		return err
	}
	return os.Symlink(filepath.Join("..", entry), link)
}

// fingerprint changes whenever one of the programs does, without reading them. An upgrade of a
// library alone goes unnoticed, which is harmless: the copies still fit each other.
func fingerprint(programs map[string]string) (string, error) {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		var st unix.Stat_t
		if err := unix.Stat(programs[name], &st); err != nil {
			return "", fmt.Errorf("%s: %w", programs[name], err)
		}
		_, _ = fmt.Fprintln(hash, name, st.Dev, st.Ino, st.Size, st.Mtim)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}
