package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	loadedSetting store.Setting = "loaded_images"
	loadedChanged store.Topic   = "loaded-images" // with the key loadedKey
	loadedKey                   = "loaded"
)

// shared keeps the loaded images in a database that several hosts use. The library is then this host's copy.
type shared struct {
	blobstore.Shelf
	copying sync.Mutex // keeps an older list from replacing a newer one
}

// Share makes the loaded images those of every host that uses the database, if several can.
// A host that loaded images before the database had any brings them along. The caller must call Follow.
func (s *Store) Share(ctx context.Context, db *store.DB) error {
	if !db.Shared() {
		return nil
	}
	s.shared = &shared{Shelf: blobstore.Shelf{DB: db, Name: "images"}}
	listed, err := store.Load(ctx, db, sharedRecords)
	if own := s.library.list(); err == nil && len(listed) == 0 && len(own) > 0 {
		err = s.shared.publish(ctx, own, s.library.blobPath)
	}
	if err != nil {
		return err
	}
	return s.CatchUp(ctx)
}

// Follow takes the images that are loaded on other hosts, until ctx ends.
func (s *Store) Follow(ctx context.Context, log *slog.Logger) {
	if s.shared == nil {
		return
	}
	reconcile.New(reconcile.Config{
		Name: "loaded-images", DB: s.shared.DB, Log: log, Topics: []store.Topic{loadedChanged},
		Keys: func(*store.Tx) ([]string, error) { return []string{loadedKey}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) {
			if err := s.CatchUp(ctx); err != nil {
				return 0, err
			}
			keep := map[digest.Digest]bool{}
			for _, d := range blobsOf(s.library.list()) {
				keep[digest.Digest(d.String())] = true
			}
			return 0, s.shared.Sweep(ctx, keep)
		},
	}).Run(ctx)
}

// CatchUp returns once this host has every image that had been loaded anywhere when it was called.
func (s *Store) CatchUp(ctx context.Context) error {
	if s.shared == nil {
		return nil
	}
	dir, err := os.MkdirTemp(filepath.Join(s.library.dir, incomingDir), "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Open tries again
	return s.copyDown(ctx, newArchive(dir))
}

// store commits a load.
func (s *Store) store(ctx context.Context, a *archive, added []record) error {
	if s.shared == nil {
		return s.library.commit(a, added)
	}
	if err := s.shared.publish(ctx, added, a.blobPath); err != nil {
		return err
	}
	return s.copyDown(ctx, a)
}

// copyDown fetches the blobs that neither the library nor the archive has.
func (s *Store) copyDown(ctx context.Context, a *archive) error {
	s.shared.copying.Lock()
	defer s.shared.copying.Unlock()
	listed, err := store.Load(ctx, s.shared.DB, sharedRecords)
	if err != nil || wanted(listed).Version == wanted(s.library.list()).Version {
		return err
	}
	for _, d := range blobsOf(listed) {
		if exists(s.library.blobPath(d)) || exists(a.blobPath(d)) {
			continue
		}
		_, err := writeDurably(a.blobPath(d), 0o600, func(w io.Writer) error { return s.shared.Get(ctx, digest.Digest(d.String()), w) })
		if err != nil {
			return err
		}
	}
	defer s.announce()
	return s.library.commit(a, listed)
}

func (s *shared) publish(ctx context.Context, added []record, path func(v1.Hash) string) error {
	for _, d := range blobsOf(added) {
		if err := s.Put(ctx, digest.Digest(d.String()), path(d)); err != nil {
			return err
		}
	}
	return s.DB.Write(ctx, func(tx *store.Tx) error {
		listed, err1 := sharedRecords(tx)
		text, err2 := json.Marshal(merged(listed, added))
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		tx.Notify(loadedChanged, loadedKey)
		return loadedSetting.Set(tx, string(text))
	})
}

func sharedRecords(tx *store.Tx) (records []record, err error) {
	text, err := loadedSetting.Get(tx)
	if err == nil {
		err = json.Unmarshal([]byte(cmp.Or(text, "[]")), &records)
	}
	return records, err
}

func blobsOf(records []record) (blobs []v1.Hash) {
	for _, r := range records {
		for _, d := range r.Content {
			if !slices.Contains(blobs, d.Digest) {
				blobs = append(blobs, d.Digest)
			}
		}
	}
	return blobs
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
