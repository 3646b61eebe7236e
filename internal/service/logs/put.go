package logs

import (
	"sort"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxBatchBytes = 1 << 20
	maxAge        = 14 * day
	maxAhead      = 2 * time.Hour
)

type putEventsInput struct {
	streamInput
	LogEvents     []inputEvent `wire:",required"`
	SequenceToken string       // AWS documents that it ignores this
}

type inputEvent struct {
	Timestamp int64  `wire:",required"`
	Message   string `wire:",required"`
}

type putEventsOutput struct {
	RejectedLogEventsInfo *rejected
}

// rejected says which events of a batch were not stored. An end is exclusive.
type rejected struct {
	TooOldLogEventEndIndex   *int
	ExpiredLogEventEndIndex  *int
	TooNewLogEventStartIndex *int
}

// admit returns the part of a sorted batch whose times the group accepts.
func (g group) admit(batch []bulk.Record, now time.Time) ([]bulk.Record, *rejected) {
	before := func(stamp int64) int {
		return sort.Search(len(batch), func(i int) bool { return batch[i].Stamp >= stamp })
	}
	tooOld, expired, tooNew := before(now.Add(-maxAge).UnixMilli()), before(g.horizon(now)), before(now.Add(maxAhead).UnixMilli()+1)
	var r rejected
	if tooOld > 0 {
		r.TooOldLogEventEndIndex = &tooOld
	}
	if expired > 0 {
		r.ExpiredLogEventEndIndex = &expired
	}
	if tooNew < len(batch) {
		r.TooNewLogEventStartIndex = &tooNew
	}
	if r == (rejected{}) {
		return batch, nil
	}
	return batch[max(tooOld, expired):tooNew], &r
}

func (in putEventsInput) batch() ([]bulk.Record, error) {
	batch, size := make([]bulk.Record, len(in.LogEvents)), 0
	for i, e := range in.LogEvents {
		if e.Timestamp < 0 {
			return nil, invalidParameter.Errorf("logEvents[%d].timestamp is negative.", i)
		}
		if i > 0 && e.Timestamp < batch[i-1].Stamp {
			return nil, invalidParameter.Errorf("Log events in a single PutLogEvents request must be in chronological order; logEvents[%d] is not.", i)
		}
		batch[i] = bulk.Record{Stamp: e.Timestamp, Message: []byte(e.Message)}
		size += len(e.Message) + bulk.Overhead
	}
	if size > maxBatchBytes {
		return nil, invalidParameter.Errorf("Upload too large: %d bytes exceeds limit of %d", size, maxBatchBytes)
	}
	return batch, nil
}

func (s *Service) putLogEvents(c *api.Call, in putEventsInput) (out putEventsOutput, err error) {
	g, to, err := in.open(c, "PutLogEvents")
	if err != nil {
		return out, err
	}
	batch, err := in.batch()
	if err != nil {
		return out, err
	}
	if batch, out.RejectedLogEventsInfo = g.admit(batch, c.Now); len(batch) == 0 {
		return out, nil
	}
	if batch[len(batch)-1].Stamp-batch[0].Stamp > day.Milliseconds() {
		return out, invalidParameter.Errorf("The batch of log events in a single PutLogEvents request cannot span more than 24 hours.")
	}
	// The call's own transaction is a snapshot, which is never run again, so this is stored once.
	return out, s.config.Bulk.Write(c.Tx.Context(), func(tx *store.Tx) error {
		tx.Notify(grown, "")
		return bulk.Append(tx, to.key(), c.Now.UnixMilli(), batch)
	})
}
