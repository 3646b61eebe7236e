package controllog

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
)

const (
	chunkBytes = 1 << 20
	// Nothing announces a new line, so a log that is wanted is polled.
	poll    = 500 * time.Millisecond
	atOnce  = time.Nanosecond
	timeout = 30 * time.Second
	// lazyCursor is how long the stored cursor may trail behind records that left no trace.
	lazyCursor = time.Minute
)

// follower reads one source. What it remembers only spares work: after a restart it goes on from the stored cursor.
type follower struct {
	*Service
	source
	demand func(context.Context) (demand, error)

	stored   *bulk.Cursor // nil until it is loaded
	storedAt time.Time
	position fleet.LogPosition // at or past the stored cursor
	latest   time.Time         // of the last record read
	caughtUp time.Time         // every record from before this has been read
}

// step delivers one chunk, and returns when to take the next.
func (f *follower) step(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	d, err := f.demand(ctx)
	if err != nil || !d.watching() && !d.cluster.Logs.OnSince(f.logType, f.caughtUp) {
		return 0, err
	}
	if f.stored == nil {
		cursor, err := f.config.Logs.Cursor(ctx, f.member, string(f.logType))
		if err != nil {
			return 0, err
		}
		f.stored, f.position = &cursor, fleet.LogPosition(cursor.Position)
	}
	began := time.Now()
	chunk, err := f.config.Hosts.LogFrom(ctx, f.member, files[f.logType], f.position, chunkBytes)
	if err == nil && len(chunk.Lines) > 0 {
		err = f.handle(ctx, chunk)
	}
	if err != nil {
		f.stored = nil // a commit that failed may yet have happened
	}
	switch {
	case errors.Is(err, bulk.ErrMoved):
		return poll, nil
	case err != nil || chunk.More:
		return atOnce, err
	}
	f.caughtUp = began
	return poll, nil
}

func (f *follower) handle(ctx context.Context, chunk fleet.LogChunk) error {
	// Read again, as a setting that changed during the read applies to the chunk's last records.
	d, err := f.demand(ctx)
	if err != nil {
		return err
	}
	timeOf := klogTime
	if f.logType == cluster.AuditLog {
		timeOf = auditTime
	}
	records := parseRecords(chunk.Lines, timeOf, f.latest, time.Now())
	logged, watched := d.sort(f.logType, records)
	// Findings come first. If the cursor then fails to move, GuardDuty knows the events again.
	matched, err := f.config.GuardDuty.Inspect(ctx, d.watched(), watched)
	if err != nil {
		return err
	}
	if len(logged) > 0 || matched || time.Since(f.storedAt) > lazyCursor {
		if err := f.commit(ctx, d.cluster, logged, chunk.Next); err != nil {
			return err
		}
	}
	if f.position = chunk.Next; len(records) > 0 {
		f.latest = records[len(records)-1].at
		if logged, watched := d.sort(f.logType, records[:1]); chunk.Lost && len(logged)+len(watched) > 0 {
			spoolOverruns.Inc(string(f.logType))
			f.config.Log.Warn("a member's log was rotated away before it was read, so records are missing",
				"cluster", d.cluster.Name, "member", f.member, "type", f.logType, "before", records[0].at)
		}
	}
	return nil
}

// sort picks the records that were written while each consumer wanted them.
func (d demand) sort(t cluster.LogType, records []record) (logged []bulk.Record, watched [][]byte) {
	for _, r := range records {
		if d.cluster.Logs.On(t, r.at) {
			logged = append(logged, bulk.Record{Stamp: r.at.UnixMilli(), Message: r.line})
		}
		if d.watching() && !r.at.Before(d.watchingSince) {
			watched = append(watched, r.line)
		}
	}
	return logged, watched
}

func (f *follower) commit(ctx context.Context, cl cluster.Cluster, records []bulk.Record, to fleet.LogPosition) error {
	delivery := f.delivery(cl, records)
	delivery.From, delivery.To = f.stored, string(to)
	if err := f.deliver(ctx, f.logType, delivery); err != nil {
		return err
	}
	f.stored.Position, f.storedAt = delivery.To, time.Now()
	if len(records) > 0 {
		metrics.DeliveryLag.Observe(time.Since(time.UnixMilli(records[0].Stamp)), "logs")
	}
	return nil
}
