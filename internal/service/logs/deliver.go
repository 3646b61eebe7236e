package logs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Delivery is records that another service sends to a stream.
type Delivery struct {
	Scope         api.Scope
	Group, Stream string // made if they are missing
	Records       []bulk.Record

	// From, if set, moves to To in the transaction that stores the records.
	// If it has moved already, nothing is stored and the error is bulk.ErrMoved.
	From *bulk.Cursor
	To   string
}

// Cursor returns how far a source has been delivered.
func (s *Service) Cursor(ctx context.Context, owner, source string) (bulk.Cursor, error) {
	return store.Load(ctx, s.config.Bulk, func(tx *store.Tx) (bulk.Cursor, error) { return bulk.GetCursor(tx, owner, source) })
}

// Deliver sorts the records by time, cuts those that are too long, and stores them.
// It returns how many it left out because the group does not accept their times.
func (s *Service) Deliver(ctx context.Context, d Delivery) (rejected int, err error) {
	now := s.config.Clock.Now()
	var to destination
	var batch []bulk.Record
	if len(d.Records) > 0 {
		if to, err = s.destination(ctx, d, now); err != nil {
			return 0, err
		}
		batch, _ = to.group.admit(prepare(d.Records), now)
	}
	return len(d.Records) - len(batch), s.config.Bulk.Write(ctx, func(tx *store.Tx) error {
		if d.From != nil {
			if err := d.From.Move(tx, d.To); err != nil {
				return err
			}
		}
		if len(batch) > 0 {
			tx.Notify(grown, "")
		}
		return bulk.Append(tx, to.stream.key(), now.UnixMilli(), batch)
	})
}

func prepare(records []bulk.Record) []bulk.Record {
	const longest = maxBatchBytes - bulk.Overhead
	records = slices.Clone(records)
	for i, r := range records {
		if len(r.Message) > longest {
			records[i].Message = bytes.ToValidUTF8(r.Message[:longest], nil)
		}
	}
	slices.SortStableFunc(records, func(a, b bulk.Record) int { return cmp.Compare(a.Stamp, b.Stamp) })
	return records
}

type destination struct {
	group  group
	stream stream
}

// destination writes to the control database only when something is missing there.
func (s *Service) destination(ctx context.Context, d Delivery, now time.Time) (to destination, err error) {
	err = s.config.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if to.group, err = groupNamed(tx, d.Scope, d.Group); err == nil {
			to.stream, err = streamNamed(tx, to.group, d.Stream)
		}
		return err
	})
	if !errors.Is(err, store.ErrNotFound) {
		return to, err
	}
	err = s.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
		if to.group, err = groupNamed(tx, d.Scope, d.Group); errors.Is(err, store.ErrNotFound) {
			to.group = group{ID: newID(), Scope: d.Scope, Name: d.Group, Class: standardClass, CreatedAt: now}
			err = addGroup(tx, to.group)
		}
		if err != nil {
			return err
		}
		if to.stream, err = streamNamed(tx, to.group, d.Stream); errors.Is(err, store.ErrNotFound) {
			to.stream = stream{newID(), to.group.ID, d.Stream, now}
			err = addStream(tx, to.stream)
		}
		return err
	})
	return to, err
}
