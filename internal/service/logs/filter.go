package logs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/service/logs/pattern"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxStreamNames = 100

type filterInput struct {
	groupRef
	window
	LogStreamNames      []string
	LogStreamNamePrefix string
	FilterPattern       string
	Interleaved         bool // AWS documents that it ignores this, and always interleaves
}

type filterOutput struct {
	Events             []filteredEvent `wire:",always"`
	SearchedLogStreams []struct{}      `wire:",always"` // AWS sends it empty
	NextToken          string
}

type filteredEvent struct {
	outputEvent
	LogStreamName string
	EventID       string
}

// streamNames returns the streams that the request searches, by id.
func (in filterInput) streamNames(tx *store.Tx, g group) (map[int64]string, error) {
	if len(in.LogStreamNames) > 0 && in.LogStreamNamePrefix != "" {
		return nil, invalidParameter.Errorf("logStreamNames and logStreamNamePrefix are mutually exclusive.")
	}
	if len(in.LogStreamNames) > maxStreamNames {
		return nil, invalidParameter.Errorf("logStreamNames has more than %d names.", maxStreamNames)
	}
	all, err := streamsWithPrefix(tx, g, in.LogStreamNamePrefix)
	names := map[int64]string{}
	for _, s := range all {
		if len(in.LogStreamNames) == 0 || slices.Contains(in.LogStreamNames, s.Name) {
			names[s.ID] = s.Name
		}
	}
	return names, err
}

func parsePattern(text string) (pattern.Pattern, error) {
	p, err := pattern.Parse(text)
	if errors.Is(err, pattern.ErrSpaceDelimited) {
		return nil, api.NotBuilt("space-delimited filter patterns, such as [ip, user, ...]")
	} else if err != nil {
		return nil, invalidParameter.Errorf("Invalid filter pattern: %v.", err)
	}
	return p, nil
}

func (s *Service) filterLogEvents(c *api.Call, in filterInput) (out filterOutput, err error) {
	g, err := in.open(c, "FilterLogEvents", wholeGroup)
	if err != nil {
		return out, err
	}
	matches, err := parsePattern(in.FilterPattern)
	if err != nil {
		return out, err
	}
	whole := bulk.Stream{GroupID: g.ID}
	q, err := in.query(c, g, whole, false)
	if err != nil {
		return out, err
	}
	names, err := in.streamNames(c.Tx, g)
	if err != nil || len(names) == 0 {
		return out, err
	}
	// One stream has an index of its own. A token's key fits both indexes only if it is that stream's.
	for id := range names {
		if len(names) == 1 && (q.Past == nil || q.Past.StreamID == id) {
			q.StreamID = id
		}
	}
	p, err := s.read(c, q, func(e bulk.Event) bool { return names[e.StreamID] != "" && matches(e.Message) })
	for _, e := range p.events {
		out.Events = append(out.Events, filteredEvent{describeEvent(e), names[e.StreamID], fmt.Sprintf("%018d%019d%019d", e.Stamp, e.StreamID, e.Serial)})
	}
	if p.unfinished {
		out.NextToken = token(whole, q.Backward, p.last)
	}
	return out, err
}
