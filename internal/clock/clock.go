// Package clock is the service clock: real time plus however far the operator has advanced it.
// Resources' times and deadlines follow it. Signatures, TLS, timeouts and leases do not.
package clock

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Advanced is notified, with no key, when the clock jumps.
const Advanced store.Topic = "clock"

// offsetChanged is notified with the new offset.
const offsetChanged store.Topic = "clock-offset"

const (
	offsetSetting store.Setting = "clock_offset"
	// maxOffset keeps every time well inside what a time.Duration can span.
	maxOffset = 100 * 365 * 24 * time.Hour
)

// Timing says how long AWS's fixed pauses last.
type Timing string

// The choices of timing.
const (
	Fast Timing = "fast"
	AWS  Timing = "aws"
)

// Clock is the installation's one service clock.
type Clock struct {
	db     *store.DB
	timing Timing
	offset atomic.Int64
}

// Open reads the clock from the store.
func Open(ctx context.Context, db *store.DB, timing Timing) (*Clock, error) {
	if timing != Fast && timing != AWS {
		return nil, fmt.Errorf("timing is %q; it must be %q or %q", timing, Fast, AWS)
	}
	c := &Clock{db: db, timing: timing}
	db.Subscribe(offsetChanged, func(text string) {
		if offset, err := time.ParseDuration(text); err == nil {
			c.raise(offset)
		}
	})
	db.Subscribe(store.Missed, func(string) { go c.catchUp(context.WithoutCancel(ctx)) })
	offset, err := store.Load(ctx, db, storedOffset)
	c.raise(offset)
	return c, err
}

// raise reports whether the offset is news. Notices of two advances may come in either order.
func (c *Clock) raise(offset time.Duration) bool {
	for {
		old := c.offset.Load()
		if old >= int64(offset) || c.offset.CompareAndSwap(old, int64(offset)) {
			return old < int64(offset)
		}
	}
}

// catchUp finds an advance that this server did not hear of. If the database is away again, its return brings another try.
func (c *Clock) catchUp(ctx context.Context) {
	_ = c.db.Read(ctx, func(tx *store.Tx) error {
		offset, err := storedOffset(tx)
		if c.raise(offset) {
			tx.Notify(Advanced, "")
		}
		return err
	})
}

// Now is the service time, to the microsecond that the store keeps.
func (c *Clock) Now() time.Time {
	return time.Now().Add(time.Duration(c.offset.Load())).UTC().Truncate(time.Microsecond)
}

// Pause is the length here of a fixed pause that lasts onAWS there. Deadlines are never shortened.
func (c *Clock) Pause(onAWS time.Duration) time.Duration {
	if c.timing == AWS {
		return onAWS
	}
	return min(onAWS, time.Second)
}

// RangeError reports an advance that the clock cannot make.
type RangeError struct{ By time.Duration }

func (e RangeError) Error() string {
	return fmt.Sprintf("cannot advance the clock by %s: it moves only forward, and by 100 years at most in all", e.By)
}

// Advance moves the clock forward for good.
func (c *Clock) Advance(ctx context.Context, by time.Duration) error {
	return c.db.Write(ctx, func(tx *store.Tx) error {
		offset, err := storedOffset(tx)
		if err != nil {
			return err
		}
		if by <= 0 || by > maxOffset-offset {
			return RangeError{by}
		}
		// Subscribers must find the new time when they wake, so their notice comes second.
		tx.Notify(offsetChanged, (offset + by).String())
		tx.Notify(Advanced, "")
		return offsetSetting.Set(tx, (offset + by).String())
	})
}

func storedOffset(tx *store.Tx) (time.Duration, error) {
	text, err := offsetSetting.Get(tx)
	if err != nil || text == "" {
		return 0, err
	}
	return time.ParseDuration(text)
}
