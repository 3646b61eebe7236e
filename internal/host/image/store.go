// Package image is the registry that nodes pull from. It serves the system images, which it
// assembles from the component cache, and the images that users load from archives. Any other
// pull goes on to ECR or to the pull-through cache.
package image

import (
	"errors"
	"path/filepath"
	"sync"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
)

const cacheDir = "cache"

// Options configures a Store.
type Options struct {
	Dir   string // holds the loaded and the cached images; one process at a time may use it
	Cache *component.Cache

	Pulls pullcache.Options // its Dir is chosen by the store
}

// Store holds the images of one data directory. It is safe for concurrent use.
type Store struct {
	system  *systemImages
	library *library
	shared  *shared // nil unless other hosts use the database
	cache   *pullcache.Cache

	mu      sync.Mutex
	reports map[string]report // by machine id
	changed chan struct{}     // closed and replaced after each load and each new report
}

// Open reads the list of loaded images and removes what an interrupted load left.
func Open(opts Options) (*Store, error) {
	if opts.Dir == "" || opts.Cache == nil {
		return nil, errors.New("the image store needs a directory and a component cache")
	}
	lib, err := openLibrary(opts.Dir)
	if err != nil {
		return nil, err
	}
	opts.Pulls.Dir = filepath.Join(opts.Dir, cacheDir)
	cache, err := pullcache.Open(opts.Pulls)
	if err != nil {
		return nil, err
	}
	return &Store{
		cache:   cache,
		system:  &systemImages{cache: opts.Cache},
		library: lib,
		reports: map[string]report{},
		changed: make(chan struct{}),
	}, nil
}

// Close ends the downloads of the pull-through cache.
func (s *Store) Close() { s.cache.Close() }

// nextChange must be called before looking at the state that the caller waits on.
func (s *Store) nextChange() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Store) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}
