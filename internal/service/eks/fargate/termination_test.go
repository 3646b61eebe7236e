package fargate

import (
	"sync/atomic"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type eventCounter struct{ atomic.Int64 }

func (c *eventCounter) Publish(_ *store.Tx, events ...api.Event) error {
	c.Add(int64(len(events)))
	return nil
}
