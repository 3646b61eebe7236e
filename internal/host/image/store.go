// Package image is the registry that nodes pull from. It serves the system images, which it
// assembles from the component cache, and the images that users load from archives.
package image

import (
	"errors"
	"sync"

	"github.com/slipway-k8s/slipway/internal/host/component"
)

// Options configures a Store.
type Options struct {
	Dir   string // holds the loaded images; one process at a time may use it
	Cache *component.Cache
}

// Store holds the images of one data directory. It is safe for concurrent use.
type Store struct {
	system  *systemImages
	library *library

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
	return &Store{
		system:  &systemImages{cache: opts.Cache},
		library: lib,
		reports: map[string]report{},
		changed: make(chan struct{}),
	}, nil
}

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
