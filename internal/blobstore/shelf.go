package blobstore

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the shelves.
var Schema = store.Schema{Name: "blobstore", Files: migrations}

const (
	chunkSize = 1 << 20
	// sweepGrace covers the time between another server's storing a blob and its writing the row that names it.
	sweepGrace = time.Hour
)

// Shelf is a set of blobs in a database that several hosts share, where they outlive any one host.
type Shelf struct {
	DB   *store.DB
	Name string
}

// touch also returns the blob's size, which is nil unless it is whole.
func (s Shelf) touch(tx *store.Tx, d digest.Digest) (*int64, error) {
	now, err := tx.Now()
	if err != nil {
		return nil, err
	}
	return store.Value[*int64](tx, `INSERT INTO blobs (shelf, digest, touched) VALUES ($1, $2, $3)
		ON CONFLICT (shelf, digest) DO UPDATE SET touched = $3 RETURNING size`, s.Name, d, now)
}

// Put stores a file that is known to have this digest, unless the shelf has it. Two servers may put the same blob at once.
func (s Shelf) Put(ctx context.Context, d digest.Digest, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	buffer := make([]byte, chunkSize)
	for position, done := int64(0), false; !done; position += chunkSize {
		n, err := file.ReadAt(buffer, position)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		err = s.DB.Write(ctx, func(tx *store.Tx) (err error) {
			done, err = s.putChunk(tx, d, position, buffer[:n])
			return err
		})
		if err != nil {
			return fmt.Errorf("storing %s in the database: %w", d, err)
		}
	}
	return nil
}

func (s Shelf) putChunk(tx *store.Tx, d digest.Digest, position int64, chunk []byte) (whole bool, err error) {
	if size, err := s.touch(tx, d); err != nil || size != nil {
		return true, err
	}
	err = tx.Exec("INSERT INTO blob_chunks (shelf, digest, position, content) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", s.Name, d, position, chunk)
	if err != nil || len(chunk) == chunkSize {
		return false, err
	}
	return true, tx.Exec("UPDATE blobs SET size = $3 WHERE shelf = $1 AND digest = $2", s.Name, d, position+int64(len(chunk)))
}

// Size returns the size of a blob, or fs.ErrNotExist.
func (s Shelf) Size(ctx context.Context, d digest.Digest) (int64, error) {
	size, err := store.Load(ctx, s.DB, func(tx *store.Tx) (int64, error) {
		return store.Value[int64](tx, "SELECT size FROM blobs WHERE shelf = $1 AND digest = $2 AND size IS NOT NULL", s.Name, d)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("the blob %s: %w", d, fs.ErrNotExist)
	}
	return size, err
}

// Get writes a blob to w, and then checks it. A missing one gives fs.ErrNotExist, and a damaged one ErrWrongDigest.
func (s Shelf) Get(ctx context.Context, d digest.Digest, w io.Writer) error {
	size, err := s.Size(ctx, d)
	if err != nil {
		return err
	}
	digester := digest.SHA256.Digester()
	for position := int64(0); position < size; position += chunkSize {
		chunk, err := store.Load(ctx, s.DB, func(tx *store.Tx) ([]byte, error) {
			return store.Value[[]byte](tx, "SELECT content FROM blob_chunks WHERE shelf = $1 AND digest = $2 AND position = $3", s.Name, d, position)
		})
		if err != nil {
			return fmt.Errorf("fetching %s from the database: %w", d, err)
		}
		if _, err := io.MultiWriter(w, digester.Hash()).Write(chunk); err != nil {
			return err
		}
	}
	if digester.Digest() != d {
		return fmt.Errorf("%s in the database: %w", d, ErrWrongDigest)
	}
	return nil
}

// Sweep removes the blobs that are not in keep, unless they were put within the last hour.
func (s Shelf) Sweep(ctx context.Context, keep map[digest.Digest]bool) error {
	var limit time.Time
	old, err := store.Load(ctx, s.DB, func(tx *store.Tx) ([]digest.Digest, error) {
		now, err := tx.Now()
		if err != nil {
			return nil, err
		}
		limit = now.Add(-sweepGrace)
		return store.Values[digest.Digest](tx, "SELECT digest FROM blobs WHERE shelf = $1 AND touched < $2", s.Name, limit)
	})
	for _, d := range old {
		if !keep[d] && err == nil {
			err = s.DB.Write(ctx, func(tx *store.Tx) error {
				return tx.Exec("DELETE FROM blobs WHERE shelf = $1 AND digest = $2 AND touched < $3", s.Name, d, limit)
			})
		}
	}
	return err
}
