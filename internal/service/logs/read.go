package logs

import (
	"fmt"
	"math"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxPageEvents = 10_000
	maxPageBytes  = 1 << 20
	// maxSearched bounds one request's work. A search that reaches it returns what it has, and a token.
	maxSearched = 32 << 20
	// scanAtOnce bounds the events in memory that a page may not need.
	scanAtOnce = 128
)

// window is what GetLogEvents and FilterLogEvents share.
type window struct {
	StartTime     int64
	EndTime       *int64
	StartFromHead *bool
	Limit         *int
	NextToken     string
	Unmask        bool // no group has a data protection policy, so nothing is masked
}

// query is one page's walk through a group.
type query struct {
	bulk.Scan
	limit int
}

func (w window) query(c *api.Call, g group, of bulk.Stream, backwardByDefault bool) (q query, err error) {
	if g.Class != standardClass {
		return q, invalidOperation.Errorf("This operation is only supported on the Standard log class.")
	}
	if w.Unmask {
		if err := c.Authorize("logs:Unmask", g.arn()+wholeGroup, api.ResourceTagKeys(g.Tags)...); err != nil {
			return q, err
		}
	}
	q.Scan = bulk.Scan{Stream: of, From: max(w.StartTime, g.horizon(c.Now)), To: math.MaxInt64, Backward: backwardByDefault}
	if w.EndTime != nil {
		q.To = *w.EndTime
	}
	if w.StartTime < 0 || q.To < w.StartTime {
		return q, invalidParameter.Errorf("startTime must be at least 0, and endTime at least startTime.")
	}
	if w.StartFromHead != nil {
		q.Backward = !*w.StartFromHead
	}
	if w.NextToken != "" {
		if q.Backward, q.Past, err = parseToken(w.NextToken, of); err != nil {
			return q, err
		}
	}
	q.limit, err = pageSize(w.Limit, maxPageEvents)
	return q, err
}

const tokenFormat = "%c/%d-%d-%d-%d"

// token continues past a key. It needs no seal: a forged one only moves within what its caller may read.
func token(of bulk.Stream, backward bool, past bulk.Key) string {
	direction := 'f'
	if backward {
		direction = 'b'
	}
	return fmt.Sprintf(tokenFormat, direction, of.GroupID^of.StreamID, past.Stamp, past.StreamID, past.Serial)
}

func parseToken(text string, of bulk.Stream) (backward bool, past *bulk.Key, err error) {
	var direction rune
	var id int64
	past = &bulk.Key{}
	_, err = fmt.Sscanf(text, tokenFormat, &direction, &id, &past.Stamp, &past.StreamID, &past.Serial)
	if backward = direction == 'b'; err != nil || token(of, backward, *past) != text {
		return false, nil, invalidParameter.Errorf("The specified nextToken is invalid.")
	}
	return backward, past, nil
}

// page is a query's result. If the walk is unfinished, it goes on past last.
type page struct {
	events     []bulk.Event
	last       bulk.Key
	unfinished bool
}

func (q query) run(tx *store.Tx, keep func(bulk.Event) bool) (p page, err error) {
	for size, searched := 0, 0; ; q.Past = &p.last {
		found, err := q.Next(tx, scanAtOnce)
		if err != nil {
			return p, err
		}
		for _, e := range found {
			cost := len(e.Message) + bulk.Overhead
			kept := keep(e)
			if searched >= maxSearched || kept && len(p.events) > 0 && (len(p.events) == q.limit || size+cost > maxPageBytes) {
				p.unfinished = true
				return p, nil
			}
			if kept {
				p.events, size = append(p.events, e), size+cost
			}
			// Fetching a row costs about as much as searching a short message.
			p.last, searched = e.Key(), searched+max(cost, 256)
		}
		if len(found) < scanAtOnce {
			return p, nil
		}
	}
}

func (s *Service) read(c *api.Call, q query, keep func(bulk.Event) bool) (page, error) {
	return store.Load(c.Tx.Context(), s.config.Bulk, func(tx *store.Tx) (page, error) { return q.run(tx, keep) })
}

type getEventsInput struct {
	groupRef
	LogStreamName string `wire:",required"`
	window
}

type getEventsOutput struct {
	Events            []outputEvent `wire:",always"`
	NextForwardToken  string
	NextBackwardToken string
}

type outputEvent struct {
	Timestamp     int64
	Message       string
	IngestionTime int64
}

func describeEvent(e bulk.Event) outputEvent {
	return outputEvent{e.Stamp, string(e.Message), e.Ingested}
}

func (s *Service) getLogEvents(c *api.Call, in getEventsInput) (out getEventsOutput, err error) {
	g, err := in.open(c, "GetLogEvents", wholeGroup+in.LogStreamName)
	if err != nil {
		return out, err
	}
	from, err := findStream(c.Tx, g, in.LogStreamName)
	if err != nil {
		return out, err
	}
	q, err := in.query(c, g, from.key(), true)
	if err != nil {
		return out, err
	}
	q.To-- // unlike FilterLogEvents, this leaves out an event at endTime
	p, err := s.read(c, q, func(bulk.Event) bool { return true })
	if q.Backward {
		slices.Reverse(p.events)
	}
	for _, e := range p.events {
		out.Events = append(out.Events, describeEvent(e))
	}
	first, last := q.edges(p.events)
	out.NextBackwardToken, out.NextForwardToken = token(q.Stream, true, first), token(q.Stream, false, last)
	return out, err
}

// edges returns the keys that the pages on either side start past. With no events, the token in the
// query's own direction is the one that was sent, which is how clients know the end.
func (q query) edges(events []bulk.Event) (first, last bulk.Key) {
	if len(events) > 0 {
		return events[0].Key(), events[len(events)-1].Key()
	}
	if q.Past == nil {
		return first, last
	}
	first, last = *q.Past, *q.Past
	if q.Backward {
		last.Serial = max(last.Serial-1, 0)
	} else {
		first.Serial++
	}
	return first, last
}
