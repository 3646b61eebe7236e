package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

const (
	markerFile  = "owner.json"
	recordFile  = "boot.json"
	consoleFile = "init.log"
	// stagingDir is where a machine's directory is made and unmade, so that under its real name
	// it never lacks its marker.
	stagingDir = ".staging"
)

var (
	diskDirs = []string{guest.UpperDir, guest.WorkDir, guest.VarDir, guest.RootDir}
	contents = append([]string{recordFile, recordFile + ".new", consoleFile}, diskDirs...)

	// plainName matches what is safe as the name of a file and of a cgroup.
	plainName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
)

// marker proves whose a directory is.
type marker struct {
	Machine      string `json:"machine"`
	Installation string `json:"installation"`
}

// directory is the path of a machine's directory whose marker has been checked.
type directory string

func (dir directory) path(name string) string { return filepath.Join(string(dir), name) }

// open returns fs.ErrNotExist if nothing has the machine's name, and ErrForeign if something else has.
func (d *Driver) open(id string) (directory, error) {
	if !plainName.MatchString(id) {
		return "", fmt.Errorf("%q is not a machine id", id)
	}
	dir := directory(filepath.Join(d.dir, id))
	info, err := os.Lstat(string(dir))
	if err != nil {
		return "", err
	}
	var m marker
	if info.IsDir() {
		data, err := os.ReadFile(dir.path(markerFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		_ = json.Unmarshal(data, &m) // an unreadable marker proves nothing
	}
	if m.Machine != id || d.installation != AnyInstallation && m.Installation != d.installation {
		return "", fmt.Errorf("%s: %w", dir, ErrForeign)
	}
	return dir, nil
}

func (d *Driver) openOrCreate(id string) (directory, error) {
	dir, err := d.open(id)
	if !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	if d.installation == AnyInstallation {
		return "", errors.New("making a machine needs the installation's id")
	}
	staged := d.staged(id)
	if err := errors.Join(os.RemoveAll(staged), os.MkdirAll(staged, 0o700)); err != nil {
		return "", err
	}
	if err := writeMarker(filepath.Join(staged, markerFile), marker{id, d.installation}); err != nil {
		return "", err
	}
	if err := os.Rename(staged, filepath.Join(d.dir, id)); err != nil {
		return "", err
	}
	return d.open(id)
}

func (d *Driver) staged(id string) string { return filepath.Join(d.dir, stagingDir, id) }

// writeMarker syncs, since a marker lost in a power cut would disown the disk beside it.
func writeMarker(path string, m marker) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(m), f.Sync(), f.Close())
}

// makeDisk makes the directories that become / and /var. Users in containers must be able to
// cross them, whatever the umask; the machine's own directory keeps the host's users out.
func (dir directory) makeDisk() error {
	for _, name := range diskDirs {
		if err := errors.Join(os.MkdirAll(dir.path(name), 0o755), os.Chmod(dir.path(name), 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes a stopped machine's directory, the marker last.
func (d *Driver) remove(id string, dir directory) error {
	if err := dir.checkNoMounts(); err != nil {
		return err
	}
	for _, name := range contents {
		if err := os.RemoveAll(dir.path(name)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(string(dir))
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() != markerFile }); i >= 0 {
		return fmt.Errorf("%s: %w", dir.path(entries[i].Name()), ErrForeign)
	}
	staged := d.staged(id)
	if err := errors.Join(os.RemoveAll(staged), os.MkdirAll(filepath.Dir(staged), 0o700)); err != nil {
		return err
	}
	if err := os.Rename(string(dir), staged); err != nil {
		return err
	}
	return os.RemoveAll(staged)
}

// checkNoMounts keeps removal out of a file system that somebody mounted into the machine's disk.
// The machine's own mounts never show on the host.
func (dir directory) checkNoMounts() error {
	resolved, err := filepath.EvalSymlinks(string(dir))
	if err != nil {
		return err
	}
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if point := unescape.Replace(strings.Split(line, " ")[4]); strings.HasPrefix(point+"/", resolved+"/") {
			return fmt.Errorf("the mount at %s: %w", point, ErrForeign)
		}
	}
	return nil
}

func (dir directory) inode() (uint64, error) {
	var stat unix.Stat_t
	if err := unix.Stat(string(dir), &stat); err != nil {
		return 0, &fs.PathError{Op: "stat", Path: string(dir), Err: err}
	}
	return stat.Ino, nil
}
