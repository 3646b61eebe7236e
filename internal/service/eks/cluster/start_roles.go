package cluster

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
)

// noteTimeout bounds the wait for a cache that another server has locked. A note saves less than a second.
const noteTimeout = 200 * time.Millisecond

// Notes outlast a server and its data directory, but not its build, whose flags decide which roles an API server makes.
type Notes interface {
	Remember(ctx context.Context, name string, content []byte) error
	Recall(ctx context.Context, name string) ([]byte, error)
}

// roleStock has the default roles of each Kubernetes version, from its first cluster on this host.
type roleStock struct {
	notes Notes
	known sync.Map // of controlplane.DefaultRoles
}

func rolesNote(version string) string { return "default-roles-" + version }

// of returns nil if no cluster of that version has been seen.
func (s *roleStock) of(ctx context.Context, version string) (roles controlplane.DefaultRoles) {
	if known, ok := s.known.Load(version); ok {
		return known.(controlplane.DefaultRoles)
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	note, err := s.notes.Recall(ctx, rolesNote(version))
	if err != nil || json.Unmarshal(note, &roles) != nil {
		return nil
	}
	s.known.Store(version, roles)
	return roles
}

// keep serves this server even if it fails.
func (s *roleStock) keep(ctx context.Context, version string, roles controlplane.DefaultRoles) error {
	s.known.Store(version, roles)
	note, err := json.Marshal(roles)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	return s.notes.Remember(ctx, rolesNote(version), note)
}
