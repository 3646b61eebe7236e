package gateway

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/metrics"
)

var (
	requests  = metrics.NewCounter("slipway_requests_total", "AWS API requests, by the code of their refusal or OK.", "service", "operation", "code")
	durations = metrics.NewHistogram("slipway_request_duration_seconds", "Time to answer an AWS API request.", "service", "operation")
)

// Anyone who reaches the port can be refused, so only this many requests are logged above the debug level.
const loggedPerSecond, loggedAtOnce = 20, 500

// observe counts and logs a request that has been answered.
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
	} else if service == "s3" && x.raw != nil && slices.Contains(x.raw.Operations, r.Operation) {
		operation = r.Operation
	}
	code := cmp.Or(r.ErrorCode, "OK")
	requests.Inc(service, operation, code)
	durations.Observe(took, service, operation)
	x.config.Log.LogAttrs(x.http.Context(), x.logLevel(), "request",
		slog.String("request", r.RequestID), slog.String("service", service), slog.String("operation", operation),
		slog.String("code", code), slog.Duration("took", took), slog.Any("source", r.Source), slog.String("key", r.AccessKeyID[:min(len(r.AccessKeyID), 128)]))
}

// logLevel brings refusals and changes to the default level. Messages, objects and metric data are no changes.
func (x *exchange) logLevel() slog.Level {
	r := &x.record
	changed := !r.ReadOnly && !r.Forwarded && !journal.IsData(r.Service, r.Operation)
	if (r.ErrorCode != "" || changed) && x.logged.Allow() {
		return slog.LevelInfo
	}
	return slog.LevelDebug
}
