package cloudwatch

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// alarmInput is notified with a scope in which an alarm, or a metric that one watches, has changed.
const alarmInput store.Topic = "cloudwatch"

const (
	expiryKey = "expiry"
	// evaluationRest lets the samples that keep arriving for an alarm share one evaluation.
	evaluationRest = 200 * time.Millisecond
)

// Run evaluates alarms and deletes old data until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log, Topics: []store.Topic{alarmInput},
		Keys: func(tx *store.Tx) ([]string, error) {
			scopes, err := store.Values[string](tx, "SELECT DISTINCT scope FROM cloudwatch_alarms")
			return append(scopes, expiryKey), err
		},
		Reconcile: func(ctx context.Context, key string) (time.Duration, error) {
			if key == expiryKey {
				return s.expire(ctx)
			}
			return s.evaluateScope(ctx, key)
		},
	}).Run(ctx)
}

// evaluateScope judges on a snapshot, and writes only for the alarms whose state seems to change.
func (s *Service) evaluateScope(ctx context.Context, scope string) (again time.Duration, err error) {
	var changing []alarm
	var due time.Time
	err = s.config.DB.Read(ctx, func(tx *store.Tx) error {
		all, err := alarms.All(tx, "WHERE scope = $1 ORDER BY alarm", scope)
		if err != nil {
			return err
		}
		now := s.config.Now()
		for _, a := range all {
			next, err := a.evaluate(tx, now)
			if err != nil {
				return err
			}
			if next.StateValue != a.StateValue {
				changing = append(changing, a)
			}
			if at := a.window(now).end.Add(a.step()); due.IsZero() || at.Before(due) {
				due = at
			}
		}
		return nil
	})
	for _, a := range changing {
		err = errors.Join(err, s.config.DB.Write(ctx, func(tx *store.Tx) error { return s.advance(tx, a.Scope, a.Name) }))
	}
	if err != nil || due.IsZero() {
		return 0, err
	}
	select {
	case <-ctx.Done():
	case <-time.After(evaluationRest):
	}
	return max(due.Sub(s.config.Now()), time.Millisecond), nil
}

// advance judges again, since another server may have got there first.
func (s *Service) advance(tx *store.Tx, scope api.Scope, name string) error {
	a, err := alarms.Get(tx, scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	next, err := a.evaluate(tx, s.config.Now())
	if err != nil {
		return err
	}
	return s.transition(tx, a, next)
}

type reasonData struct {
	Version          string    `json:"version"`
	QueryDate        string    `json:"queryDate"`
	Statistic        statistic `json:"statistic"`
	Period           int       `json:"period"`
	RecentDatapoints []float64 `json:"recentDatapoints"`
	Threshold        threshold `json:"threshold"`
}

// evaluate returns the state that the alarm should be in.
func (a alarm) evaluate(tx *store.Tx, now time.Time) (state, error) {
	const mostRecent = 100
	d, w := a.definition, a.window(now)
	found, err := w.readAllUnits(tx)
	if err != nil {
		return state{}, err
	}
	value, reason := d.judge(w, found)
	if value == "" || value == a.StateValue {
		return a.state, nil
	}
	data := reasonData{"1.0", alarmTime(now), d.Statistic, d.Period, []float64{}, d.Threshold}
	for _, p := range found[max(len(found)-min(d.EvaluationPeriods, mostRecent), 0):] {
		data.RecentDatapoints = append(data.RecentDatapoints, d.Statistic.of(p.Summary))
	}
	text, err := json.Marshal(data)
	return state{value, reason, string(text), now}, err
}

// transition stores a new state with its history and its event.
func (s *Service) transition(tx *store.Tx, a alarm, next state) error {
	previous := a.state
	if next.StateValue == previous.StateValue {
		return nil
	}
	a.state = next
	if err := alarms.Update(tx, a); err != nil {
		return err
	}
	if err := a.noteTransition(tx, previous); err != nil {
		return err
	}
	event, err := a.stateChange(previous)
	if err != nil {
		return err
	}
	return s.config.Events.Publish(tx, event)
}

// expire deletes the oldest 60 points of each metric at a time, so that a jump of the clock holds up no other write.
func (s *Service) expire(ctx context.Context) (again time.Duration, err error) {
	err = s.config.DB.Write(ctx, func(tx *store.Tx) error {
		now := s.config.Now()
		for resolution, kept := range map[time.Duration]time.Duration{time.Second: secondsKept, time.Minute: minutesKept} {
			oldest, err := points.One(tx, "WHERE resolution = $1 AND at < $2 ORDER BY at LIMIT 1", resolution, now.Add(-kept))
			if errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			again = 10 * time.Millisecond
			if err := points.DeleteAll(tx, "WHERE resolution = $1 AND at < $2 AND at < $3", resolution, now.Add(-kept), oldest.At.Add(60*resolution)); err != nil {
				return err
			}
		}
		if err := listings.DeleteAll(tx, "WHERE written < $1", now.Add(-maxAge)); err != nil {
			return err
		}
		return history.DeleteAll(tx, "WHERE at < $1", now.Add(-historyKept))
	})
	return again, err
}
