package s3

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// loosened is notified, with no key, when a body can go at once.
	loosened store.Topic = "s3.loosened"

	// uploadLife is how long a multipart upload may stay open.
	uploadLife = 7 * 24 * time.Hour
	// A sweep's transaction deletes at most this many bodies' chunks, and this many of each.
	sweepBodies, sweepChunks = 32, 4
)

// Run deletes the bodies that nothing holds, and abandoned uploads, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: "s3", DB: s.config.DB, Log: s.config.Log, Reconcile: s.sweep, Subscriptions: []reconcile.Subscription{{Topic: loosened}},
		Keys: func(tx *store.Tx) ([]string, error) {
			now := s.config.Now()
			return store.Values[string](tx, `SELECT 'sweep' WHERE EXISTS (SELECT 1 FROM s3_loose_bodies WHERE due <= $1)
				OR EXISTS (SELECT 1 FROM s3_uploads WHERE started <= $2)`, now, now.Add(-uploadLife))
		},
	}).Run(ctx)
}

func (s *Service) sweep(ctx context.Context, _ string) (again time.Duration, err error) {
	err = s.config.DB.Write(ctx, func(tx *store.Tx) error {
		now := s.config.Now()
		if err := dropUploads(tx, now, "WHERE started <= $1", now.Add(-uploadLife)); err != nil {
			return err
		}
		due, err := store.Values[string](tx, "SELECT id FROM s3_loose_bodies WHERE due <= $1 ORDER BY due LIMIT $2", now, sweepBodies)
		if err != nil {
			return err
		}
		for _, id := range due {
			again = time.Millisecond
			if err := shorten(tx, id); err != nil {
				return err
			}
		}
		return nil
	})
	return again, err
}

// shorten deletes a body's last chunks, and forgets one that has none.
func shorten(tx *store.Tx, id string) error {
	last, err := store.Value[int](tx, "SELECT number FROM s3_chunks WHERE body_id = $1 ORDER BY number DESC LIMIT 1", id)
	if errors.Is(err, store.ErrNotFound) {
		return tx.Exec("DELETE FROM s3_loose_bodies WHERE id = $1", id)
	} else if err != nil {
		return err
	}
	// A server whose clock is behind must not take what is left for a whole body.
	if err := tx.Exec("UPDATE s3_loose_bodies SET due = 0 WHERE id = $1", id); err != nil {
		return err
	}
	return tx.Exec("DELETE FROM s3_chunks WHERE body_id = $1 AND number > $2", id, last-sweepChunks)
}
