package bulk

import (
	"fmt"
	"math"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Key orders the events of a group.
type Key struct{ Stamp, StreamID, Serial int64 }

// Key is the event's place in its group.
func (e Event) Key() Key { return Key{e.Stamp, e.StreamID, e.Serial} }

// Scan walks an index from a key, so its cost does not depend on how much lies outside the range.
type Scan struct {
	Stream         // with no StreamID, all of the group's
	From, To int64 // the first and the last time
	Backward bool
	Past     *Key // the scan goes on beyond this key, which it leaves out
}

// Next returns up to limit events in the scan's direction.
func (s Scan) Next(tx *store.Tx, limit int) ([]Event, error) {
	start, end := Key{s.From, 0, 0}, s.To
	beyond, within, order := ">", "<=", "ASC"
	if s.Backward {
		start, end = Key{s.To, math.MaxInt64, math.MaxInt64}, s.From
		beyond, within, order = "<", ">=", "DESC"
	}
	if p := s.Past; p != nil && (s.Backward && p.Stamp <= s.To || !s.Backward && p.Stamp >= s.From) {
		start = *p
	}
	if s.StreamID != 0 {
		const clauses = "WHERE stream_id = $1 AND (stamp, serial) %s ($2, $3) AND stamp %s $4 ORDER BY stamp %[3]s, serial %[3]s LIMIT $5"
		return events.All(tx, fmt.Sprintf(clauses, beyond, within, order), s.StreamID, start.Stamp, start.Serial, end, limit)
	}
	const clauses = "WHERE group_id = $1 AND (stamp, stream_id, serial) %s ($2, $3, $4) AND stamp %s $5 ORDER BY stamp %[3]s, stream_id %[3]s, serial %[3]s LIMIT $6"
	return events.All(tx, fmt.Sprintf(clauses, beyond, within, order), s.GroupID, start.Stamp, start.StreamID, start.Serial, end, limit)
}
