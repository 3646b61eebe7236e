package server

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/service/cloudwatch"
	"github.com/slipway-k8s/slipway/internal/service/eks/apimetrics"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge"
	"github.com/slipway-k8s/slipway/internal/service/sqs"
)

// wireEvents comes before the services that publish events.
func (s *server) wireEvents() error {
	queues := sqs.New(sqs.Config{DB: s.db, Clock: s.clock, Log: s.Log, IAM: s.iam, BaseURL: "https://" + s.installation.publicAddress()})
	s.events = eventbridge.New(eventbridge.Config{DB: s.db, Log: s.Log, Calls: s.calls, Queues: queues, Metrics: cloudwatch.Recorder{}})
	alarms := cloudwatch.New(cloudwatch.Config{DB: s.db, Now: s.clock.Now, Log: s.Log, Events: s.events})
	s.apis = append(s.apis, queues.API(), s.events.API(), alarms.API())
	s.loops = append(s.loops, queues.Run, s.events.Run, alarms.Run)
	return nil
}

// clusterMetrics is the task that publishes a cluster's AWS/EKS metrics.
func (s *server) clusterMetrics(ctx context.Context, e *executor.Executor) {
	apimetrics.Scraper{Now: s.clock.Now, Members: s.clients, Recorder: cloudwatch.Recorder{}}.Task(ctx, e)
}
