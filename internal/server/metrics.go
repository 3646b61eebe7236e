package server

import (
	"net/http"
	"runtime"

	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge"
	"github.com/slipway-k8s/slipway/internal/store"
)

// These are read from the store when they are asked for.
var (
	leaseCount   = metrics.NewGauge("slipway_leases", "Leases, by who holds them.", "state")
	leaseEpochs  = metrics.NewGauge("slipway_lease_epochs", "Times that any server has taken a lease.")
	leaseDropped = metrics.NewGauge("slipway_lease_dropped_reports", "Reports that any server has refused as outdated.")
	eventBacklog = metrics.NewGauge("slipway_event_backlog", "Events that wait for delivery.")
)

var goroutines = metrics.NewGauge("slipway_goroutines", "The server's goroutines.")

// serveMetrics needs no credential, as /healthz needs none, so no label may hold a user's text.
func (s *server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if err := s.db.Read(r.Context(), s.measure); err != nil {
		s.Log.Debug("the metrics that come from the store are stale", "error", err)
	}
	goroutines.Set(float64(runtime.NumGoroutine()))
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(metrics.Text())
}

func (s *server) measure(tx *store.Tx) error {
	census, err := reconcile.CountLeases(tx, s.installation.hostName)
	if err != nil {
		return err
	}
	waiting, err := eventbridge.Backlog(tx)
	if err != nil {
		return err
	}
	leaseCount.Set(float64(census.Held), "held")
	leaseCount.Set(float64(census.Elsewhere), "elsewhere")
	leaseCount.Set(float64(census.Released), "released")
	leaseEpochs.Set(float64(census.Epochs))
	leaseDropped.Set(float64(census.Dropped))
	eventBacklog.Set(float64(waiting))
	return nil
}
