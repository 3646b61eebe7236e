package ecr

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/ecr/lifecycle"
	"github.com/slipway-k8s/slipway/internal/store"
)

// housekeeping is notified with the id of a repository whose lifecycle policy may have work, or with layersKey.
const housekeeping store.Topic = "ecr"

const layersKey = "layers"

// Run applies lifecycle policies and frees unused layers until ctx ends.
func (s *Service) Run(ctx context.Context) {
	defer s.uploads.dropIdle(0)
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log, Topics: []store.Topic{housekeeping},
		Keys: func(tx *store.Tx) ([]string, error) {
			ids, err := store.Values[string](tx, "SELECT id FROM ecr_repositories WHERE lifecycle <> ''")
			return append(ids, layersKey), err
		},
		Reconcile: func(ctx context.Context, key string) (time.Duration, error) {
			if key == layersKey {
				return 0, s.collect(ctx)
			}
			return 0, s.config.DB.Write(ctx, func(tx *store.Tx) error { return expire(tx, key, s.config.Now()) })
		},
	}).Run(ctx)
}

func expire(tx *store.Tx, repositoryID string, now time.Time) error {
	r, err := repositories.One(tx, "WHERE id = $1 AND lifecycle <> ''", repositoryID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	policy, err := lifecycle.Parse(r.Lifecycle)
	if err != nil {
		return fmt.Errorf("reading the stored lifecycle policy of %s: %w", r.arn(), err)
	}
	seen, err := r.observe(tx)
	if err != nil {
		return err
	}
	for _, d := range policy.Expired(seen, now) {
		if err := images.Delete(tx, r.ID, d); err != nil {
			return err
		}
		tx.Notify(housekeeping, layersKey)
	}
	r.LifecycleEvaluated = now
	return repositories.Update(tx, r)
}

func (r repository) observe(tx *store.Tx) ([]lifecycle.Image, error) {
	listed, err := imageParts.All(tx, "WHERE repository_id = $1 AND is_image", r.ID)
	if err != nil {
		return nil, err
	}
	indexes := map[digest.Digest][]digest.Digest{}
	for _, p := range listed {
		indexes[p.Part] = append(indexes[p.Part], p.Digest)
	}
	all, err := r.images(tx)
	seen := make([]lifecycle.Image, len(all))
	for n, img := range all {
		seen[n] = lifecycle.Image{Digest: img.Digest, Tags: img.tags, Pushed: img.Pushed, Subject: img.Subject, Indexes: indexes[img.Digest]}
	}
	return seen, err
}

// collect removes abandoned uploads, the layers that no image needs or waits for, and then their files.
func (s *Service) collect(ctx context.Context) error {
	s.uploads.dropIdle(uploadIdleLimit)
	s.sweeping.Lock()
	defer s.sweeping.Unlock()
	var held []digest.Digest
	err := s.config.DB.Write(ctx, func(tx *store.Tx) error {
		err := layers.DeleteAll(tx, `WHERE kept_until < $1 AND NOT EXISTS (
			SELECT 1 FROM ecr_image_parts p WHERE p.repository_id = ecr_layers.repository_id AND p.part = ecr_layers.digest)`, s.config.Now())
		if err == nil {
			held, err = store.Values[digest.Digest](tx, "SELECT DISTINCT digest FROM ecr_layers")
		}
		return err
	})
	if err != nil {
		return err
	}
	keep := make(map[digest.Digest]bool, len(held))
	for _, d := range held {
		keep[d] = true
	}
	_, err = s.blobs.Sweep(keep)
	return err
}
