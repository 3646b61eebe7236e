package reconcile

import (
	"context"
	"embed"
	"errors"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the leases.
var Schema = store.Schema{Name: "reconcile", Files: migrations}

var (
	// ErrFenced reports that a lease has passed to a later epoch.
	ErrFenced = errors.New("the lease has passed to a later epoch")
	// ErrHeld reports that another live server holds a lease.
	ErrHeld = errors.New("another server holds the lease")
)

// Lease is the right to reconcile one resource.
type Lease struct {
	Resource string `db:"resource"`
	Host     string `db:"host"`
	Epoch    int64  `db:"epoch"` // grows each time the lease is taken
	Released bool   `db:"released"`
	Dropped  int64  `db:"dropped"` // how many outdated reports were refused, under any epoch
}

var leases = store.NewTable[Lease]("leases", "resource")

// GetLease returns a resource's lease, or store.ErrNotFound if it was never taken.
func GetLease(tx *store.Tx, resource string) (Lease, error) { return leases.Get(tx, resource) }

// Check returns ErrFenced unless this epoch is current. In a write, it stays so until the commit.
func (l Lease) Check(tx *store.Tx) error {
	_, err := leases.One(tx, "WHERE resource = $1 AND epoch = $2 AND NOT released"+tx.ShareLock(), l.Resource, l.Epoch)
	if errors.Is(err, store.ErrNotFound) {
		return ErrFenced
	}
	return err
}

// Release gives the lease up, and promises that nothing done under it is still on its way.
func (l Lease) Release(tx *store.Tx) error {
	return tx.Exec("UPDATE leases SET released = TRUE WHERE resource = $1 AND epoch = $2", l.Resource, l.Epoch)
}

// CountDropped records that an outdated report on the resource was refused.
func (l Lease) CountDropped(tx *store.Tx) error {
	return tx.Exec("UPDATE leases SET dropped = dropped + 1 WHERE resource = $1", l.Resource)
}

// Holder takes leases for one run of a host's server. At most one server runs for a host.
//
// A host keeps its leases by counting up a heartbeat. Others judge that by how long, on their
// own clocks, they have seen it stand still, so hosts need not agree on the time.
type Holder struct {
	db       *store.DB
	host     string
	duration time.Duration

	mu   sync.Mutex
	seen map[string]sighting // by host
}

type sighting struct {
	beat  int64
	since time.Time
}

// NewHolder makes a holder that takes over from hosts which have been silent for the duration.
func NewHolder(db *store.DB, host string, duration time.Duration) *Holder {
	return &Holder{db: db, host: host, duration: duration, seen: map[string]sighting{}}
}

// Beat keeps this host's leases until ctx ends. A server that shares its database must run it.
func (h *Holder) Beat(ctx context.Context) {
	for ticker := time.Tick(h.duration / 5); ; {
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
func (h *Holder) BeatOnce(tx *store.Tx) error {
	return tx.Exec("INSERT INTO heartbeats (host, beat) VALUES ($1, 1) ON CONFLICT (host) DO UPDATE SET beat = heartbeats.beat + 1", h.host)
}

// Take takes a lease under a new epoch, or returns ErrHeld. It also reports whether
// the last holder, if there was one, released it cleanly.
func (h *Holder) Take(ctx context.Context, resource string) (taken Lease, clean bool, err error) {
	err = h.db.Write(ctx, func(tx *store.Tx) error {
		last, err := leases.Get(tx, resource)
		if errors.Is(err, store.ErrNotFound) {
			last.Released = true
		} else if err != nil {
			return err
		}
		if !last.Released && last.Host != h.host {
			if err := h.requireSilence(tx, last.Host); err != nil {
				return err
			}
		}
		clean = last.Released
		taken = Lease{Resource: resource, Host: h.host, Epoch: last.Epoch + 1, Dropped: last.Dropped}
		return leases.Put(tx, taken)
	})
	return taken, clean, err
}

func (h *Holder) requireSilence(tx *store.Tx, host string) error {
	beat, err := store.Value[int64](tx, "SELECT beat FROM heartbeats WHERE host = $1", host)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	last, known := h.seen[host]
	if !known || last.beat != beat {
		last = sighting{beat, time.Now()}
		h.seen[host] = last
	}
	if time.Since(last.since) < h.duration {
		return ErrHeld
	}
	return nil
}
