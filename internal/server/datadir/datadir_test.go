package datadir_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func claimed(t *testing.T) *datadir.Dir {
	t.Helper()
	dir, err := datadir.Open(filepath.Join(t.TempDir(), "data"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Close() })
	if err := dir.Claim(); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestADirectoryKeepsToItsDatabase(t *testing.T) {
	dir, db := claimed(t), storetest.Open(t)
	id, err := dir.Pair(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	// This is what a crash between the database's commit and the rename leaves.
	if err := errors.Join(os.Rename(dir.File("installation"), dir.File("installation.new")), dir.Claim()); err != nil {
		t.Fatal(err)
	}
	if again, err := dir.Pair(t.Context(), db); err != nil || again != id {
		t.Errorf("got %q, %v; want %q", again, err, id)
	}
	_, err = dir.Pair(t.Context(), storetest.Open(t))
	check.ErrorSays(t, err, "the database is empty")
	_, err = claimed(t).Pair(t.Context(), db)
	check.ErrorSays(t, err, "belongs to installation "+id)
}

func TestSomebodyElsesDirectoryIsLeftAlone(t *testing.T) {
	path := t.TempDir()
	if err := errors.Join(os.Chmod(path, 0o755), os.WriteFile(filepath.Join(path, "thesis.txt"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err := datadir.Open(path)
	check.ErrorSays(t, err, "thesis.txt")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("the directory is now %v, %v", info.Mode(), err)
	}
}

func TestPurgeKeepsAndNamesAForeignFile(t *testing.T) {
	dir := claimed(t)
	if err := errors.Join(os.WriteFile(dir.File("notes"), nil, 0o600), os.WriteFile(dir.File(datadir.Database), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	check.ErrorSays(t, dir.Purge(), `"notes"`)
	if left, err := os.ReadDir(dir.Path); err != nil || len(left) != 1 || left[0].Name() != "notes" {
		t.Errorf("left %v, %v", left, err)
	}
}
