package fleet

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// chunkSize bounds a row, and with it a transaction and the memory that a snapshot takes.
const chunkSize = 1 << 20

// SnapshotChanged is notified with the owner of a snapshot that is stored or removed.
const SnapshotChanged store.Topic = "snapshot-changed"

// ErrCorruptSnapshot matches the error for content that is not what was stored.
var ErrCorruptSnapshot = errors.New("its content is corrupt")

// SnapshotState says whether a snapshot can be used.
type SnapshotState string

// The states of a snapshot.
const (
	SnapshotWanted SnapshotState = "wanted"
	SnapshotReady  SnapshotState = "ready"
	SnapshotFailed SnapshotState = "failed"
)

// SnapshotReason says why a snapshot was taken.
type SnapshotReason string

// The reasons.
const (
	Scheduled SnapshotReason = "scheduled"
	Manual    SnapshotReason = "manual"
	Salvaged  SnapshotReason = "salvaged" // from a survivor's disk
)

// Snapshot is a copy of a cluster's etcd. Its content is in the database, where every host can read it.
type Snapshot struct {
	ID      string         `db:"id"`
	Owner   string         `db:"owner"`
	Reason  SnapshotReason `db:"reason"`
	Version string         `db:"version"`  // of Kubernetes
	TakenAt time.Time      `db:"taken_at"` // by the service clock; no later than its content
	State   SnapshotState  `db:"state"`
	Problem string         `db:"problem"`

	Size     int64  `db:"size"`   // before compression
	Digest   string `db:"digest"` // SHA-256, likewise
	Revision int64  `db:"revision"`
}

var snapshots = store.NewTable[Snapshot]("snapshots", "id")

// PutSnapshot stores a snapshot's description.
func PutSnapshot(tx *store.Tx, s Snapshot) error {
	tx.Notify(SnapshotChanged, s.Owner)
	return snapshots.Put(tx, s)
}

// GetSnapshot returns a snapshot, or store.ErrNotFound.
func GetSnapshot(tx *store.Tx, id string) (Snapshot, error) { return snapshots.Get(tx, id) }

// SnapshotsOf lists an owner's snapshots in every state, newest first.
func SnapshotsOf(tx *store.Tx, owner string) ([]Snapshot, error) {
	return snapshots.All(tx, "WHERE owner = $1 ORDER BY taken_at DESC, id", owner)
}

// RemoveSnapshot removes a snapshot with its content.
func RemoveSnapshot(tx *store.Tx, s Snapshot) error {
	tx.Notify(SnapshotChanged, s.Owner)
	return snapshots.Delete(tx, s.ID)
}

// RemoveSnapshotsOf removes all of an owner's snapshots.
func RemoveSnapshotsOf(tx *store.Tx, owner string) error {
	return snapshots.DeleteAll(tx, "WHERE owner = $1", owner)
}

// FillSnapshot stores the content of a wanted snapshot and makes it ready. It returns
// store.ErrNotFound once the snapshot is no longer wanted.
func FillSnapshot(ctx context.Context, db *store.DB, id string, content io.Reader, revision int64) error {
	chunks := bufio.NewWriterSize(&chunkWriter{ctx: ctx, db: db, id: id}, chunkSize)
	packer, sum := gzip.NewWriter(chunks), sha256.New()
	size, err := io.Copy(io.MultiWriter(packer, sum), content)
	if err != nil {
		return err
	}
	if err := errors.Join(packer.Close(), chunks.Flush()); err != nil {
		return err
	}
	return db.Write(ctx, func(tx *store.Tx) error {
		s, err := wantedSnapshot(tx, id)
		if err != nil {
			return err
		}
		s.State, s.Size, s.Digest, s.Revision = SnapshotReady, size, hex.EncodeToString(sum.Sum(nil)), revision
		return PutSnapshot(tx, s)
	})
}

func wantedSnapshot(tx *store.Tx, id string) (Snapshot, error) {
	return snapshots.One(tx, "WHERE id = $1 AND state = $2", id, SnapshotWanted)
}

// CopySnapshot writes a snapshot's content. What it wrote may be used only if it returns nil.
func CopySnapshot(ctx context.Context, db *store.DB, s Snapshot, to io.Writer) error {
	chunks, sum := &chunkReader{ctx: ctx, db: db, id: s.ID}, sha256.New()
	unpacker, err := gzip.NewReader(chunks)
	if err == nil {
		_, err = io.Copy(io.MultiWriter(to, sum), io.LimitReader(unpacker, s.Size+1))
	}
	switch _, unwritten := errors.AsType[*fs.PathError](err); {
	case chunks.failure != nil || unwritten:
		return err
	case err != nil:
		return fmt.Errorf("%w: %w", ErrCorruptSnapshot, err)
	case hex.EncodeToString(sum.Sum(nil)) != s.Digest:
		return fmt.Errorf("%w: it does not have the SHA-256 sum that it was saved with", ErrCorruptSnapshot)
	}
	return nil
}

type chunkWriter struct {
	ctx  context.Context
	db   *store.DB
	id   string
	next int
}

func (w *chunkWriter) Write(chunk []byte) (int, error) {
	err := w.db.Write(w.ctx, func(tx *store.Tx) error {
		if _, err := wantedSnapshot(tx, w.id); err != nil {
			return err
		}
		return tx.Exec("INSERT INTO snapshot_chunks (snapshot_id, position, content) VALUES ($1, $2, $3)", w.id, w.next, chunk)
	})
	if err != nil {
		return 0, err
	}
	w.next++
	return len(chunk), nil
}

type chunkReader struct {
	ctx     context.Context
	db      *store.DB
	id      string
	next    int
	unread  []byte
	failure error // the database's, which says nothing about the content
}

func (r *chunkReader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		chunk, err := store.Load(r.ctx, r.db, func(tx *store.Tx) ([]byte, error) {
			return store.Value[[]byte](tx, "SELECT content FROM snapshot_chunks WHERE snapshot_id = $1 AND position = $2", r.id, r.next)
		})
		if errors.Is(err, store.ErrNotFound) {
			return 0, io.EOF
		}
		if r.failure = err; err != nil {
			return 0, err
		}
		r.unread, r.next = chunk, r.next+1
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
