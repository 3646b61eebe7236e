package reconcile

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/metrics"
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
