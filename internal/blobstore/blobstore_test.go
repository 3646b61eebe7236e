package blobstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func files(dir string) []string { return check.Must(filepath.Glob(filepath.Join(dir, "*", "*"))) }

func TestAWrongDigestStoresNothing(t *testing.T) {
	dir := t.TempDir()
	w := check.Must(check.Must(Open(dir)).Create())
	check.Must(w.Write([]byte("one")))
	if err := w.Commit(digest.FromString("two")); !errors.Is(err, ErrWrongDigest) {
		t.Errorf("got %v", err)
	}
	w.Discard()
	if left := files(dir); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestOpenKeepsBlobsAndRemovesUnfinishedOnes(t *testing.T) {
	dir := t.TempDir()
	s := check.Must(Open(dir))
	d := check.Must(s.Put([]byte("whole")))
	check.Must(check.Must(s.Create()).Write([]byte("half")))
	if got := check.Must(check.Must(Open(dir)).Read(d)); string(got) != "whole" || len(files(dir)) != 1 {
		t.Errorf("read %q, with the files %v", got, files(dir))
	}
}

func TestSweep(t *testing.T) {
	s := check.Must(Open(t.TempDir()))
	kept, dropped := check.Must(s.Put([]byte("kept"))), check.Must(s.Put([]byte("dropped")))
	freed := check.Must(s.Sweep(map[digest.Digest]bool{kept: true}))
	_, hasKept := s.Size(kept)
	if _, hasDropped := s.Size(dropped); !hasKept || hasDropped || freed != 7 {
		t.Errorf("kept %v, dropped %v, freed %d", hasKept, !hasDropped, freed)
	}
}

func TestADigestIsNeverAPath(t *testing.T) {
	dir := t.TempDir()
	s := check.Must(Open(dir))
	if err := os.WriteFile(filepath.Join(dir, "other"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, d := range []digest.Digest{"", "other", "sha256:", "sha256:../other"} {
		if _, err := s.Open(d); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("opening %q gave %v", d, err)
		}
	}
}
