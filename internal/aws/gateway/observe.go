package gateway

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/slipway-k8s/slipway/internal/metrics"
)

var (
	requests  = metrics.NewCounter("slipway_requests_total", "AWS API requests, by the code of their refusal or OK.", "service", "operation", "code")
	durations = metrics.NewHistogram("slipway_request_duration_seconds", "Time to answer an AWS API request.", "service", "operation")
)

// observe counts and logs a request that has been answered. It logs at the debug level,
// since CloudTrail is the lasting record and anyone who reaches the port can send requests.
func (x *exchange) observe(began time.Time) {
	took, r := time.Since(began), &x.record
	// A label holds only names that the server knows, never a client's text.
	service, operation := "unknown", "unknown"
	switch {
	case x.service != nil || x.config.Forwards[r.Service] != nil:
		service = r.Service
	case r.Service == "s3":
		service = "s3"
	}
	if x.operation.Schema != nil {
		operation = x.operation.Name()
	}
	code := cmp.Or(r.ErrorCode, "OK")
	requests.Inc(service, operation, code)
	durations.Observe(took, service, operation)
	x.config.Log.LogAttrs(x.http.Context(), slog.LevelDebug, "request",
		slog.String("request", r.RequestID), slog.String("service", service), slog.String("operation", operation),
		slog.String("code", code), slog.Duration("took", took), slog.Any("source", r.Source), slog.String("key", r.AccessKeyID))
}
