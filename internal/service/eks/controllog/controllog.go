// Package controllog carries control planes' logs to CloudWatch Logs, and their audit events to GuardDuty.
//
// A member's programs write to bounded files on its own disk, whatever the cluster's settings. Each file is
// followed from a cursor that is stored with the events, so a restart neither loses nor repeats a record.
package controllog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Hosts reads members' logs, as fleet.Hosts does.
type Hosts interface {
	LogFrom(ctx context.Context, machineID, name string, from fleet.LogPosition, limit int64) (fleet.LogChunk, error)
}

// Logs is what delivery needs of CloudWatch Logs.
type Logs interface {
	Cursor(ctx context.Context, owner, source string) (bulk.Cursor, error)
	// Deliver stores the records and moves the cursor, or does neither.
	Deliver(ctx context.Context, d logs.Delivery) (rejected int, err error)
}

// GuardDuty is what delivery needs of GuardDuty.
type GuardDuty interface {
	// WatchingSince is zero for a scope whose audit events nobody wants.
	WatchingSince(tx *store.Tx, scope api.Scope) (time.Time, error)
	// Inspect may be given its latest events again.
	Inspect(ctx context.Context, cl guardduty.Cluster, events [][]byte) (matched bool, err error)
}

// Config is what a Service is made from.
type Config struct {
	Now       func() time.Time // the service clock
	Log       *slog.Logger
	Hosts     Hosts
	Logs      Logs
	GuardDuty GuardDuty
}

// Service delivers every cluster's logs. It is safe for concurrent use.
type Service struct {
	config        Config
	authenticated chan *authenticatorRecord
	rejections    rate.Sometimes // once they begin, every batch has some
}

// New makes the service. The caller must call Run, and give Task to each cluster's executor.
func New(config Config) *Service {
	return &Service{config: config, authenticated: make(chan *authenticatorRecord, authenticatorQueue), rejections: rate.Sometimes{Interval: time.Minute}}
}

var (
	deliveredRecords = metrics.NewCounter("slipway_control_plane_log_records_total", "Control-plane log records, by what became of them.", "type", "outcome")
	spoolOverruns    = metrics.NewCounter("slipway_control_plane_log_overruns_total", "Times that a member's log was rotated away before it was read.", "type")
)

var streamPrefixes = map[cluster.LogType]string{
	cluster.APILog:               "kube-apiserver-",
	cluster.AuditLog:             "kube-apiserver-audit-",
	cluster.AuthenticatorLog:     "authenticator-",
	cluster.ControllerManagerLog: "kube-controller-manager-",
	cluster.SchedulerLog:         "kube-scheduler-",
}

// source is one log of one member.
type source struct {
	member  string
	logType cluster.LogType
}

// delivery addresses records as AWS does, where a stream's name ends in 32 digits that stand for the member.
func (s source) delivery(cl cluster.Cluster, records []bulk.Record) logs.Delivery {
	id := sha256.Sum256([]byte(s.member))
	return logs.Delivery{Scope: cl.Scope, Group: "/aws/eks/" + cl.Name + "/cluster", Stream: fmt.Sprintf("%s%x", streamPrefixes[s.logType], id[:16]), Records: records}
}

func (s *Service) deliver(ctx context.Context, t cluster.LogType, d logs.Delivery) error {
	rejected, err := s.config.Logs.Deliver(ctx, d)
	if err != nil || len(d.Records) == 0 {
		return err
	}
	deliveredRecords.Add(len(d.Records)-rejected, string(t), "delivered")
	if rejected > 0 {
		deliveredRecords.Add(rejected, string(t), "rejected")
		s.rejections.Do(func() {
			s.config.Log.Warn("CloudWatch Logs is rejecting records for their times", "group", d.Group, "stream", d.Stream)
		})
	}
	return nil
}
