package guest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
)

// supervisor keeps the machine in line with its spec. One goroutine calls reload and stopAll.
type supervisor struct {
	reaper *reaper

	mu      sync.Mutex // guards what the status file is made from, the runners' statuses included
	runners []*runner  // in the order of the spec
	digest  string
	failure string
}

func (s *supervisor) reload() error {
	spec, err := readSpec()
	if err == nil {
		err = s.apply(spec)
	}
	s.update(func() {
		s.digest, s.failure = spec.Digest, ""
		if err != nil {
			s.failure = err.Error()
		}
	})
	return err
}

func readSpec() (Spec, error) {
	var spec Spec
	data, err := os.ReadFile(SpecPath)
	if err != nil {
		return spec, err
	}
	if err := json.Unmarshal(data, &spec); err != nil {
		return spec, fmt.Errorf("reading %s: %w", SpecPath, err)
	}
	if spec.Version != Version {
		return spec, fmt.Errorf("the spec has format %d, and this machine reads format %d until it is restarted", spec.Version, Version)
	}
	return spec, nil
}

func (s *supervisor) apply(spec Spec) error {
	if err := syncFiles(spec.Files); err != nil {
		return err
	}
	var next, fresh []*runner
	for _, p := range spec.Programs {
		r := newRunner(s, p, fingerprint(p, spec.Files))
		if i := slices.IndexFunc(s.runners, func(old *runner) bool { return old.fingerprint == r.fingerprint }); i >= 0 {
			r = s.runners[i]
		} else {
			fresh = append(fresh, r)
		}
		next = append(next, r)
	}
	for _, r := range slices.Backward(s.runners) {
		if !slices.Contains(next, r) {
			r.stop()
		}
	}
	s.update(func() { s.runners = next })
	for _, r := range fresh {
		go r.run()
	}
	return nil
}

// fingerprint changes exactly when a running program has to be restarted.
func fingerprint(p Program, files []File) [sha256.Size]byte {
	text := fmt.Appendf(nil, "%q", p)
	for _, path := range p.Watches {
		if i := slices.IndexFunc(files, func(f File) bool { return f.Path == path }); i >= 0 {
			text = fmt.Appendf(text, "%q %o %q", path, files[i].Mode, files[i].Content)
		}
	}
	return sha256.Sum256(text)
}

func (s *supervisor) stopAll() {
	for _, r := range slices.Backward(s.runners) {
		r.stop()
	}
}

// update makes a change under the lock and publishes the result.
func (s *supervisor) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	status := Status{Digest: s.digest, Error: s.failure}
	for _, r := range s.runners {
		status.Programs = append(status.Programs, r.status)
	}
	// A full disk must not take the programs down; the next change publishes everything again.
	_ = writeJSON(StatusPath, status)
}
