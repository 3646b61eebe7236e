package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/host/image"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/store"
)

// nodeSyncTimeout is how long loading an image waits for the running nodes to take it.
const nodeSyncTimeout = 2 * time.Minute

// backend serves the operator's API.
type backend struct{ *server }

// refusal shows a service's refusal as the operator's own mistake.
func refusal(err error) error {
	if refused, ok := errors.AsType[*api.Error](err); ok {
		return operator.Refusal(refused.Message)
	}
	return err
}

func (b backend) AdvanceClock(ctx context.Context, by time.Duration) (time.Time, error) {
	err := b.clock.Advance(ctx, by)
	if _, ok := errors.AsType[clock.RangeError](err); ok {
		err = operator.Refusal(err.Error())
	}
	return b.clock.Now(), err
}

func (b backend) LoadImages(ctx context.Context, archive io.Reader) ([]operator.Image, error) {
	// The archive may come through a pipe from `docker save`, which is silent for as long as it likes.
	loaded, err := b.images.Load(ctx, gateway.Unhurried(archive))
	if errors.Is(err, image.ErrBadArchive) {
		return nil, operator.Refusal(err.Error())
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, nodeSyncTimeout)
	defer cancel()
	if err := b.awaitImages(ctx); err != nil {
		return nil, operator.Refusef("the images are stored, but not every running node has them yet: %s", err)
	}
	images := make([]operator.Image, len(loaded))
	for i, l := range loaded {
		images[i] = operator.Image{Name: l.Name, Digest: l.Digest}
	}
	return images, nil
}

func (b backend) allQuotas() []api.Quota {
	var all []api.Quota
	for _, service := range b.apis {
		all = append(all, service.Quotas...)
	}
	slices.SortFunc(all, func(a, b api.Quota) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (b backend) Quotas(ctx context.Context) ([]operator.Quota, error) {
	return store.Load(ctx, b.db, func(tx *store.Tx) ([]operator.Quota, error) {
		var quotas []operator.Quota
		for _, q := range b.allQuotas() {
			value, err := q.Limit(tx)
			if err != nil {
				return nil, err
			}
			quotas = append(quotas, operator.Quota{Name: q.Name, Description: q.Description, Value: value, Default: q.Default, Adjustable: q.Adjustable})
		}
		return quotas, nil
	})
}

func (b backend) SetQuota(ctx context.Context, name string, value int) error {
	for _, q := range b.allQuotas() {
		if q.Name == name {
			return refusal(b.db.Write(ctx, func(tx *store.Tx) error { return q.Set(tx, value) }))
		}
	}
	return operator.Refusef("there is no quota %q; `slipway quota list` shows them", name)
}

func (b backend) CreateAccount(ctx context.Context, id string) (keys operator.Keys, err error) {
	err = b.db.Write(ctx, func(tx *store.Tx) error {
		root, err := b.iam.CreateAccount(tx, id, b.clock.Now())
		keys = operator.Keys{Account: id, AccessKeyID: root.AccessKeyID, SecretAccessKey: root.Secret}
		return err
	})
	return keys, refusal(err)
}

func (b backend) Why(ctx context.Context, requestID string) (operator.Denial, error) {
	if err := b.settleDenials(ctx); err != nil {
		b.Log.Warn("asking clusters about recent requests", "error", err)
	}
	r, err := b.findRecord(ctx, requestID)
	if err != nil {
		return operator.Denial{}, err
	}
	return operator.Denial{
		RequestID: r.RequestID, Time: r.Time, Caller: cmp.Or(r.CallerARN, r.AccessKeyID), Service: r.Service, Operation: r.Operation,
		ErrorCode: r.ErrorCode, Message: r.ErrorMessage, Explanation: explanationOf(r),
	}, nil
}

func explanationOf(r journal.Record) string {
	if r.ErrorCode == "" {
		return "The request was allowed, and it succeeded."
	}
	return cmp.Or(r.Explanation, "No policy denied the request. It was refused for the reason in its message.")
}

func (b backend) findRecord(ctx context.Context, requestID string) (journal.Record, error) {
	if requestID == "" {
		r, err := b.journal.LatestDenial(ctx)
		if errors.Is(err, store.ErrNotFound) {
			err = operator.Refusal("no request has been denied")
		}
		return r, err
	}
	r, err := b.journal.Find(ctx, requestID)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadText) {
		err = operator.Refusef("no request has the id %q; the journal keeps the latest %d", requestID, journal.MaxRecords)
	}
	return r, err
}
