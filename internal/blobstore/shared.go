package blobstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/store"
)

// sharedMark is in a directory all of whose blobs have been put on the shelf.
const sharedMark = "shared"

// OpenShared is Open for blobs that every host must have. If servers can share the database, the blobs
// live on its shelf of this name and the directory is a cache. The first such Open shelves what the directory holds.
func OpenShared(ctx context.Context, dir string, db *store.DB, name string) (*Store, error) {
	s, err := Open(dir)
	if err != nil || !db.Shared() {
		return s, err
	}
	s.shelf = &Shelf{DB: db, Name: name}
	mark := filepath.Join(dir, sharedMark)
	if _, err := os.Stat(mark); !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	entries, err := os.ReadDir(s.blobs)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if d := digest.NewDigestFromEncoded(digest.SHA256, entry.Name()); Valid(d) {
			if err := s.shelf.Put(ctx, d, s.path(d)); err != nil {
				return nil, err
			}
		}
	}
	return s, os.WriteFile(mark, nil, 0o600)
}

// fetch brings a blob from the shelf unless the directory has it. It runs to its end
// whoever waits for it, so a client that gives up on a large blob finds it on its next try.
func (s *Store) fetch(d digest.Digest) error {
	if s.shelf == nil || !Valid(d) {
		return nil
	}
	_, err, _ := s.fetching.Do(d.String(), func() (any, error) {
		if _, err := os.Stat(s.path(d)); err == nil {
			return nil, nil
		}
		w, err := s.Create()
		if err != nil {
			return nil, err
		}
		defer w.Discard()
		if err := s.shelf.Get(context.Background(), d, w); err != nil {
			return nil, err
		}
		return nil, w.keep(d)
	})
	return err
}
