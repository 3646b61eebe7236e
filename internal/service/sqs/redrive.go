package sqs

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

type redrivePolicy struct {
	DeadLetterTargetARN string      `json:"deadLetterTargetArn"`
	MaxReceiveCount     json.Number `json:"maxReceiveCount"` // clients send it with and without quotes
}

type redriveAllowPolicy struct {
	RedrivePermission string   `json:"redrivePermission"`
	SourceQueueARNs   []string `json:"sourceQueueArns"`
}

func decodeAttribute[T any](name, text string) (value T, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, badValue(name, err.Error())
	}
	if len(text) > maxPolicy || !json.Valid([]byte(text)) {
		return value, badValue(name, "it must be one JSON object of at most "+strconv.Itoa(maxPolicy)+" bytes")
	}
	return value, nil
}

func parseRedriveAllow(text string) (redriveAllowPolicy, error) {
	const name = "RedriveAllowPolicy"
	p, err := decodeAttribute[redriveAllowPolicy](name, cmp.Or(text, `{"redrivePermission":"allowAll"}`))
	switch {
	case err != nil:
		return p, err
	case !slices.Contains([]string{"allowAll", "denyAll", "byQueue"}, p.RedrivePermission):
		return p, badValue(name, "redrivePermission must be allowAll, denyAll or byQueue")
	case (p.RedrivePermission == "byQueue") != (len(p.SourceQueueARNs) > 0) || len(p.SourceQueueARNs) > 10:
		return p, badValue(name, "sourceQueueArns goes with byQueue, and names 1 to 10 queues")
	}
	return p, nil
}

func (q *queue) setRedrive(tx *store.Tx, text string) error {
	const name = "RedrivePolicy"
	if q.DeadLetterARN, q.MaxReceives = "", 0; text == "" {
		return nil
	}
	p, err := decodeAttribute[redrivePolicy](name, text)
	if err != nil {
		return err
	}
	if q.MaxReceives, err = strconv.Atoi(cmp.Or(p.MaxReceiveCount.String(), "10")); err != nil || q.MaxReceives < 1 || q.MaxReceives > 1000 {
		return badValue(name, "maxReceiveCount must be an integer from 1 to 1000")
	}
	target, err := findARN(tx, p.DeadLetterTargetARN)
	if err != nil {
		return err
	}
	if target.ID == "" || target.Scope != q.Scope || target.ID == q.ID {
		return badValue(name, "the dead-letter target must be another queue of the same account and Region")
	}
	allow, err := parseRedriveAllow(target.RedriveAllow)
	if err != nil {
		return err
	}
	if allow.RedrivePermission != "allowAll" && !slices.Contains(allow.SourceQueueARNs, q.arn()) {
		return badValue(name, "the dead-letter queue's RedriveAllowPolicy does not allow "+q.arn())
	}
	q.DeadLetterARN = target.arn()
	return nil
}

// redrive moves a message that has been received too often. While the dead-letter queue is
// missing or full, the message stays where it is.
func (q queue) redrive(tx *store.Tx, m message, now time.Time) (moved bool, err error) {
	if q.DeadLetterARN == "" || m.Receives < q.MaxReceives {
		return false, nil
	}
	target, err := findARN(tx, q.DeadLetterARN)
	if err != nil || target.ID == "" {
		return false, err
	}
	if err := target.reserve(tx, m.Size); overLimit.Is(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := q.remove(tx, "AND id = $2", m.ID); err != nil {
		return false, err
	}
	m.QueueID, m.SourceARN, m.Visible = target.ID, q.arn(), now
	return true, insert(tx, m)
}
