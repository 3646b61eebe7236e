package eventbridge

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge/pattern"
)

const (
	maxEntries      = 10
	maxDetailDepth  = 1000
	maxDetailTokens = 100_000
)

type entry struct {
	EventBusName, Source, DetailType, Detail string
	Resources                                []string
	Time                                     time.Time
}

type entryResult struct{ EventID, ErrorCode, ErrorMessage string }

type putEventsInput struct {
	Entries []entry `wire:",required"`
}

type putEventsOutput struct {
	FailedEntryCount int
	Entries          []entryResult
}

func (s *Service) putEvents(c *api.Call, in putEventsInput) (out putEventsOutput, err error) {
	if len(in.Entries) > maxEntries {
		return out, invalid.Errorf("Entries has more than %d members.", maxEntries)
	}
	intake := s.newIntake(c.Tx)
	for _, e := range in.Entries {
		result, err := intake.putEntry(c, e)
		if err != nil {
			return out, err
		}
		if result.ErrorCode != "" {
			out.FailedEntryCount++
		}
		out.Entries = append(out.Entries, result)
	}
	return out, nil
}

// putEntry accepts an event for a bus that does not exist, and drops it, as AWS does.
func (in *intake) putEntry(c *api.Call, e entry) (entryResult, error) {
	b, _, err := findBus(c, e.EventBusName)
	if err != nil {
		return entryResult{}, err
	}
	if err := b.authorize(c, "PutEvents", api.NewKey("events:source", e.Source), api.NewKey("events:detail-type", e.DetailType)); err != nil {
		return entryResult{}, err
	}
	if code, message := e.fault(); code != "" {
		return entryResult{ErrorCode: code, ErrorMessage: message}, nil
	}
	id := uuid.NewString()
	taken, err := in.put(b.Name, id, api.Event{
		Scope: c.Scope, Source: e.Source, DetailType: e.DetailType, Time: cmp.Or(e.Time, c.Now), Resources: e.Resources, Detail: json.RawMessage(e.Detail),
	})
	if !taken {
		return entryResult{ErrorCode: "ThrottlingException", ErrorMessage: "Too many events wait for delivery; see the quota " + backlogQuota.Name + "."}, err
	}
	return entryResult{EventID: id}, err
}

func (e entry) fault() (code, message string) {
	switch {
	case e.Source == "" || len(e.Source) > 256:
		return "InvalidArgument", "Parameter Source is not valid. Reason: Source is required, and has at most 256 characters."
	case e.DetailType == "" || len(e.DetailType) > 128:
		return "InvalidArgument", "Parameter DetailType is not valid. Reason: DetailType is required, and has at most 128 characters."
	case e.Detail == "":
		return "InvalidArgument", "Parameter Detail is not valid. Reason: Detail is a required argument."
	case strings.HasPrefix(e.Source, "aws."):
		return "NotAuthorizedForSourceException", "Not authorized for the source."
	case !isDetail(e.Detail):
		return "MalformedDetail", "Detail is malformed."
	}
	return "", ""
}

// isDetail reports whether text is a JSON object that is within bounds.
func isDetail(text string) bool {
	return json.Valid([]byte(text)) && strings.TrimSpace(text)[0] == '{' && withinBounds(text)
}

// withinBounds measures JSON, up to any mistake in it. Matching makes an object of each dot in a key, so those count.
func withinBounds(text string) bool {
	text = strings.TrimPrefix(text, "\uFEFF")
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	for depth, count := 0, 0; depth <= maxDetailDepth && count <= maxDetailTokens; count++ {
		token, err := tokens.Token()
		key, _ := token.(string)
		switch {
		case err != nil:
			return true
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		case strings.HasPrefix(strings.TrimLeft(text[tokens.InputOffset():], " \t\r\n"), ":"):
			count += strings.Count(key, ".")
		}
	}
	return false
}

type testPatternInput struct {
	EventPattern string `wire:",required"`
	Event        string `wire:",required"`
}

type testPatternOutput struct{ Result bool }

func testEventPattern(c *api.Call, in testPatternInput) (out testPatternOutput, err error) {
	if err := c.Authorize(serviceName+":TestEventPattern", "*"); err != nil {
		return out, err
	}
	p, err := parsePattern(c.Tx, in.EventPattern)
	if err != nil {
		return out, err
	}
	if !withinBounds(in.Event) {
		return out, invalid.Errorf("Parameter Event is not valid. Reason: it is nested more than %d deep, or has more than %d keys and values.", maxDetailDepth, maxDetailTokens)
	}
	event, err := pattern.ParseEvent(in.Event)
	if err != nil {
		return out, invalid.Errorf("Parameter Event is not valid. Reason: %s.", err)
	}
	for _, name := range []string{"id", "account", "source", "time", "region", "detail-type"} {
		if extract(strings.TrimPrefix(in.Event, "\uFEFF"), "$."+name) == "" {
			return out, invalid.Errorf("Parameter Event is not valid. Reason: it has no %q.", name)
		}
	}
	return testPatternOutput{p.Matches(event)}, nil
}
