package journal

import (
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Search asks for one scope's management events, the newest first.
type Search struct {
	Scope    api.Scope
	From, To time.Time // both included
	// AfterID leaves out the events at To itself whose request ids are not greater than it.
	AfterID string
	Filter  Filter // the zero value takes all
	Limit   int
}

// Filter narrows a search by one attribute.
type Filter struct {
	condition string
	value     any
}

// NewFilter takes an attribute as LookupEvents names it. It is not ok if there is none such, or it cannot have the value.
func NewFilter(attribute, value string) (f Filter, ok bool) {
	// LIKE ignores letter case on one engine only.
	const hasKey = "REPLACE(resource_keys, $6, '') <> resource_keys"
	switch attribute {
	case "EventId":
		return Filter{"event_id = $6", value}, true
	case "EventName":
		return Filter{"operation = $6", value}, true
	case "EventSource":
		service, found := strings.CutSuffix(value, EventSource(""))
		if !found {
			service = "" // which no event has
		}
		return Filter{"service = $6", service}, true
	case "Username":
		return Filter{"username = $6", value}, true
	case "AccessKeyId":
		return Filter{"access_key_id = $6", value}, true
	case "ReadOnly":
		readOnly, err := strconv.ParseBool(strings.ToLower(value))
		return Filter{"read_only = $6", readOnly}, err == nil
	case "ResourceName":
		return Filter{hasKey, nameKey(value)}, true
	case "ResourceType":
		return Filter{hasKey, typeKey(value)}, true
	}
	return Filter{}, false
}

// Run returns the events that have been stored.
func (s Search) Run(tx *store.Tx) ([]Record, error) {
	where := "WHERE event_id <> '' AND scope = $1 AND event_time >= $2 AND event_time <= $3 AND (event_time < $3 OR request_id > $4)"
	args := []any{s.Scope, s.From, s.To, s.AfterID, s.Limit}
	if s.Filter.condition != "" {
		where, args = where+" AND "+s.Filter.condition, append(args, s.Filter.value)
	}
	return records.All(tx, where+" ORDER BY event_time DESC, request_id LIMIT $5", args...)
}
