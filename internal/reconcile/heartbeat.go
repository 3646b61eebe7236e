package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// beatsPerLease is how often a host beats within the time for which its leases last.
const beatsPerLease = 8

// heartbeat is the latest sign of life under a name. Its times are the database's, so hosts need not agree on the time.
type heartbeat struct {
	Name        string    `db:"name"`
	At          time.Time `db:"beat_at"`
	SteadySince time.Time `db:"steady_since"` // the end of the last long gap
}

var heartbeats = store.NewTable[heartbeat]("heartbeats", "name")

func lastBeat(tx *store.Tx, name string) (heartbeat, error) {
	beat, err := heartbeats.Get(tx, name)
	if errors.Is(err, store.ErrNotFound) {
		return heartbeat{Name: name}, nil
	}
	return beat, err
}

// Beat keeps this host's leases until ctx ends. A server that shares its database must run it.
func (h *Holder) Beat(ctx context.Context) {
	for ticker := time.Tick(h.duration / beatsPerLease); ; {
		// A missed beat is safe: at worst the leases pass on, and their epochs fence this server.
		_ = h.db.Write(ctx, h.BeatOnce)
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
	}
}

// BeatOnce shows that this host is alive.
func (h *Holder) BeatOnce(tx *store.Tx) error { return h.Vouch(tx, h.host) }

// Vouch records a sign of life under a name, for something that cannot reach the database itself.
func (h *Holder) Vouch(tx *store.Tx, name string) error {
	now, err := tx.Now()
	if err != nil {
		return err
	}
	beat, err := lastBeat(tx, name)
	if err != nil {
		return err
	}
	beat.SteadySince, beat.At = h.steadySince(beat, now), now
	return heartbeats.Put(tx, beat)
}

func (h *Holder) steadySince(beat heartbeat, now time.Time) time.Time {
	if now.Sub(beat.At) > h.duration/2 {
		return now
	}
	return beat.SteadySince
}

// Silence is how long there has been no sign of life under a name while this host could give its own.
// An outage of the database silences everybody, and so counts against nobody.
func (h *Holder) Silence(tx *store.Tx, name string) (time.Duration, error) {
	now, err := tx.Now()
	if err != nil {
		return 0, err
	}
	own, err1 := lastBeat(tx, h.host)
	other, err2 := lastBeat(tx, name)
	silence := now.Sub(other.At)
	if !own.At.IsZero() {
		silence = min(silence, now.Sub(h.steadySince(own, now)))
	}
	return silence, errors.Join(err1, err2)
}

// Expired reports whether a host has been silent for so long that its leases may be taken.
func (h *Holder) Expired(tx *store.Tx, host string) (bool, error) {
	silence, err := h.Silence(tx, host)
	return silence >= h.duration, err
}
