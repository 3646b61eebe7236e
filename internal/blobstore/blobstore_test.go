package blobstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/go-digest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func files(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "*", "*"))) }

func TestAWrongDigestStoresNothing(t *testing.T) {
	dir := t.TempDir()
	w := must(must(Open(dir)).Create())
	must(w.Write([]byte("one")))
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
	s := must(Open(dir))
	d := must(s.Put([]byte("whole")))
	must(must(s.Create()).Write([]byte("half")))
	if got := must(must(Open(dir)).Read(d)); string(got) != "whole" || len(files(dir)) != 1 {
		t.Errorf("read %q, with the files %v", got, files(dir))
	}
}

func TestSweep(t *testing.T) {
	s := must(Open(t.TempDir()))
	kept, dropped := must(s.Put([]byte("kept"))), must(s.Put([]byte("dropped")))
	freed := must(s.Sweep(map[digest.Digest]bool{kept: true}))
	_, hasKept := s.Size(kept)
	if _, hasDropped := s.Size(dropped); !hasKept || hasDropped || freed != 7 {
		t.Errorf("kept %v, dropped %v, freed %d", hasKept, !hasDropped, freed)
	}
}

func TestADigestIsNeverAPath(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir))
	if err := os.WriteFile(filepath.Join(dir, "other"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, d := range []digest.Digest{"", "other", "sha256:", "sha256:../other"} {
		if _, err := s.Open(d); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("opening %q gave %v", d, err)
		}
	}
}
