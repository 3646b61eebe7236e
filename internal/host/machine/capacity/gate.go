package capacity

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// growthTime is how long a new machine takes to show in the host's readings.
const growthTime = 10 * time.Second

// Gate admits machines to a host. Those that boot together would all see the same free memory,
// so it sets aside the share of each until that machine has had time to take it.
type Gate struct {
	measure func(machines int) (Free, error)

	mu      sync.Mutex
	growing []time.Time // when each machine that was admitted lately will have grown, in order
}

// NewGate makes a gate that takes its readings from a function such as Measure.
func NewGate(measure func(machines int) (Free, error)) *Gate { return &Gate{measure: measure} }

// Admit refuses a machine if the host has no room for it. If there is room, but it may be another's, it waits to see.
func (g *Gate) Admit(ctx context.Context) error {
	for {
		wait, err := g.try()
		if err != nil || wait == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (g *Gate) try() (wait time.Duration, _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	g.growing = slices.DeleteFunc(g.growing, func(grown time.Time) bool { return !grown.After(now) })
	free, err := g.measure(len(g.growing) + 1)
	if err != nil {
		return 0, err
	}
	if short := free.Lacks(1); short != nil {
		return 0, fmt.Errorf("%s: %s; `slipway doctor` gives the fix", fleet.NoCapacity, short.Problem)
	}
	if free.Lacks(len(g.growing)+1) != nil {
		return g.growing[0].Sub(now), nil
	}
	g.growing = append(g.growing, now.Add(growthTime))
	return 0, nil
}
