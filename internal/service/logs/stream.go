package logs

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

type stream struct {
	ID        int64     `db:"id"`
	GroupID   int64     `db:"group_id"`
	Name      string    `db:"name"`
	CreatedAt time.Time `db:"created_at"`
}

var streams = store.NewTable[stream]("logs_streams", "id")

func (s stream) key() bulk.Stream { return bulk.Stream{GroupID: s.GroupID, StreamID: s.ID} }

func streamNamed(tx *store.Tx, g group, name string) (stream, error) {
	return streams.One(tx, "WHERE group_id = $1 AND name = $2", g.ID, name)
}

// findStream returns AWS's error for a missing one.
func findStream(tx *store.Tx, g group, name string) (stream, error) {
	s, err := streamNamed(tx, g, name)
	if errors.Is(err, store.ErrNotFound) {
		return s, notFound.Errorf("The specified log stream does not exist.")
	}
	return s, err
}

func streamsWithPrefix(tx *store.Tx, g group, prefix string) ([]stream, error) {
	all, err := streams.All(tx, "WHERE group_id = $1 AND name >= $2", g.ID, prefix)
	return slices.DeleteFunc(all, func(s stream) bool { return !strings.HasPrefix(s.Name, prefix) }), err
}

func addStream(tx *store.Tx, s stream) error {
	count, err := streams.Count(tx, "WHERE group_id = $1", s.GroupID)
	if err != nil {
		return err
	}
	if err := streamQuota.Check(tx, count+1, limitExceeded); err != nil {
		return err
	}
	return streams.Insert(tx, s)
}

type streamInput struct {
	groupInput
	LogStreamName string `wire:",required"`
}

func (in streamInput) open(c *api.Call, action string) (group, stream, error) {
	g, err := open(c, action, in.LogGroupName, wholeGroup+in.LogStreamName)
	if err != nil {
		return g, stream{}, err
	}
	s, err := findStream(c.Tx, g, in.LogStreamName)
	return g, s, err
}

func createLogStream(c *api.Call, in streamInput) (out api.None, err error) {
	g, err := open(c, "CreateLogStream", in.LogGroupName, wholeGroup+in.LogStreamName)
	if err != nil {
		return out, err
	}
	if utf8.RuneCountInString(in.LogStreamName) > 512 || strings.ContainsAny(in.LogStreamName, ":*") {
		return out, invalidParameter.Errorf("The log stream name %.100q is invalid: it has 1 to 512 characters, and no : or *.", in.LogStreamName)
	}
	if _, err := streamNamed(c.Tx, g, in.LogStreamName); err == nil {
		return out, alreadyExists.Errorf("The specified log stream already exists")
	} else if !errors.Is(err, store.ErrNotFound) {
		return out, err
	}
	return out, addStream(c.Tx, stream{newID(), g.ID, in.LogStreamName, c.Now})
}

func deleteLogStream(c *api.Call, in streamInput) (out api.None, err error) {
	g, s, err := in.open(c, "DeleteLogStream")
	if err != nil {
		return out, err
	}
	if g.Protected {
		return out, validation.Errorf("The log group %s has deletion protection enabled. Disable it first.", g.Name)
	}
	c.Tx.Notify(sweepDue, "")
	return out, streams.Delete(c.Tx, s.ID)
}

type describeStreamsInput struct {
	groupRef
	LogStreamNamePrefix string
	OrderBy             string
	Descending          bool
	Limit               *int
	NextToken           string
}

type describeStreamsOutput struct {
	LogStreams []streamDescription `wire:",always"`
	NextToken  string
}

type streamDescription struct {
	LogStreamName       string
	ARN                 string
	CreationTime        int64
	FirstEventTimestamp int64 `wire:",omitzero"`
	LastEventTimestamp  int64 `wire:",omitzero"`
	LastIngestionTime   int64 `wire:",omitzero"`
	StoredBytes         int64 // AWS has stopped counting a stream's bytes, and always sends 0
}

const byLastEvent = "LastEventTime"

// sortKey is a text whose ascending order is the one that was asked for.
func (in describeStreamsInput) sortKey(d streamDescription) string {
	key := []byte(d.LogStreamName + "\x00")
	if in.OrderBy == byLastEvent {
		key = fmt.Appendf(nil, "%019d%s", d.LastEventTimestamp, key)
	}
	if in.Descending {
		for i := range key {
			key[i] = math.MaxUint8 - key[i]
		}
	}
	return string(key)
}

func (s *Service) describeLogStreams(c *api.Call, in describeStreamsInput) (out describeStreamsOutput, err error) {
	g, err := in.open(c, "DescribeLogStreams", wholeGroup)
	if err != nil {
		return out, err
	}
	switch {
	case in.OrderBy != "" && in.OrderBy != byLastEvent && in.OrderBy != "LogStreamName":
		return out, invalidParameter.Errorf("orderBy is %q, and must be LogStreamName or LastEventTime.", in.OrderBy)
	case in.OrderBy == byLastEvent && in.LogStreamNamePrefix != "":
		return out, invalidParameter.Errorf("Cannot order by LastEventTime with a logStreamNamePrefix.")
	}
	listing := api.Listing{Name: fmt.Sprint("DescribeLogStreams/", g.ID, in.OrderBy, in.Descending), Token: in.NextToken, Invalid: invalidParameter}
	if listing.Limit, err = pageSize(in.Limit, 50); err != nil {
		return out, err
	}
	all, err := s.describeStreams(c.Tx, g, in.LogStreamNamePrefix)
	if err != nil {
		return out, err
	}
	out.LogStreams, out.NextToken, err = api.Page(c.Scope, listing, all, in.sortKey)
	return out, err
}

func (s *Service) describeStreams(tx *store.Tx, g group, prefix string) ([]streamDescription, error) {
	all, err := streamsWithPrefix(tx, g, prefix)
	if err != nil {
		return nil, err
	}
	tallies, err := s.tallies(tx.Context(), g.ID)
	byStream := make(map[int64]bulk.Tally, len(tallies))
	for _, t := range tallies {
		byStream[t.StreamID] = t
	}
	descriptions := make([]streamDescription, len(all))
	for i, stream := range all {
		t := byStream[stream.ID]
		descriptions[i] = streamDescription{
			LogStreamName: stream.Name, ARN: g.arn() + wholeGroup + stream.Name, CreationTime: stream.CreatedAt.UnixMilli(),
			FirstEventTimestamp: t.FirstStamp, LastEventTimestamp: t.LastStamp, LastIngestionTime: t.LastIngested,
		}
	}
	return descriptions, err
}
