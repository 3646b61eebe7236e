// Package datadir owns a server's data directory: its layout, its lock, and the proof
// that it belongs to a database.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What a data directory may hold. Purging removes these and nothing else.
const (
	Database = "state.db"
	Images   = "images"
	Registry = "registry"
	Volumes  = "volumes"
	Log      = "server.log"
	Profile  = "profile.json" // how `slipway up` finds a server that somebody else started

	LogEvents = "logs.db"

	machines     = "machines" // the host agent's
	keyFile      = "host.key"
	tunnel       = "tunnel.sock" // the host agent's
	lockFile     = "lock"
	idFile       = "installation"
	newIDFile    = "installation.new"
	lostAndFound = "lost+found" // there if the directory is a file system of its own
)

// The marks go last, so that an interrupted purge can be repeated.
var contents = []string{machines, Volumes, Images, Registry, Database, Database + "-wal", Database + "-shm", LogEvents, LogEvents + "-wal", LogEvents + "-shm", Log, Log + ".1", Profile,
	Database + moved, LogEvents + moved, tunnel, keyFile, newIDFile, idFile, lockFile}

// Dir is a data directory that this process holds.
type Dir struct {
	Path string
	lock *os.File
}

// Open makes the directory if need be, and takes its lock.
func Open(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.MkdirAll(path, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w", err)
	}
	if err := checkAdoptable(path); err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := takeLock(path)
	return &Dir{Path: path, lock: lock}, err
}

// checkAdoptable keeps a mistyped path from being locked away from its users, or purged later.
func checkAdoptable(path string) error {
	if isOurs(path) {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name := entry.Name()
		if name != Log && name != lostAndFound && name != lockFile && (info.Mode().Perm() != 0o700 || slices.Contains(contents, name)) {
			return fmt.Errorf("%s is not a Slipway data directory and already holds %q; give --data-dir an empty or new directory", path, name)
		}
	}
	return err
}

// isOurs reports whether a server has ever started on the directory.
func isOurs(path string) bool {
	return slices.ContainsFunc([]string{idFile, newIDFile}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(path, name))
		return err == nil
	})
}

// File is the path of one of the directory's entries.
func (d *Dir) File(name string) string { return filepath.Join(d.Path, name) }

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Close() }

// Purge deletes what is ours, once no machine is left. It keeps and names anything else.
func (d *Dir) Purge() error {
	for _, name := range contents {
		if err := os.RemoveAll(d.File(name)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(d.Path)
	if err != nil {
		return err
	}
	var foreign []string
	for _, entry := range entries {
		if entry.Name() != lostAndFound {
			foreign = append(foreign, fmt.Sprintf("%q", entry.Name()))
		}
	}
	if len(foreign) > 0 {
		return fmt.Errorf("the state is deleted, but %s is kept because Slipway did not make %s", d.Path, strings.Join(foreign, ", "))
	}
	_ = os.Remove(d.Path) // a mount point stays, and holds nothing
	return nil
}

func (d *Dir) read(name string) (string, error) {
	text, err := os.ReadFile(d.File(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}
