package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// writtenPath lists the files that came from a spec, so that one which the spec drops is
// removed even if the machine was off at the time.
const writtenPath = stateDir + "/files.json"

func syncFiles(files []File) error {
	var before, now []string
	if data, err := os.ReadFile(writtenPath); err == nil {
		_ = json.Unmarshal(data, &before) // a list torn by a power cut only leaves old files behind
	}
	for _, f := range files {
		now = append(now, f.Path)
	}
	for _, path := range before {
		if slices.Contains(now, path) {
			continue
		}
		if _, err := os.Lstat(path); err != nil {
			continue // it could not be written either
		}
		if err := unix.Unlink(path); err != nil && !errors.Is(err, unix.EISDIR) {
			return fmt.Errorf("removing %s: %w", path, err)
		}
	}
	if err := writeJSON(writtenPath, now); err != nil {
		return err
	}
	for _, f := range files {
		if err := f.write(); err != nil {
			return err
		}
	}
	return nil
}

// write replaces the file in one step, and leaves it alone if it is already right: programs
// watch their certificates.
func (f File) write() error {
	if f.inPlace() {
		return nil
	}
	if err := f.replace(); err != nil {
		return fmt.Errorf("writing %s: %w", f.Path, err)
	}
	return nil
}

func (f File) inPlace() bool {
	info, err := os.Lstat(f.Path)
	if err != nil || info.Mode() != fs.FileMode(f.Mode) {
		return false
	}
	content, err := os.ReadFile(f.Path)
	return err == nil && bytes.Equal(content, f.Content)
}

func (f File) replace() error {
	dir := path.Dir(f.Path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, ".slipway-*")
	if err != nil {
		return err
	}
	_, err = tmp.Write(f.Content)
	if err = errors.Join(err, tmp.Chmod(fs.FileMode(f.Mode)), tmp.Close()); err == nil {
		err = os.Rename(tmp.Name(), f.Path)
	}
	if err != nil {
		_ = os.Remove(tmp.Name())
	}
	return err
}

func writeJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return File{Path: path, Mode: 0o600, Content: data}.write()
}
