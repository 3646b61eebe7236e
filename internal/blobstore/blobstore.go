// Package blobstore keeps files under their SHA-256. A file streams in, and takes its name
// only once it is whole, on disk and proved to have that digest.
package blobstore

import (
	"context"
	_ "crypto/sha256" // go-digest finds it by registration
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/singleflight"
)

// MaxSize is the size of the largest blob, which is that of ECR's largest layer.
const MaxSize = 52_000 << 20

// The refusals of a Writer.
var (
	ErrWrongDigest = errors.New("the content does not match its digest")
	ErrTooLarge    = fmt.Errorf("a blob may have %d MiB at most", MaxSize>>20)
)

// Store is one directory of blobs, which one process at a time may use. It is safe for concurrent use.
type Store struct {
	blobs, incoming string

	shelf    *Shelf // nil unless the directory is only a cache
	fetching singleflight.Group
}

// Open makes the directory, and removes what interrupted writers left.
func Open(dir string) (*Store, error) {
	s := &Store{blobs: filepath.Join(dir, "sha256"), incoming: filepath.Join(dir, "incoming")}
	if err := errors.Join(os.RemoveAll(s.incoming), os.MkdirAll(s.incoming, 0o700), os.MkdirAll(s.blobs, 0o700)); err != nil {
		return nil, fmt.Errorf("opening the blobs in %s: %w", dir, err)
	}
	return s, nil
}

// Valid reports whether d is a well-formed SHA-256 digest. No other names a blob.
func Valid(d digest.Digest) bool { return d.Validate() == nil && d.Algorithm() == digest.SHA256 }

// path is empty, and so names no file, for a digest that is not valid.
func (s *Store) path(d digest.Digest) string {
	if !Valid(d) {
		return ""
	}
	return filepath.Join(s.blobs, d.Encoded())
}

// Open opens a blob, which stays readable if it is removed. A missing one gives fs.ErrNotExist.
func (s *Store) Open(d digest.Digest) (*os.File, error) {
	if err := s.fetch(d); err != nil {
		return nil, err
	}
	return os.Open(s.path(d))
}

// Read returns the whole of a small blob.
func (s *Store) Read(d digest.Digest) ([]byte, error) {
	if err := s.fetch(d); err != nil {
		return nil, err
	}
	return os.ReadFile(s.path(d))
}

// Size reports the size of a blob, and whether it is there.
func (s *Store) Size(d digest.Digest) (int64, bool) {
	if info, err := os.Stat(s.path(d)); err == nil {
		return info.Size(), true
	}
	if s.shelf == nil {
		return 0, false
	}
	size, err := s.shelf.Size(context.Background(), d)
	return size, err == nil
}

// Put stores a small blob.
func (s *Store) Put(data []byte) (digest.Digest, error) {
	w, err := s.Create()
	if err != nil {
		return "", err
	}
	defer w.Discard()
	if _, err := w.Write(data); err != nil {
		return "", err
	}
	d := digest.FromBytes(data)
	return d, w.Commit(d)
}

// Sweep removes every blob that is not in keep, and returns how many bytes that freed.
func (s *Store) Sweep(keep map[digest.Digest]bool) (freed int64, err error) {
	entries, err := os.ReadDir(s.blobs)
	for _, entry := range entries {
		d := digest.NewDigestFromEncoded(digest.SHA256, entry.Name())
		if keep[d] {
			continue
		}
		size, _ := s.Size(d)
		if failure := os.Remove(filepath.Join(s.blobs, entry.Name())); failure == nil {
			freed += size
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	if s.shelf != nil {
		err = errors.Join(err, s.shelf.Sweep(context.Background(), keep))
	}
	return freed, err
}
