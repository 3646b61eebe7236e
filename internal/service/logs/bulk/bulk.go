// Package bulk stores log events. Its tables refer to nothing else, so they can live in a database
// of their own, where a flood of events keeps no other write waiting.
package bulk

import (
	"embed"
	"errors"

	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds events, their streams' tallies and the cursors of deliveries.
var Schema = store.Schema{Name: "logs_bulk", Files: migrations}

// Overhead is what an event counts for beside its message, as on AWS.
const Overhead = 26

// Stream names a stream and its group by ids that are never reused.
type Stream struct {
	GroupID  int64 `db:"group_id"`
	StreamID int64 `db:"stream_id"`
}

// Event is a stored log event. Its times are in milliseconds since 1970.
type Event struct {
	Stream
	Stamp    int64  `db:"stamp"`
	Serial   int64  `db:"serial"` // counts the stream's events from 1, in the order of their arrival
	Ingested int64  `db:"ingested"`
	Message  []byte `db:"message"`
}

// Tally sums a stream up. A stream that never had an event has none.
type Tally struct {
	Stream
	Serial       int64 `db:"serial"` // of the latest event
	Bytes        int64 `db:"bytes"`
	FirstStamp   int64 `db:"first_stamp"`
	LastStamp    int64 `db:"last_stamp"`
	LastIngested int64 `db:"last_ingested"`
}

var (
	events  = store.NewTable[Event]("logs_events", "stream_id", "stamp", "serial")
	tallies = store.NewTable[Tally]("logs_tallies", "stream_id")
)

// Record is an event that is yet to be stored.
type Record struct {
	Stamp   int64
	Message []byte
}

// Append adds records to a stream.
func Append(tx *store.Tx, to Stream, now int64, records []Record) error {
	if len(records) == 0 {
		return nil
	}
	tally, err := tallies.Get(tx, to.StreamID)
	if errors.Is(err, store.ErrNotFound) {
		tally = Tally{Stream: to, FirstStamp: records[0].Stamp}
	} else if err != nil {
		return err
	}
	for len(records) > 0 {
		query, n := insertOne, 1
		if len(records) >= rowsAtOnce {
			query, n = insertMany(), rowsAtOnce
		}
		args := append(make([]any, 0, 3+3*n), to.GroupID, to.StreamID, now)
		for _, r := range records[:n] {
			tally.count(r, now)
			args = append(args, r.Stamp, tally.Serial, r.Message)
		}
		if err := tx.Exec(query, args...); err != nil {
			return err
		}
		records = records[n:]
	}
	return tallies.Put(tx, tally)
}

func (t *Tally) count(r Record, now int64) {
	t.Serial++
	t.Bytes += int64(len(r.Message)) + Overhead
	t.FirstStamp, t.LastStamp, t.LastIngested = min(t.FirstStamp, r.Stamp), max(t.LastStamp, r.Stamp), now
}

// Tallies lists those of a group's streams.
func Tallies(tx *store.Tx, groupID int64) ([]Tally, error) {
	return tallies.All(tx, "WHERE group_id = $1", groupID)
}

// Size is the number of bytes that a group holds.
func Size(tx *store.Tx, groupID int64) (int64, error) {
	return store.Value[int64](tx, "SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM logs_tallies WHERE group_id = $1", groupID)
}

// Groups lists the groups that have had events.
func Groups(tx *store.Tx) ([]int64, error) {
	return store.Values[int64](tx, "SELECT DISTINCT group_id FROM logs_tallies")
}
