package bulk

import (
	"errors"
	"math"

	"github.com/slipway-k8s/slipway/internal/store"
)

// trimAtOnce keeps each deletion short, as deliveries wait for it.
const trimAtOnce = 1000

type weight struct {
	StreamID int64 `db:"stream_id"`
	Stamp    int64 `db:"stamp"`
	Serial   int64 `db:"serial"`
	Length   int64 `db:"LENGTH(message)"`
}

var weights = store.NewTable[weight]("logs_events")

// Trim deletes a group's oldest events: those from before a time, and more until it has freed so many bytes.
// It returns how many it deleted, and leaves the rest of a large job to the next call.
func Trim(tx *store.Tx, groupID, before, bytes int64) (deleted int, err error) {
	last := int64(math.MaxInt64)
	if bytes <= 0 {
		last = before - 1
	}
	oldest, err := weights.All(tx, "WHERE group_id = $1 AND stamp <= $2 ORDER BY stamp, stream_id, serial LIMIT $3", groupID, last, trimAtOnce)
	if err != nil {
		return 0, err
	}
	freed := map[int64]int64{}
	for _, w := range oldest {
		if w.Stamp >= before && bytes <= 0 {
			break
		}
		freed[w.StreamID] += w.Length + Overhead
		bytes -= w.Length + Overhead
		deleted++
	}
	if deleted == 0 {
		return 0, nil
	}
	for streamID, n := range freed {
		if err := tx.Exec("UPDATE logs_tallies SET bytes = bytes - $2 WHERE stream_id = $1", streamID, n); err != nil {
			return 0, err
		}
	}
	w := oldest[deleted-1]
	return deleted, events.DeleteAll(tx, "WHERE group_id = $1 AND (stamp, stream_id, serial) <= ($2, $3, $4)", groupID, w.Stamp, w.StreamID, w.Serial)
}

// Drop deletes some of a stream's events, and with the last of them its tally. It reports whether any are left.
func Drop(tx *store.Tx, streamID int64) (more bool, err error) {
	w, err := weights.One(tx, "WHERE stream_id = $1 ORDER BY stamp, serial LIMIT 1 OFFSET $2", streamID, trimAtOnce)
	if errors.Is(err, store.ErrNotFound) {
		if err := events.DeleteAll(tx, "WHERE stream_id = $1", streamID); err != nil {
			return false, err
		}
		return false, tallies.Delete(tx, streamID)
	} else if err != nil {
		return false, err
	}
	return true, events.DeleteAll(tx, "WHERE stream_id = $1 AND (stamp, serial) < ($2, $3)", streamID, w.Stamp, w.Serial)
}
