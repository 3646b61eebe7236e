package disk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestADiskIsNotReleasedWhileItsDeviceCannotBeLookedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "vol-0")
	var usual unix.Rlimit
	if err := errors.Join(os.WriteFile(path, nil, 0o600), unix.Getrlimit(unix.RLIMIT_NOFILE, &usual)); err != nil {
		t.Fatal(err)
	}
	withdrawn := false
	withdraw := func() error { withdrawn = true; return nil }

	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	problem := release(path, withdraw)
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if !errors.Is(problem, unix.EMFILE) || withdrawn {
		t.Errorf("with no descriptor left, got %v and withdrawn = %t", problem, withdrawn)
	}
	if err := release(path, withdraw); err != nil || !withdrawn {
		t.Errorf("for a file with no device, got %v and withdrawn = %t", err, withdrawn)
	}
}
