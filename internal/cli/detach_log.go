package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/server/datadir"
)

// maxLog is the size at which the log is set aside, in place of the one before.
const maxLog = 16 << 20

// detachedLog holds the server's log until there is a file for it.
type detachedLog struct {
	mu    sync.Mutex
	early bytes.Buffer
	file  *os.File
	// aliases are descriptors that follow the file, so that a panic's trace lands in it too.
	aliases []int
}

func (l *detachedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return l.early.Write(p)
	}
	if info, err := l.file.Stat(); err == nil && info.Size() >= maxLog {
		_ = os.Rename(l.file.Name(), l.file.Name()+".1") // at worst the log goes on growing
		_ = l.open(l.file.Name())
	}
	return l.file.Write(p)
}

// open leaves the current file in use if it cannot open the next.
func (l *detachedLog) open(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if l.file != nil {
		err = l.file.Close()
	}
	l.file = file
	return errors.Join(err, l.pointAliases())
}

func (l *detachedLog) pointAliases() (err error) {
	for _, fd := range l.aliases {
		err = errors.Join(err, unix.Dup3(int(l.file.Fd()), fd, 0))
	}
	return err
}

func (l *detachedLog) detach(dataDir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.open(filepath.Join(dataDir, datadir.Log)); err != nil {
		return err
	}
	if _, err := l.early.WriteTo(l.file); err != nil {
		return err
	}
	// If `up` was interrupted, this write fails. Unlike one through os.Stdout, it is not fatal.
	_, _ = unix.Write(unix.Stdout, []byte(readyLine))
	l.aliases = []int{unix.Stdout, unix.Stderr}
	return l.pointAliases()
}
