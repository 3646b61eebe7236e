package sqs

import (
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type outgoing struct {
	MessageBody       string `wire:",required"`
	DelaySeconds      *int
	MessageAttributes messageAttributes
}

type receipt struct{ MessageID, MD5OfMessageBody, MD5OfMessageAttributes string }

// send has written nothing if it refuses the message.
func (q queue) send(c *api.Call, in outgoing) (out receipt, err error) {
	delay, err := within("DelaySeconds", in.DelaySeconds, q.Delay, 0, maxDelay)
	if err != nil {
		return out, err
	}
	size := len(in.MessageBody) + in.MessageAttributes.size()
	if size > q.MaxSize {
		return out, invalid.Errorf("One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", q.MaxSize)
	}
	if !isMessageText(in.MessageBody) {
		return out, invalidContents.Errorf("The message has a character outside #x9 | #xA | #xD | #x20 to #xD7FF | #xE000 to #xFFFD | #x10000 to #x10FFFF.")
	}
	if err := in.MessageAttributes.check(); err != nil {
		return out, err
	}
	if err := q.reserve(c.Tx, size); err != nil {
		return out, err
	}
	m := message{
		ID: uuid.Must(uuid.NewV7()).String(), QueueID: q.ID, Sent: c.Now, Visible: c.Now.Add(seconds(delay)),
		Size: size, Sender: c.Caller.UserID, Attributes: in.MessageAttributes, Body: in.MessageBody,
	}
	return receipt{m.ID, digest(m.Body), m.Attributes.digest()}, insert(c.Tx, m)
}

type sendInput struct {
	queueRef
	outgoing
}

func (s *Service) sendMessage(c *api.Call, in sendInput) (receipt, error) {
	q, err := s.open(c, "SendMessage", in.queueRef)
	if err != nil {
		return receipt{}, err
	}
	return q.send(c, in.outgoing)
}

// Deliver sends a message as the AWS service that c's caller is, on behalf of a resource in c's
// scope. Only the queue's policy can allow that. A refusal is an *api.Error, and has written nothing.
func (s *Service) Deliver(c *api.Call, queueARN, sourceARN, body string, attributes map[string]string) error {
	q, err := findARN(c.Tx, queueARN)
	if err != nil {
		return err
	}
	if q.ID == "" {
		return errNoQueue()
	}
	if err := s.authorize(c, "SendMessage", q, api.NewKey("aws:SourceArn", sourceARN), api.NewKey("aws:SourceAccount", c.Scope.Account)); err != nil {
		return err
	}
	m := outgoing{MessageBody: body, MessageAttributes: messageAttributes{}}
	for name, value := range attributes {
		m.MessageAttributes[name] = messageAttribute{DataType: "String", StringValue: value}
	}
	_, err = q.send(c, m)
	return err
}
