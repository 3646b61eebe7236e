package sqs

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// handle names one receipt of a message.
type handle struct {
	queueID, messageID string
	receive            int
}

func (h handle) String() string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s %s %d", h.queueID, h.messageID, h.receive))
}

type handleRef struct {
	ReceiptHandle string `wire:",required"`
}

func (q queue) parseHandle(ref handleRef) (h handle, err error) {
	text, err := base64.StdEncoding.DecodeString(ref.ReceiptHandle)
	if err == nil {
		_, err = fmt.Sscanf(string(text), "%s %s %d", &h.queueID, &h.messageID, &h.receive)
	}
	if err != nil || h.queueID != q.ID || h.String() != ref.ReceiptHandle || !nameSyntax.MatchString(h.messageID) {
		return h, invalidHandle.Errorf("The input receipt handle %.200q is not a valid receipt handle.", ref.ReceiptHandle)
	}
	return h, nil
}

func (q queue) acknowledge(tx *store.Tx, ref handleRef) error {
	h, err := q.parseHandle(ref)
	if err != nil {
		return err
	}
	return q.remove(tx, "AND id = $2", h.messageID)
}

type deleteInput struct {
	queueRef
	handleRef
}

func (s *Service) deleteMessage(c *api.Call, in deleteInput) (out api.None, err error) {
	q, err := s.open(c, "DeleteMessage", in.queueRef)
	if err != nil {
		return out, err
	}
	return out, q.acknowledge(c.Tx, in.handleRef)
}

type visibilityChange struct {
	handleRef
	VisibilityTimeout int // the Go SDK leaves out a zero
}

func (q queue) hide(c *api.Call, change visibilityChange) error {
	h, err := q.parseHandle(change.handleRef)
	if err != nil {
		return err
	}
	if _, err := within("VisibilityTimeout", &change.VisibilityTimeout, 0, 0, maxVisibility); err != nil {
		return err
	}
	m, err := messages.One(c.Tx, "WHERE id = $1 AND queue_id = $2 AND receives = $3 AND visible > $4", h.messageID, q.ID, h.receive, c.Now)
	if errors.Is(err, store.ErrNotFound) {
		return notInFlight.Errorf("The message is not in flight under this receipt handle.")
	} else if err != nil {
		return err
	}
	visible := c.Now.Add(seconds(change.VisibilityTimeout))
	if visible.Sub(m.LastReceived) > seconds(maxVisibility) {
		return invalid.Errorf("Value %d for parameter VisibilityTimeout is invalid. Reason: Total VisibilityTimeout for the message is beyond the limit [%d seconds].", change.VisibilityTimeout, maxVisibility)
	}
	c.Tx.Notify(rescheduled, q.ID)
	return c.Tx.Exec("UPDATE sqs_messages SET visible = $2 WHERE id = $1", m.ID, visible)
}

type changeVisibilityInput struct {
	queueRef
	visibilityChange
}

func (s *Service) changeVisibility(c *api.Call, in changeVisibilityInput) (out api.None, err error) {
	q, err := s.open(c, "ChangeMessageVisibility", in.queueRef)
	if err != nil {
		return out, err
	}
	return out, q.hide(c, in.visibilityChange)
}
