package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/host/image/nodesync"
)

// reportLife is far longer than the time between two reports of a running node.
const reportLife = 20 * nodesync.Hold

// report is the last that a node said.
type report struct {
	nodesync.Report
	at time.Time
}

// ServeNode answers a node's long poll at nodesync.Path. The caller has authenticated the machine.
func (s *Store) ServeNode(w http.ResponseWriter, r *http.Request, machineID string) {
	seen := nodesync.ParseReport(r.URL.Query())
	s.record(machineID, seen)

	ctx, cancel := context.WithTimeout(r.Context(), nodesync.Hold)
	defer cancel()
	var list nodesync.List
	s.await(ctx, func() bool {
		list = wanted(s.library.list())
		return list.Version != seen.Version
	})
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list) // a node that left asks again
}

// AwaitNodes returns once each of these machines has every loaded image, or has said why not.
// A machine that is not running never answers, so ctx should have a deadline.
func (s *Store) AwaitNodes(ctx context.Context, machineIDs []string) error {
	var behind, failures []string
	s.await(ctx, func() bool {
		behind, failures = s.standing(machineIDs)
		return len(behind) == 0
	})
	switch {
	case len(failures) > 0:
		return fmt.Errorf("not every node could take the loaded images: %s", strings.Join(failures, "; "))
	case len(behind) > 0:
		return fmt.Errorf("waiting for %s to pull the loaded images: %w", strings.Join(behind, ", "), context.Cause(ctx))
	}
	return nil
}

func (s *Store) await(ctx context.Context, done func() bool) {
	for changed := s.nextChange(); !done(); changed = s.nextChange() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) standing(machineIDs []string) (behind, failures []string) {
	version := wanted(s.library.list()).Version
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range machineIDs {
		if r := s.reports[id]; r.Version != version {
			behind = append(behind, id)
		} else if r.Failure != "" {
			failures = append(failures, id+": "+r.Failure)
		}
	}
	return behind, failures
}

func (s *Store) record(machineID string, r nodesync.Report) {
	s.mu.Lock()
	maps.DeleteFunc(s.reports, func(_ string, old report) bool { return time.Since(old.at) > reportLife })
	news := s.reports[machineID].Report != r
	s.reports[machineID] = report{r, time.Now()}
	s.mu.Unlock()
	if news {
		s.announce()
	}
}

// wanted takes its version from its content, so that it means the same after a restart.
func wanted(records []record) nodesync.List {
	var list nodesync.List
	hash := sha256.New()
	for _, r := range records {
		img := nodesync.Image{Repository: r.Repository, Tag: r.Tag}
		for _, d := range r.Content {
			if (object{Descriptor: d}).isManifest() && !slices.Contains(img.Digests, d.Digest.String()) {
				img.Digests = append(img.Digests, d.Digest.String())
			}
		}
		list.Images = append(list.Images, img)
		_, _ = fmt.Fprintln(hash, r.name(), r.digest())
	}
	list.Version = fmt.Sprintf("%x", hash.Sum(nil)[:16])
	return list
}
