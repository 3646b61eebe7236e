// Package reconcile runs the loops that make the world match stored intent, and the leases
// that say which server may run them.
package reconcile

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/store"
)

// safetyNet is how often every key is looked at although nothing woke it.
const safetyNet = time.Minute

// everyKey is the queue's item for "list the keys and wake each". No real key is empty.
const everyKey = ""

// Config describes one controller.
type Config struct {
	Name string
	DB   *store.DB
	Log  *slog.Logger

	// Keys lists what there is to reconcile. Each key is woken at the start, when the clock
	// is advanced, when notices were missed, and once a minute.
	Keys func(*store.Tx) ([]string, error)

	// Reconcile takes one step for a key, which may no longer exist. It returns how soon it wants
	// to run again, or 0 to wait until it is woken. An error is logged and retried with a backoff.
	// Calls for one key never overlap; calls for different keys never wait for each other.
	Reconcile func(ctx context.Context, key string) (time.Duration, error)

	// Topics lists the topics whose notices carry one of this controller's keys.
	Topics []store.Topic
	// Subscriptions lists other notices that matter.
	Subscriptions []Subscription
}

// Subscription wakes every key on a topic's notices: all of them, or those with Key if it is set.
type Subscription struct {
	Topic store.Topic
	Key   string
}

// Controller calls a reconcile function for each key that may have work.
type Controller struct {
	config Config
	queue  workqueue.TypedRateLimitingInterface[string]
}

// New makes a controller. The caller must call Run.
func New(config Config) *Controller {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](25*time.Millisecond, 5*time.Second)
	return &Controller{config: config, queue: workqueue.NewTypedRateLimitingQueue(backoff)}
}

// Wake asks for a key to be reconciled soon. It does not block.
func (c *Controller) Wake(key string) { c.queue.Add(key) }

// WakeAll asks for every key to be reconciled soon. It does not block.
func (c *Controller) WakeAll() { c.queue.Add(everyKey) }

// Run reconciles until ctx ends, and returns once no call is running.
func (c *Controller) Run(ctx context.Context) {
	for _, topic := range c.config.Topics {
		defer c.config.DB.Subscribe(topic, c.Wake)()
	}
	for _, s := range append([]Subscription{{Topic: clock.Advanced}, {Topic: store.Missed}}, c.config.Subscriptions...) {
		defer c.config.DB.Subscribe(s.Topic, func(key string) {
			if s.Key == "" || s.Key == key {
				c.WakeAll()
			}
		})()
	}
	context.AfterFunc(ctx, c.queue.ShutDown)
	c.WakeAll()

	var running sync.WaitGroup
	defer running.Wait()
	for {
		key, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		running.Go(func() { c.process(ctx, key) })
	}
}

func (c *Controller) process(ctx context.Context, key string) {
	defer c.queue.Done(key)
	step := c.config.Reconcile
	if key == everyKey {
		step = c.wakeListed
	}
	began := time.Now()
	again, err := step(ctx, key)
	if key != everyKey && ctx.Err() == nil {
		observeStep(c.config.Name, time.Since(began), err)
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		c.config.Log.Warn("will retry", "controller", c.config.Name, "key", key, "error", err)
		c.queue.AddRateLimited(key)
	default:
		c.queue.Forget(key)
		if again > 0 {
			c.queue.AddAfter(key, again)
		}
	}
}

func (c *Controller) wakeListed(ctx context.Context, _ string) (time.Duration, error) {
	keys, err := store.Load(ctx, c.config.DB, c.config.Keys)
	for _, key := range keys {
		c.Wake(key)
	}
	return safetyNet, err
}

// NextMultiple is the time until the clock next shows a multiple of period. Polls that wait so long
// wake an idle server together, and waking costs more than a poll.
func NextMultiple(period time.Duration) time.Duration {
	now := time.Now()
	return now.Truncate(period).Add(period).Sub(now)
}
