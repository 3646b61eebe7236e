package cloudtrail

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
)

const (
	history        = 90 * 24 * time.Hour
	maxLookup      = 50
	maxLookupValue = 2000
)

type lookupInput struct {
	LookupAttributes []struct {
		AttributeKey, AttributeValue string `wire:",required"`
	}
	StartTime, EndTime time.Time
	MaxResults         *int
	NextToken          string
}

type lookupOutput struct {
	Events    []foundEvent `wire:",always"`
	NextToken string
}

type foundEvent struct {
	EventID, EventName, EventSource string
	ReadOnly, AccessKeyID, Username string
	EventTime                       time.Time
	Resources                       []foundResource `wire:",always"`
	CloudTrailEvent                 string
}

type foundResource struct{ ResourceType, ResourceName string }

// flush lets a lookup find the reads and refusals that came just before it.
func (s *Service) flush(ctx context.Context, _ any) error {
	_ = s.config.Journal.Flush(ctx) // the journal reports a full disk, and what is stored can still be read
	return nil
}

func lookupEvents(c *api.Call, in lookupInput) (out lookupOutput, err error) {
	if err := c.Authorize("cloudtrail:LookupEvents", "*"); err != nil {
		return out, err
	}
	listing := api.Listing{Name: fmt.Sprint("LookupEvents", in.LookupAttributes), Token: in.NextToken, Limit: *cmp.Or(in.MaxResults, new(maxLookup)), Invalid: invalidToken}
	search, err := in.search(c.Scope, c.Now, listing)
	if err != nil {
		return out, err
	}
	found, err := search.Run(c.Tx)
	if err != nil {
		return out, err
	}
	if found, out.NextToken, err = api.Page(c.Scope, listing, found, newestFirst); err != nil {
		return out, err
	}
	for _, r := range found {
		e, err := present(r)
		if err != nil {
			return out, err
		}
		out.Events = append(out.Events, e)
	}
	return out, nil
}

// newestFirst is a key by which later events sort before earlier ones.
func newestFirst(r journal.Record) string {
	return fmt.Sprintf("%019d %s", math.MaxInt64-r.Time.UnixMicro(), r.RequestID)
}

func (in lookupInput) search(scope api.Scope, now time.Time, listing api.Listing) (s journal.Search, err error) {
	switch {
	case listing.Limit < 1 || listing.Limit > maxLookup:
		return s, invalidMaxResults.Errorf("MaxResults must be from 1 to %d.", maxLookup)
	case !in.EndTime.IsZero() && in.StartTime.After(in.EndTime):
		return s, invalidTimeRange.Errorf("The start time is after the end time.")
	}
	// An event shows its time to the second, and the end includes that second.
	s = journal.Search{Scope: scope, From: now.Add(-history), To: cmp.Or(in.EndTime, now).Truncate(time.Second).Add(time.Second - time.Microsecond), Limit: listing.Limit + 1}
	if in.StartTime.After(s.From) {
		s.From = in.StartTime.Truncate(time.Second)
	}
	if s.Filter, err = in.filter(); err != nil {
		return s, err
	}
	after, err := listing.After(scope)
	if digits, id, found := strings.Cut(after, " "); found {
		inverse, _ := strconv.ParseInt(digits, 10, 64) // the token is sealed
		s.To, s.AfterID = time.UnixMicro(math.MaxInt64-inverse), id
	}
	return s, err
}

func (in lookupInput) filter() (journal.Filter, error) {
	if len(in.LookupAttributes) == 0 {
		return journal.Filter{}, nil
	}
	if len(in.LookupAttributes) > 1 {
		return journal.Filter{}, invalidAttributes.Errorf("A lookup takes one attribute, not %d.", len(in.LookupAttributes))
	}
	a := in.LookupAttributes[0]
	f, ok := journal.NewFilter(a.AttributeKey, a.AttributeValue)
	if !ok || len(a.AttributeValue) > maxLookupValue {
		return f, invalidAttributes.Errorf("The attribute %s cannot have the value %.100q.", a.AttributeKey, a.AttributeValue)
	}
	return f, nil
}

func present(r journal.Record) (foundEvent, error) {
	text, err := r.Event()
	e := foundEvent{
		EventID: r.EventID, EventName: r.Operation, EventSource: journal.EventSource(r.Service), ReadOnly: strconv.FormatBool(r.ReadOnly),
		AccessKeyID: r.AccessKeyID, Username: r.Username, EventTime: r.Time.Truncate(time.Second), CloudTrailEvent: string(text),
	}
	for _, resource := range r.Concerned() {
		e.Resources = append(e.Resources, foundResource{resource.Type, resource.Name}, foundResource{resource.Type, resource.ARN})
	}
	return e, err
}
