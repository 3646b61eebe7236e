package logs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	sweepDue store.Topic = "logs-sweep" // in the control database
	grown    store.Topic = "logs-grown" // in the bulk database

	sweepInterval = 10 * time.Minute
	// sweepPause keeps steady writes from causing steady sweeps. It is how long a group can grow past its bound.
	sweepPause = 2 * time.Second
)

var evictedEvents = metrics.NewCounter("slipway_logs_evicted_events_total", "Log events deleted because their group was full.")

// Run deletes expired events, those of deleted streams, and the oldest of a full group.
// Every step is a transaction that reads what it deletes, so servers may sweep at once.
func (s *Service) Run(ctx context.Context) {
	wake := make(chan struct{}, 1)
	ring := func(string) {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	defer s.config.DB.Subscribe(sweepDue, ring)()
	defer s.config.DB.Subscribe(clock.Advanced, ring)()
	defer s.config.Bulk.Subscribe(grown, ring)()
	for {
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.config.Log.Warn("deleting old log events", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepPause):
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(sweepInterval):
		}
	}
}

func (s *Service) sweep(ctx context.Context) error {
	ids, err := store.Load(ctx, s.config.Bulk, bulk.Groups)
	for _, id := range ids {
		err = errors.Join(err, s.dropDeleted(ctx, id), s.trim(ctx, id))
	}
	return errors.Join(err, s.forgetCursors(ctx))
}

func (s *Service) tallies(ctx context.Context, groupID int64) ([]bulk.Tally, error) {
	return store.Load(ctx, s.config.Bulk, func(tx *store.Tx) ([]bulk.Tally, error) { return bulk.Tallies(tx, groupID) })
}

// dropDeleted reads the tallies first: a stream is made before its tally, so one that is missing afterwards was deleted.
func (s *Service) dropDeleted(ctx context.Context, groupID int64) error {
	tallies, err := s.tallies(ctx, groupID)
	if err != nil {
		return err
	}
	live, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) ([]int64, error) {
		return store.Values[int64](tx, "SELECT id FROM logs_streams WHERE group_id = $1 ORDER BY id", groupID)
	})
	for _, t := range tallies {
		_, exists := slices.BinarySearch(live, t.StreamID)
		for more := !exists; more && err == nil; {
			err = s.config.Bulk.Write(ctx, func(tx *store.Tx) (err error) {
				more, err = bulk.Drop(tx, t.StreamID)
				return err
			})
		}
	}
	return err
}

func (s *Service) trim(ctx context.Context, groupID int64) error {
	var g group
	var megabytes int
	err := s.config.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if g, err = groups.Get(tx, groupID); err == nil {
			megabytes, err = sizeQuota.Limit(tx)
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	horizon := g.horizon(s.config.Clock.Now())
	if _, err := s.repeat(ctx, func(tx *store.Tx) (int, error) { return bulk.Trim(tx, g.ID, horizon, 0) }); err != nil {
		return err
	}
	evicted, err := s.repeat(ctx, func(tx *store.Tx) (int, error) { return evict(tx, g.ID, int64(megabytes)<<20) })
	if evicted > 0 {
		s.evictions.Do(func() {
			s.config.Log.Warn("a log group is full, so its oldest events are being deleted", "group", g.arn(), "quota", sizeQuota.Name, "limit", megabytes)
		})
		evictedEvents.Add(evicted)
	}
	return err
}

func evict(tx *store.Tx, groupID, bound int64) (int, error) {
	size, err := bulk.Size(tx, groupID)
	if err != nil {
		return 0, err
	}
	return bulk.Trim(tx, groupID, 0, size-bound)
}

// repeat runs a deletion until it finds nothing more, and returns the total.
func (s *Service) repeat(ctx context.Context, step func(*store.Tx) (int, error)) (total int, err error) {
	for {
		var n int
		err := s.config.Bulk.Write(ctx, func(tx *store.Tx) (err error) {
			n, err = step(tx)
			return err
		})
		if err != nil || n == 0 {
			return total, err
		}
		total += n
	}
}

func (s *Service) forgetCursors(ctx context.Context) error {
	if s.config.OwnerExists == nil {
		return nil
	}
	owners, err := store.Load(ctx, s.config.Bulk, bulk.Owners)
	for _, owner := range owners {
		exists, failure := store.Load(ctx, s.config.DB, func(tx *store.Tx) (bool, error) { return s.config.OwnerExists(tx, owner) })
		if failure == nil && !exists {
			failure = s.config.Bulk.Write(ctx, func(tx *store.Tx) error { return bulk.Forget(tx, owner) })
		}
		err = errors.Join(err, failure)
	}
	return err
}
