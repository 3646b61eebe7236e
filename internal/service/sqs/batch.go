package sqs

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const maxBatch = 10

type entryID struct {
	ID string `wire:",required"`
}

func (e entryID) id() string { return e.ID }

type batchEntry interface{ id() string }

type batchInput[Entry batchEntry] struct {
	queueRef
	Entries []Entry
}

type failedEntry struct {
	ID, Code, Message string
	SenderFault       bool
}

type batchOutput[Result any] struct {
	Successful []Result      `wire:",always"`
	Failed     []failedEntry `wire:",always"`
}

func (in batchInput[Entry]) check() error {
	if len(in.Entries) == 0 {
		return emptyBatch.Errorf("There should be at least one entry in the request.")
	}
	if len(in.Entries) > maxBatch {
		return longBatch.Errorf("Maximum number of entries per request are %d. You have sent %d.", maxBatch, len(in.Entries))
	}
	seen := map[string]bool{}
	for _, e := range in.Entries {
		if !nameSyntax.MatchString(e.id()) {
			return invalidEntryID.Errorf("A batch entry id can only contain alphanumeric characters, hyphens and underscores. It can be at most 80 letters long.")
		}
		if seen[e.id()] {
			return repeatedEntryID.Errorf("Id %s repeated.", e.id())
		}
		seen[e.id()] = true
	}
	return nil
}

// runBatch lists each entry's refusal and goes on, so do must write nothing before it refuses.
func runBatch[Entry batchEntry, Result any](s *Service, c *api.Call, action string, in batchInput[Entry], do func(queue, Entry) (Result, error)) (out batchOutput[Result], err error) {
	q, err := s.open(c, action, in.queueRef)
	if err != nil {
		return out, err
	}
	if err := in.check(); err != nil {
		return out, err
	}
	for _, e := range in.Entries {
		result, err := do(q, e)
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			out.Failed = append(out.Failed, failedEntry{e.id(), refusal.Code.Name, refusal.Message, true})
			continue
		} else if err != nil {
			return out, err
		}
		out.Successful = append(out.Successful, result)
	}
	return out, nil
}

type sendEntry struct {
	entryID
	outgoing
}

type sentEntry struct {
	entryID
	receipt
}

func (s *Service) sendBatch(c *api.Call, in batchInput[sendEntry]) (batchOutput[sentEntry], error) {
	return runBatch(s, c, "SendMessage", in, func(q queue, e sendEntry) (sentEntry, error) {
		r, err := q.send(c, e.outgoing)
		return sentEntry{e.entryID, r}, err
	})
}

type deleteEntry struct {
	entryID
	handleRef
}

func (s *Service) deleteBatch(c *api.Call, in batchInput[deleteEntry]) (batchOutput[entryID], error) {
	return runBatch(s, c, "DeleteMessage", in, func(q queue, e deleteEntry) (entryID, error) {
		return e.entryID, q.acknowledge(c.Tx, e.handleRef)
	})
}

type visibilityEntry struct {
	entryID
	visibilityChange
}

func (s *Service) changeVisibilityBatch(c *api.Call, in batchInput[visibilityEntry]) (batchOutput[entryID], error) {
	return runBatch(s, c, "ChangeMessageVisibility", in, func(q queue, e visibilityEntry) (entryID, error) {
		return e.entryID, q.hide(c, e.visibilityChange)
	})
}
