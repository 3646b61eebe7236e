package sqs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/store"
)

type receiveInput struct {
	queueRef
	AttributeNames, MessageSystemAttributeNames, MessageAttributeNames []string
	MaxNumberOfMessages, VisibilityTimeout, WaitTimeSeconds            *int

	deadline time.Time // of a long poll, in real time
}

type received struct {
	MessageID, ReceiptHandle, Body, MD5OfBody, MD5OfMessageAttributes string

	Attributes        map[string]string
	MessageAttributes messageAttributes
}

type receiveOutput struct {
	Messages []received

	queueID string
	wait    time.Duration
}

func (s *Service) receiveMessage(c *api.Call, in receiveInput) (out receiveOutput, err error) {
	q, err := s.open(c, "ReceiveMessage", in.queueRef)
	if err != nil {
		return out, err
	}
	most, errMost := within("MaxNumberOfMessages", in.MaxNumberOfMessages, 1, 1, maxBatch)
	hidden, errHidden := within("VisibilityTimeout", in.VisibilityTimeout, q.Visibility, 0, maxVisibility)
	wait, errWait := within("WaitTimeSeconds", in.WaitTimeSeconds, q.Wait, 0, maxWait)
	errName := checkNames(in.AttributeNames, types.MessageSystemAttributeName("").Values()...)
	if err := cmp.Or(errMost, errHidden, errWait, errName); err != nil {
		return out, err
	}
	out.queueID, out.wait = q.ID, seconds(wait)
	taken, err := q.take(c.Tx, most, seconds(hidden), c.Now)
	for _, m := range taken {
		out.Messages = append(out.Messages, m.view(in))
	}
	return out, err
}

// take hides and returns the messages that have been visible longest.
func (q queue) take(tx *store.Tx, most int, hidden time.Duration, now time.Time) (taken []message, err error) {
	if err := q.expire(tx, now); err != nil {
		return nil, err
	}
	visible, err := messages.All(tx, "WHERE queue_id = $1 AND visible <= $2 ORDER BY visible, id LIMIT $3", q.ID, now, most)
	if err != nil {
		return nil, err
	}
	for _, m := range visible {
		if moved, err := q.redrive(tx, m, now); err != nil {
			return nil, err
		} else if moved {
			continue
		}
		if m.Receives++; m.Receives == 1 {
			m.FirstReceived = now
		}
		err := tx.Exec("UPDATE sqs_messages SET visible = $2, receives = $3, first_received = $4, last_received = $5 WHERE id = $1",
			m.ID, now.Add(hidden), m.Receives, m.FirstReceived, now)
		if err != nil {
			return nil, err
		}
		taken = append(taken, m)
	}
	return taken, nil
}

func (m message) view(in receiveInput) received {
	attributes := m.Attributes.named(in.MessageAttributeNames)
	r := received{
		MessageID: m.ID, ReceiptHandle: handle{m.QueueID, m.ID, m.Receives}.String(), Body: m.Body, MD5OfBody: digest(m.Body),
		MessageAttributes: attributes, MD5OfMessageAttributes: attributes.digest(),
	}
	if names := slices.Concat(in.AttributeNames, in.MessageSystemAttributeNames); len(names) > 0 {
		r.Attributes = map[string]string{
			"SenderId":                         m.Sender,
			"SentTimestamp":                    strconv.FormatInt(m.Sent.UnixMilli(), 10),
			"ApproximateReceiveCount":          strconv.Itoa(m.Receives),
			"ApproximateFirstReceiveTimestamp": strconv.FormatInt(m.FirstReceived.UnixMilli(), 10),
			"DeadLetterQueueSourceArn":         m.SourceARN,
		}
		maps.DeleteFunc(r.Attributes, func(name, value string) bool { return value == "" || !chosen(names, name) })
	}
	return r
}

// awaitMessage holds an empty reply until the queue has a visible message or the poll's time is up.
func (s *Service) awaitMessage(ctx context.Context, in *receiveInput, out *receiveOutput) (again bool) {
	if len(out.Messages) > 0 || out.wait == 0 {
		return false
	}
	if in.deadline.IsZero() {
		in.deadline = time.Now().Add(out.wait)
	}
	ctx, cancel := context.WithDeadline(ctx, in.deadline)
	defer cancel()
	news := make(chan struct{}, 1)
	for _, topic := range []store.Topic{rescheduled, clock.Advanced} {
		defer s.config.DB.Subscribe(topic, func(key string) {
			if key == out.queueID || key == "" {
				select {
				case news <- struct{}{}:
				default:
				}
			}
		})()
	}
	for ctx.Err() == nil {
		pause, err := s.untilVisible(ctx, out.queueID)
		if err != nil || pause <= 0 {
			return ctx.Err() == nil // if the store has failed, the next run says so
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-time.After(pause):
		}
	}
	return false
}

func (s *Service) untilVisible(ctx context.Context, queueID string) (time.Duration, error) {
	next, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) (time.Time, error) {
		return store.Value[time.Time](tx, "SELECT visible FROM sqs_messages WHERE queue_id = $1 ORDER BY visible LIMIT 1", queueID)
	})
	if errors.Is(err, store.ErrNotFound) {
		return seconds(maxWait), nil
	}
	return next.Sub(s.config.Clock.Now()), err
}
