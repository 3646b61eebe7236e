package image

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
)

// ListLoaded returns the loaded images by name.
func (s *Store) ListLoaded() []Loaded {
	records := s.library.list()
	loaded := make([]Loaded, len(records))
	for i, r := range records {
		loaded[i] = r.loaded()
	}
	return loaded
}

// ListCached returns the images in the pull-through cache by name.
func (s *Store) ListCached() []pullcache.Image { return s.cache.List() }

// Prune removes the cached images that no node has asked for in that long. Loaded images stay.
func (s *Store) Prune(unusedFor time.Duration) (removed []pullcache.Image, freed int64, err error) {
	return s.cache.Prune(time.Now().Add(-unusedFor))
}
