package server

import (
	"net/http"

	"github.com/slipway-k8s/slipway/internal/metrics"
)

// serveMetrics needs no credential, as /healthz needs none, so no label may hold a user's text.
func (s *server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(metrics.Text())
}
