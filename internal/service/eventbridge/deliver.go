package eventbridge

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// arrived is notified with backlogKey when an event joins the backlog.
const arrived store.Topic = "events"

const (
	backlogKey = "backlog"
	batchSize  = 50
	// batchTime bounds how long a batch keeps other writers waiting, and batchRest lets them in.
	batchTime = 20 * time.Millisecond
	batchRest = time.Millisecond
)

var invocations = metrics.NewCounter("slipway_event_invocations_total", "Events sent to rules' targets, by how that ended.", "outcome")

// Run delivers events until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log, Topics: []store.Topic{arrived},
		Keys:      func(*store.Tx) ([]string, error) { return []string{backlogKey}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) { return s.deliverSome(ctx) },
	}).Run(ctx)
}

// batch is one transaction's deliveries.
type batch struct {
	*Service
	tx    *store.Tx
	tally tally

	ingested  []time.Time
	delivered int
	failures  map[failure]int
}

// failure is why a target did not get an event.
type failure struct{ rule, target, code, message string }

func (s *Service) deliverSome(ctx context.Context) (time.Duration, error) {
	var b *batch
	err := s.config.DB.Write(ctx, func(tx *store.Tx) error {
		b = &batch{Service: s, tx: tx, tally: tally{}, failures: map[failure]int{}}
		return b.run()
	})
	if err != nil || len(b.ingested) == 0 {
		return 0, err
	}
	b.report()
	return batchRest, nil
}

func (b *batch) run() error {
	deadline := time.Now().Add(batchTime)
	events, err := backlog.All(b.tx, "ORDER BY id LIMIT $1", batchSize)
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := b.deliver(e); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return b.record(b.tx, b.tally)
}

func (b *batch) deliver(e pending) error {
	for _, id := range e.RuleIDs {
		r, err := rules.Get(b.tx, id)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		b.tally.add(r, "MatchedEvents", "TriggeredRules")
		for _, t := range r.Targets {
			if err := b.invoke(r, t, e); err != nil {
				return err
			}
		}
	}
	b.ingested = append(b.ingested, e.Ingested)
	return backlog.Delete(b.tx, e.ID)
}

// invoke sends an event to one target. As on AWS, a refusal is final.
func (b *batch) invoke(r rule, t target, e pending) error {
	b.tally.add(r, "Invocations")
	c := b.config.Calls.AsService(b.tx, principal, r.Scope)
	body, err := t.message(r, e)
	if err != nil {
		return b.fail(c, r, t, e, "INVALID_JSON", err.Error())
	}
	err = b.config.Queues.Deliver(c, t.ARN, r.arn(), body, nil)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return b.fail(c, r, t, e, failureCode(refusal), refusal.Message)
	}
	b.delivered++
	return err
}

// failureCode is the ERROR_CODE of a message in a dead-letter queue.
func failureCode(refusal *api.Error) string {
	switch refusal.Code.Name {
	case api.AccessDenied.Name:
		return "NO_PERMISSIONS"
	case "AWS.SimpleQueueService.NonExistentQueue":
		return "NO_RESOURCE"
	}
	return "ERROR_FROM_TARGET"
}

func (b *batch) fail(c *api.Call, r rule, t target, e pending, code, message string) error {
	b.tally.add(r, "FailedInvocations")
	b.failures[failure{r.arn(), t.ARN, code, message}]++
	if t.deadLetterARN() == "" {
		return nil
	}
	err := b.config.Queues.Deliver(c, t.deadLetterARN(), r.arn(), e.Body, map[string]string{
		"RULE_ARN": r.arn(), "TARGET_ARN": t.ARN, "ERROR_CODE": code, "ERROR_MESSAGE": message,
	})
	if _, refused := errors.AsType[*api.Error](err); refused {
		b.tally.add(r, "InvocationsFailedToBeSentToDlq")
		return nil
	}
	b.tally.add(r, "InvocationsSentToDlq")
	return err
}

// report runs after the commit, so that a retried transaction counts once.
func (b *batch) report() {
	now := b.config.Calls.Now()
	for _, at := range b.ingested {
		metrics.DeliveryLag.Observe(now.Sub(at), "events")
	}
	invocations.Add(b.delivered, "DELIVERED")
	for f, n := range b.failures {
		invocations.Add(n, f.code)
		b.config.Log.Warn("a rule's target did not get its events", "rule", f.rule, "target", f.target, "events", n, "code", f.code, "error", f.message)
	}
}

// tally counts for the AWS/Events metrics.
type tally map[counted]int

type counted struct {
	scope             api.Scope
	metric, bus, rule string
}

// add counts for the rule and for its whole scope.
func (t tally) add(r rule, names ...string) {
	for _, name := range names {
		t[counted{r.Scope, name, r.Bus, r.Name}]++
		t[counted{scope: r.Scope, metric: name}]++
	}
}

func (s *Service) record(tx *store.Tx, t tally) error {
	for what, n := range t {
		dimensions := map[string]string{}
		if what.rule != "" {
			dimensions["RuleName"] = what.rule
		}
		if what.rule != "" && what.bus != defaultBus {
			dimensions["EventBusName"] = what.bus
		}
		if err := s.config.Metrics.Count(s.config.Calls.AsService(tx, principal, what.scope), "AWS/Events", what.metric, dimensions, n); err != nil {
			return err
		}
	}
	return nil
}
