// Package denial decides which of a cluster's refusals reach the journal, so that the latest
// record there is what a person just tried and not what a program keeps trying.
package denial

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/journal"
)

const (
	// A refusal that comes in maxBursts bursts, with no quiet spell between, is from a retry loop.
	// One kubectl command makes a burst, and a Kubernetes client backs off for a minute at most.
	burst     = time.Second
	maxBursts = 5
	quiet     = 90 * time.Second

	maxSightings = 1024
	// maxPerCaller keeps one busy client from pushing out the requests of others.
	maxPerCaller = 64
)

// Key is equal for the repeats of a refusal.
type Key struct{ Cluster, Caller, Subject string }

// Sighting is a request that was refused, or may have been.
type Sighting struct {
	Key Key
	At  time.Time
	// Record describes the refusal. It is called only for one that is journaled.
	Record func() journal.Record
	// Refused finds out what became of a request that was left to RBAC. It is nil for a certain refusal.
	Refused func(context.Context) (bool, error)
	// Unattended marks a refusal of a machine, whose repeats are never of interest.
	Unattended bool
}

type history struct {
	latest     Sighting
	pending    bool // whether latest is still to be journaled
	bursts     int
	burstStart time.Time
	lastSeen   time.Time
}

// Log holds the recent sightings. It is safe for concurrent use.
type Log struct {
	queue    func(journal.Record)
	settling sync.Mutex

	mu     sync.Mutex
	recent map[Key]*history
}

// NewLog makes a log that hands records to queue, which must not block.
func NewLog(queue func(journal.Record)) *Log { return &Log{queue: queue, recent: map[Key]*history{}} }

// Add notes a sighting. The first of a certain refusal is journaled at once, and all else by Settle.
func (l *Log) Add(s Sighting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.recent[s.Key]
	if h == nil {
		l.makeRoom(s.Key)
	}
	if h == nil || s.At.Sub(h.lastSeen) > quiet {
		l.recent[s.Key] = &history{latest: s, pending: s.Refused != nil, bursts: 1, burstStart: s.At, lastSeen: s.At}
		if s.Refused == nil {
			l.journal(s)
		}
		return
	}
	h.lastSeen = s.At
	if s.At.Sub(h.burstStart) > burst {
		h.bursts, h.burstStart = h.bursts+1, s.At
	}
	if h.bursts <= maxBursts && !s.Unattended {
		h.latest, h.pending = s, true
	}
}

func (l *Log) makeRoom(key Key) {
	var oldest, callersOldest *history
	callers := 0
	for other, h := range l.recent {
		oldest = older(oldest, h)
		if other.Cluster == key.Cluster && other.Caller == key.Caller {
			callers, callersOldest = callers+1, older(callersOldest, h)
		}
	}
	if callers >= maxPerCaller {
		delete(l.recent, callersOldest.latest.Key)
	} else if len(l.recent) >= maxSightings {
		delete(l.recent, oldest.latest.Key)
	}
}

func older(a, b *history) *history {
	if a == nil || b.lastSeen.Before(a.lastSeen) {
		return b
	}
	return a
}

// Settle journals each pending sighting that was a refusal, under the time of its request.
// Those of a cluster that cannot be asked are dropped, and the error says why.
func (l *Log) Settle(ctx context.Context) error {
	l.settling.Lock()
	defer l.settling.Unlock()
	var failures []error
	unreachable := map[string]bool{}
	for _, s := range l.takePending() {
		refused := s.Refused == nil
		if !refused && !unreachable[s.Key.Cluster] {
			var err error
			if refused, err = s.Refused(ctx); err != nil {
				unreachable[s.Key.Cluster], failures = true, append(failures, err)
			}
		}
		if refused {
			l.journal(s)
		} else {
			l.forget(s.Key)
		}
	}
	return errors.Join(failures...)
}

// takePending returns the newest first, since those are asked about soonest.
func (l *Log) takePending() []Sighting {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pending []Sighting
	for _, h := range l.recent {
		if h.pending {
			pending, h.pending = append(pending, h.latest), false
		}
	}
	slices.SortFunc(pending, func(a, b Sighting) int { return b.At.Compare(a.At) })
	return pending
}

// forget keeps the repeats of an allowed request from counting against a later refusal of it.
func (l *Log) forget(key Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h := l.recent[key]; h != nil && h.pending {
		h.bursts = 1
	} else {
		delete(l.recent, key)
	}
}

func (l *Log) journal(s Sighting) {
	r := s.Record()
	r.RequestID, r.RecordedAt = uuid.NewString(), s.At
	l.queue(r)
}
