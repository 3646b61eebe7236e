package component

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// mkdirAll makes directories that everybody can read, whatever the umask that sudo left us.
func mkdirAll(dir string) error {
	if isDir(dir) {
		return nil
	}
	if err := mkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !isDir(dir) {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// writeFile syncs, so that a power cut after an entry's rename cannot leave it with empty files.
func writeFile(path string, mode fs.FileMode, content io.Reader) error {
	if err := mkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Chmod(mode), f.Sync(), f.Close())
}

// adopt copies a file out of a directory that the invoker controls. It takes regular
// files only, so that a link cannot make root publish a file that the invoker may not read.
func adopt(scratch, name, to string) error {
	dir, err := os.Open(scratch)
	if err != nil {
		return err
	}
	defer dir.Close() //nolint:errcheck // read only
	fd, err := unix.Openat2(int(dir.Fd()), name, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
	if errors.Is(err, unix.ELOOP) {
		return fmt.Errorf("%s is not a regular file", name)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	f := os.NewFile(uintptr(fd), name)
	defer f.Close() //nolint:errcheck // read only
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	return writeFile(to, 0o755, f)
}
