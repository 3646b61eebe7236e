package blobstore

import (
	"context"
	"fmt"
	"os"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/fsync"
)

// Writer is a blob on its way in. It belongs to one goroutine at a time.
type Writer struct {
	store    *Store
	file     *os.File
	digester digest.Digester
	size     int64
}

// Create begins a blob. The caller must end with Discard, after Commit too.
func (s *Store) Create() (*Writer, error) {
	file, err := os.CreateTemp(s.incoming, "")
	if err != nil {
		return nil, err
	}
	return &Writer{store: s, file: file, digester: digest.SHA256.Digester()}, nil
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.size+int64(len(p)) > MaxSize {
		return 0, ErrTooLarge
	}
	n, err := w.file.Write(p)
	w.digester.Hash().Write(p[:n])
	w.size += int64(n)
	return n, err
}

// Size is how much has been written.
func (w *Writer) Size() int64 { return w.size }

// Follow opens the file that is being written, for reading. It fails after Commit or Discard.
func (w *Writer) Follow() (*os.File, error) { return os.Open(w.file.Name()) }

// Commit stores the blob durably under want, or returns ErrWrongDigest and stores nothing.
func (w *Writer) Commit(want digest.Digest) error {
	if got := w.digester.Digest(); got != want {
		return fmt.Errorf("%w: it was announced as %s, and is %s", ErrWrongDigest, want, got)
	}
	if shelf := w.store.shelf; shelf != nil {
		if err := shelf.Put(context.Background(), want, w.file.Name()); err != nil {
			return err
		}
	}
	return w.keep(want)
}

func (w *Writer) keep(want digest.Digest) error {
	if err := w.file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(w.file.Name(), w.store.path(want)); err != nil {
		return err
	}
	return fsync.Path(w.store.blobs)
}

// Discard frees whatever was not committed. It is safe to repeat.
func (w *Writer) Discard() {
	if w.file.Close() == nil {
		_ = os.Remove(w.file.Name()) // gone after a commit, and otherwise the next Open tries again
	}
}
