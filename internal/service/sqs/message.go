package sqs

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// rescheduled is notified with a queue's id when a message of it may become visible sooner than any did.
const rescheduled store.Topic = "sqs"

type message struct {
	ID            string            `db:"id"` // sorts by arrival
	QueueID       string            `db:"queue_id"`
	Sent          time.Time         `db:"sent"`
	Visible       time.Time         `db:"visible"`
	Receives      int               `db:"receives"`
	FirstReceived time.Time         `db:"first_received"`
	LastReceived  time.Time         `db:"last_received"`
	Size          int               `db:"size"`
	Sender        string            `db:"sender"`
	SourceARN     string            `db:"source_arn"` // of the queue that gave up on it
	Attributes    messageAttributes `db:"attributes"`
	Body          string            `db:"body"`
}

// usage is what a queue holds. It is kept in step with the messages, so that a send need not count them.
type usage struct {
	QueueID  string `db:"queue_id"`
	Messages int    `db:"messages"`
	Bytes    int    `db:"bytes"`
}

var (
	messages = store.NewTable[message]("sqs_messages", "id")
	usages   = store.NewTable[usage]("sqs_usage", "queue_id")
)

// reserve counts one more message, or refuses it with overLimit and changes nothing.
func (q queue) reserve(tx *store.Tx, size int) error {
	u, err := usages.Get(tx, q.ID)
	if err != nil {
		return err
	}
	u.Messages, u.Bytes = u.Messages+1, u.Bytes+size
	if err := messageQuota.Check(tx, u.Messages, overLimit); err != nil {
		return err
	}
	if err := sizeQuota.Check(tx, (u.Bytes+1<<20-1)>>20, overLimit); err != nil {
		return err
	}
	return usages.Update(tx, u)
}

func insert(tx *store.Tx, m message) error {
	tx.Notify(rescheduled, m.QueueID)
	return messages.Insert(tx, m)
}

// remove deletes the queue's messages that meet a further condition, whose arguments start at $2.
func (q queue) remove(tx *store.Tx, condition string, args ...any) error {
	where, args := "WHERE queue_id = $1 "+condition, append([]any{q.ID}, args...)
	sizes, err := store.Values[int](tx, "SELECT size FROM sqs_messages "+where, args...)
	if err != nil || len(sizes) == 0 {
		return err
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	if err := tx.Exec("UPDATE sqs_usage SET messages = messages - $2, bytes = bytes - $3 WHERE queue_id = $1", q.ID, len(sizes), total); err != nil {
		return err
	}
	return messages.DeleteAll(tx, where, args...)
}

func (q queue) expire(tx *store.Tx, now time.Time) error {
	return q.remove(tx, "AND sent <= $2", now.Add(-seconds(q.Retention)))
}
