package cloudtrail

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/store"
)

// gatherPause lets the events of many calls share one write, which then does not compete with what a call has just set off.
const gatherPause = 100 * time.Millisecond

// distribute passes on all the events in the journal's outbox.
func (s *Service) distribute(ctx context.Context, _ string) (time.Duration, error) {
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-time.After(gatherPause):
		return 0, s.drain(ctx)
	}
}

// catchUp comes before a change to what a trail takes, so that earlier calls are judged by the earlier settings.
func (s *Service) catchUp(ctx context.Context, _ any) error {
	if err := s.config.Journal.Flush(ctx); err != nil {
		return err
	}
	return s.drain(ctx)
}

func (s *Service) drain(ctx context.Context) error {
	for {
		if n, err := journal.Consume(ctx, s.config.DB, s.take); err != nil || n < journal.ConsumeBatch {
			return err
		}
	}
}

// take queues each event for the trails that want it, and offers it to EventBridge.
func (s *Service) take(tx *store.Tx, records []journal.Record) error {
	byAccount := map[string][]trail{}
	offers := make([]api.Event, 0, len(records))
	for _, r := range records {
		event, err := r.Event()
		if err != nil {
			s.config.Log.Error("a journal record cannot be written as an event", "request", r.RequestID, "error", err)
			continue
		}
		candidates, known := byAccount[r.Scope.Account]
		if !known {
			if candidates, err = trails.All(tx, "WHERE account = $1", r.Scope.Account); err != nil {
				return err
			}
			byAccount[r.Scope.Account] = candidates
		}
		if err := enqueue(tx, candidates, r, event); err != nil {
			return err
		}
		offers = append(offers, api.Event{Scope: r.Scope, Source: "aws." + r.Service, DetailType: "AWS API Call via CloudTrail", Time: r.Time, Detail: event, ReadOnly: countsAsRead(r.Kind())})
	}
	return s.config.Events.Publish(tx, offers...)
}

// countsAsRead is by EventBridge's reckoning, in which every call to STS that makes credentials is a write.
func countsAsRead(k journal.Kind) bool {
	return k.ReadOnly && (k.Service != "sts" || k.Operation == "GetCallerIdentity")
}

// Audience is the journal's: an event is of use to any trail of its account, and to EventBridge if it has a rule for it.
func Audience(hasRules func(tx *store.Tx, scope api.Scope, readOnly bool) (bool, error)) func(*store.Tx, journal.Kind) (bool, error) {
	return func(tx *store.Tx, k journal.Kind) (bool, error) {
		if n, err := trails.Count(tx, "WHERE account = $1", k.Scope.Account); err != nil || n > 0 {
			return true, err
		}
		return hasRules(tx, k.Scope, countsAsRead(k))
	}
}

func enqueue(tx *store.Tx, candidates []trail, r journal.Record, event []byte) error {
	for _, t := range candidates {
		if !t.wants(r) {
			continue
		}
		if err := backlog.Insert(tx, pending{TrailID: t.ID, Time: r.Time, EventID: r.EventID, Region: r.Scope.Region, Event: string(event)}); err != nil {
			return err
		}
		tx.Notify(queued, t.ID)
	}
	return nil
}
