package reconcile

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	steps         = metrics.NewCounter("slipway_reconciles_total", "Steps that controllers have taken.", "controller", "outcome")
	stepDurations = metrics.NewHistogram("slipway_reconcile_duration_seconds", "Time that a controller's step took.", "controller")
)

func observeStep(controller string, took time.Duration, err error) {
	outcome := "ok"
	if err != nil {
		outcome = "error"
	}
	steps.Inc(controller, outcome)
	stepDurations.Observe(took, controller)
}

// Census sums up every lease, as one host sees them.
type Census struct{ Held, Elsewhere, Released, Epochs, Dropped int64 }

// CountLeases takes a census for a host.
func CountLeases(tx *store.Tx, host string) (c Census, err error) {
	all, err := leases.All(tx, "")
	for _, l := range all {
		c.Epochs, c.Dropped = c.Epochs+l.Epoch, c.Dropped+l.Dropped
		switch {
		case l.Released:
			c.Released++
		case l.Host == host:
			c.Held++
		default:
			c.Elsewhere++
		}
	}
	return c, err
}
