package reconcile

import (
	"context"
	"embed"
	"errors"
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
// A host keeps all its leases with one heartbeat.
type Holder struct {
	db       *store.DB
	host     string
	duration time.Duration
}

// NewHolder makes a holder that takes over from hosts which have been silent for the duration.
func NewHolder(db *store.DB, host string, duration time.Duration) *Holder {
	return &Holder{db: db, host: host, duration: duration}
}

// Take takes a lease under a new epoch, or returns ErrHeld. It also reports whether
// the last holder, if there was one, released it cleanly.
func (h *Holder) Take(ctx context.Context, resource string) (taken Lease, clean bool, err error) {
	// Looking first keeps the servers that wait for a lease from colliding with its holder's writes.
	if _, err := store.Load(ctx, h.db, func(tx *store.Tx) (Lease, error) { return h.vacant(tx, resource) }); err != nil {
		return Lease{}, false, err
	}
	err = h.db.Write(ctx, func(tx *store.Tx) error {
		last, err := h.vacant(tx, resource)
		if err != nil {
			return err
		}
		clean = last.Released
		taken = Lease{Resource: resource, Host: h.host, Epoch: last.Epoch + 1, Dropped: last.Dropped}
		if err := h.BeatOnce(tx); err != nil {
			return err
		}
		return leases.Put(tx, taken)
	})
	return taken, clean, err
}

// vacant returns the last lease on a resource if this host may take it, and otherwise ErrHeld.
func (h *Holder) vacant(tx *store.Tx, resource string) (Lease, error) {
	last, err := leases.Get(tx, resource)
	if errors.Is(err, store.ErrNotFound) {
		return Lease{Released: true}, nil
	}
	if err != nil || last.Released || last.Host == h.host {
		return last, err
	}
	expired, err := h.Expired(tx, last.Host)
	if err == nil && !expired {
		err = ErrHeld
	}
	return last, err
}
