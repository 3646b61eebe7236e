package eventbridge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge/pattern"
	"github.com/slipway-k8s/slipway/internal/store"
)

// pending is an event that rules have matched, and that their targets have not yet got.
type pending struct {
	ID       string    `db:"id"` // sorts by arrival
	Body     string    `db:"body"`
	RuleIDs  []string  `db:"rule_ids"`
	Ingested time.Time `db:"ingested"`
}

var backlog = store.NewTable[pending]("events_backlog", "id")

// Backlog is the number of events that wait for delivery.
func Backlog(tx *store.Tx) (int, error) { return backlog.Count(tx, "") }

// Publish puts services' events on their scopes' default buses. It implements api.Publisher,
// and costs one query for a scope that has no rule.
func (s *Service) Publish(tx *store.Tx, events ...api.Event) error {
	in := s.newIntake(tx)
	for _, e := range events {
		if _, err := in.put(defaultBus, "", e); err != nil {
			return fmt.Errorf("publishing %q: %w", e.DetailType, err)
		}
	}
	return nil
}

// HasRules reports whether any rule would be tried on a service's event in a scope.
func (s *Service) HasRules(tx *store.Tx, scope api.Scope, readOnly bool) (bool, error) {
	active, err := s.newIntake(tx).rulesOf(busKey{scope, defaultBus})
	return slices.ContainsFunc(active, func(r rule) bool { return r.sees(readOnly) }), err
}

func (r rule) sees(readOnly bool) bool { return !readOnly || r.State == enabledWithReads }

// intake takes the events of one call, and reads what they have in common once.
type intake struct {
	*Service
	tx      *store.Tx
	rules   map[busKey][]rule
	room    int
	counted bool
}

type busKey struct {
	scope api.Scope
	name  string
}

func (s *Service) newIntake(tx *store.Tx) *intake {
	return &intake{Service: s, tx: tx, rules: map[busKey][]rule{}}
}

// put reports false if rules want the event and the backlog is full. An empty id gets a new one.
func (in *intake) put(bus, id string, e api.Event) (taken bool, err error) {
	candidates, err := in.rulesOf(busKey{e.Scope, bus})
	if err != nil || len(candidates) == 0 {
		return true, err
	}
	body, err := envelop(id, e)
	if err != nil {
		return false, err
	}
	matched, err := in.match(candidates, body, e.ReadOnly)
	if err != nil || len(matched) == 0 {
		return true, err
	}
	if err := in.countRoom(); err != nil {
		return false, err
	}
	if in.room <= 0 {
		return false, in.throttle(matched)
	}
	in.room--
	p := pending{ID: uuid.Must(uuid.NewV7()).String(), Body: body, Ingested: in.config.Calls.Now()}
	for _, r := range matched {
		p.RuleIDs = append(p.RuleIDs, r.ID)
	}
	in.tx.Notify(arrived, backlogKey)
	return true, backlog.Insert(in.tx, p)
}

func (in *intake) rulesOf(bus busKey) (active []rule, err error) {
	active, known := in.rules[bus]
	if !known {
		active, err = rules.All(in.tx, "WHERE scope = $1 AND bus = $2 AND state <> $3 ORDER BY name", bus.scope, bus.name, disabled)
		in.rules[bus] = active
	}
	return active, err
}

func (in *intake) match(candidates []rule, body string, readOnly bool) (matched []rule, err error) {
	event := sync.OnceValues(func() (pattern.Event, error) { return pattern.ParseEvent(body) })
	for _, r := range candidates {
		if !r.sees(readOnly) {
			continue
		}
		e, err := event()
		if err != nil {
			return nil, err
		}
		if p := in.patterns.get(r.Pattern); p != nil && p.Matches(e) {
			matched = append(matched, r)
		}
	}
	return matched, nil
}

func (in *intake) countRoom() error {
	if in.counted {
		return nil
	}
	limit, err := backlogQuota.Limit(in.tx)
	if err != nil {
		return err
	}
	waiting, err := Backlog(in.tx)
	in.room, in.counted = limit-waiting, true
	return err
}

func (in *intake) throttle(matched []rule) error {
	t := tally{}
	for _, r := range matched {
		t.add(r, "ThrottledRules")
	}
	return in.record(in.tx, t)
}

type envelope struct {
	Version    string          `json:"version"`
	ID         string          `json:"id"`
	DetailType string          `json:"detail-type"`
	Source     string          `json:"source"`
	Account    string          `json:"account"`
	Time       string          `json:"time"`
	Region     string          `json:"region"`
	Resources  []string        `json:"resources"`
	Detail     json.RawMessage `json:"detail"`
}

func envelop(id string, e api.Event) (string, error) {
	if id == "" {
		id = uuid.NewString()
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(envelope{
		Version: "0", ID: id, DetailType: e.DetailType, Source: e.Source, Account: e.Scope.Account,
		Time: eventTime(e.Time), Region: e.Scope.Region, Resources: append([]string{}, e.Resources...), Detail: e.Detail,
	})
	return strings.ToValidUTF8(strings.TrimSuffix(out.String(), "\n"), "\uFFFD"), err
}

// patternCache holds parsed patterns by their text, so it is never stale.
type patternCache struct {
	mu     sync.Mutex
	parsed map[string]*pattern.Pattern
}

// get returns nil for a pattern that does not parse, which PutRule would not have stored.
func (c *patternCache) get(text string) *pattern.Pattern {
	const most = 2000
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.parsed[text]; p != nil {
		return p
	}
	p, err := pattern.Parse(text)
	if err != nil {
		return nil
	}
	if c.parsed == nil || len(c.parsed) >= most {
		c.parsed = map[string]*pattern.Pattern{}
	}
	c.parsed[text] = p
	return p
}
