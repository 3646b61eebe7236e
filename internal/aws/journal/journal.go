// Package journal records every management call, refused ones too, and the data calls that were denied.
// It holds no secret.
package journal

import (
	"context"
	"embed"
	"log/slog"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the journal's tables.
var Schema = store.Schema{Name: "journal", Files: migrations}

const (
	// MaxRecords is how many of the newest records are kept.
	MaxRecords = 200_000

	maxQueued     = 50_000
	maxText       = 16 << 10
	flushInterval = 200 * time.Millisecond
	trimInterval  = 10 * time.Minute
)

var droppedRecords = metrics.NewCounter("slipway_journal_dropped_records_total", "Records of calls that were lost to a bound.", "bound")

// Journal batches the records of calls that wrote nothing, so that those never wait for the disk.
type Journal struct {
	db   *store.DB
	log  *slog.Logger
	wake chan struct{}

	// Audience, if it is set before Run, says whether anything could want a queued event. Others skip the outbox.
	Audience func(*store.Tx, Kind) (bool, error)

	flushing sync.Mutex
	mu       sync.Mutex
	queued   []Record
	dropped  int
}

// New makes a journal. Queued records are stored by Run.
func New(db *store.DB, log *slog.Logger) *Journal {
	return &Journal{db: db, log: log, wake: make(chan struct{}, 1)}
}

// Queue records a call soon. It does not block.
func (j *Journal) Queue(r Record) {
	if !r.kept() {
		return
	}
	if r.RecordedAt.IsZero() {
		r.RecordedAt = time.Now()
	}
	j.enqueue(r)
}

func (j *Journal) enqueue(batch ...Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fits := min(len(batch), maxQueued-len(j.queued))
	j.queued = append(j.queued, batch[:fits]...)
	j.dropped += len(batch) - fits
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// Run stores queued records and trims old ones until ctx ends, and then stores the last.
func (j *Journal) Run(ctx context.Context) {
	trim := time.NewTicker(trimInterval)
	defer trim.Stop()
	for ctx.Err() == nil {
		var err error
		select {
		case <-trim.C:
			err = j.trim(ctx, MaxRecords)
		case <-j.wake:
			select {
			case <-time.After(flushInterval):
			case <-ctx.Done():
			}
			err = j.Flush(ctx)
		case <-ctx.Done():
		}
		if err != nil && ctx.Err() == nil {
			j.log.Warn("writing the journal", "error", err)
		}
	}
	if err := j.Flush(context.WithoutCancel(ctx)); err != nil {
		j.log.Warn("writing the journal's last records", "error", err)
	}
}

// Flush stores the records that this server has queued.
func (j *Journal) Flush(ctx context.Context) error {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	batch, dropped := j.queued, j.dropped
	j.queued, j.dropped = nil, 0
	j.mu.Unlock()
	if dropped > 0 {
		droppedRecords.Add(dropped, "queue")
		j.log.Warn("the journal's queue was full, so records of calls that wrote nothing were dropped", "count", dropped)
	}
	if len(batch) == 0 {
		return nil
	}
	err := j.db.Write(ctx, func(tx *store.Tx) error {
		wanted := j.wantedIn(tx)
		for _, r := range batch {
			if err := appendFor(tx, r, wanted); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		for i := range batch {
			batch[i].resent = true
		}
		j.enqueue(batch...)
	}
	return err
}

func (j *Journal) trim(ctx context.Context, keep int) error {
	const oldest = "WHERE recorded_at <= (SELECT recorded_at FROM journal ORDER BY recorded_at DESC LIMIT 1 OFFSET $1)"
	excess, err := store.Load(ctx, j.db, func(tx *store.Tx) (int, error) { return records.Count(tx, oldest, keep) })
	if err != nil || excess == 0 {
		return err
	}
	err = j.db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Exec("DELETE FROM journal_outbox "+oldest, keep); err != nil {
			return err
		}
		return records.DeleteAll(tx, oldest, keep)
	})
	if err == nil {
		droppedRecords.Add(excess, "journal")
		j.log.Warn("the journal is full, so its oldest records were deleted", "count", excess, "limit", keep)
	}
	return err
}

// Find returns the record of a request, or store.ErrNotFound.
func (j *Journal) Find(ctx context.Context, requestID string) (Record, error) {
	return j.one(ctx, "WHERE request_id = $1", requestID)
}

// LatestDenial returns the newest record with an explanation, or store.ErrNotFound.
func (j *Journal) LatestDenial(ctx context.Context) (Record, error) {
	return j.one(ctx, "WHERE explanation <> '' ORDER BY recorded_at DESC LIMIT 1")
}

func (j *Journal) one(ctx context.Context, clauses string, args ...any) (Record, error) {
	if err := j.Flush(ctx); err != nil {
		return Record{}, err
	}
	return store.Load(ctx, j.db, func(tx *store.Tx) (Record, error) { return records.One(tx, clauses, args...) })
}
