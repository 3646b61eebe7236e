package journal

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Appended is notified, with no key, when there is a new management event.
const Appended store.Topic = "journal"

// ConsumeBatch is the most events that one Consume takes, which bounds how long it keeps others from writing.
const ConsumeBatch = 200

// wantedIn asks the Audience, and remembers its answers for the rest of the transaction.
func (j *Journal) wantedIn(tx *store.Tx) func(*Record) (bool, error) {
	known := map[Kind]bool{}
	return func(r *Record) (wanted bool, err error) {
		if j.Audience == nil {
			return true, nil
		}
		wanted, asked := known[r.Kind()]
		if !asked {
			wanted, err = j.Audience(tx, r.Kind())
			known[r.Kind()] = wanted
		}
		return wanted, err
	}
}

// Kind is what decides whether anything could want an event.
type Kind struct {
	Scope              api.Scope
	Service, Operation string
	ReadOnly           bool
}

// Kind returns the kind of a management event.
func (r *Record) Kind() Kind { return Kind{r.Scope, r.Service, r.Operation, r.ReadOnly} }

// Consume hands the oldest management events that nobody has taken to take, and returns how many it found.
// They leave the outbox in take's transaction, so each is taken once, however late it was committed and
// however many servers consume.
func Consume(ctx context.Context, db *store.DB, take func(*store.Tx, []Record) error) (int, error) {
	// A scan inside the write would collide with every call that appends.
	found, err := store.Load(ctx, db, func(tx *store.Tx) ([]Record, error) {
		return records.All(tx, "WHERE request_id IN (SELECT request_id FROM journal_outbox ORDER BY recorded_at LIMIT $1) ORDER BY recorded_at", ConsumeBatch)
	})
	if err != nil || len(found) == 0 {
		return 0, err
	}
	return len(found), db.Write(ctx, func(tx *store.Tx) error {
		claimed := make([]Record, 0, len(found))
		for _, r := range found {
			err := tx.ExecOne("DELETE FROM journal_outbox WHERE recorded_at = $1 AND request_id = $2", r.RecordedAt, r.RequestID)
			if err == nil {
				claimed = append(claimed, r)
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		return take(tx, claimed)
	})
}
