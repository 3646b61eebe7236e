// Package apimetrics publishes CloudWatch's AWS/EKS metrics, which it reads from each cluster's API servers.
package apimetrics

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/cloudwatch"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

const scrapeTimeout = 10 * time.Second

var scrapes = metrics.NewCounter("slipway_cluster_scrapes_total", "Readings of API servers' metrics for AWS/EKS.", "outcome")

// Members reaches one API server of a cluster, as executor.Clients does.
type Members interface {
	Member(ctx context.Context, clusterID string, member netip.AddrPort) (kube *client.Client, disconnect func(), err error)
}

// Recorder stores samples in CloudWatch.
type Recorder interface {
	Record(tx *store.Tx, scope api.Scope, samples ...cloudwatch.Sample) error
}

// Scraper is what the task needs.
type Scraper struct {
	Now      func() time.Time // the service clock
	Members  Members
	Recorder Recorder
}

// run is the task on one cluster. What it remembers is only a baseline: without it, one minute has no counts.
type run struct {
	Scraper
	executor *executor.Executor
	minute   time.Time // the one whose end is awaited
	previous map[netip.AddrPort]reading
	since    time.Time // a process that started after this, in real time, has had nothing counted
}

// Task publishes a cluster's metrics as each minute ends. It runs while the cluster is serving.
func (s Scraper) Task(ctx context.Context, e *executor.Executor) {
	r := &run{Scraper: s, executor: e, minute: s.Now().Truncate(time.Minute), previous: map[netip.AddrPort]reading{}}
	if e.Epoch > 1 {
		r.since = time.Now()
	}
	reconcile.New(reconcile.Config{
		Name: "cluster-metrics", DB: e.DB, Log: e.Log,
		Keys: func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) {
			if minute := s.Now().Truncate(time.Minute); minute.After(r.minute) {
				r.minute = minute
				if err := r.publish(ctx, minute.Add(-time.Minute)); err != nil {
					return 0, err
				}
			}
			return max(r.minute.Add(time.Minute).Sub(s.Now()), time.Millisecond), nil
		},
	}).Run(ctx)
}

func (r *run) publish(ctx context.Context, minute time.Time) error {
	e := r.executor
	target, err := store.Load(ctx, e.DB, func(tx *store.Tx) (executor.Target, error) { return cluster.Directory{}.Target(tx, e.ClusterID) })
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	values := derive(r.observe(ctx, target))
	if len(values) == 0 {
		return nil // a cluster that does not answer has no data, which an alarm can treat as it likes
	}
	return e.Write(ctx, func(tx *store.Tx) error {
		cl, err := cluster.Get(tx, e.ClusterID)
		if err != nil {
			return err
		}
		samples := make([]cloudwatch.Sample, len(values))
		for i, v := range values {
			metric := cloudwatch.Metric{Namespace: "AWS/EKS", MetricName: v.name, Dimensions: []cloudwatch.Dimension{{Name: "ClusterName", Value: cl.Name}}}
			samples[i] = cloudwatch.Sample{Metric: metric, At: minute, Unit: v.unit, Value: v.value}
		}
		return r.Recorder.Record(tx, cl.Scope, samples...)
	})
}

// observe reads each member that answers.
func (r *run) observe(ctx context.Context, target executor.Target) (changes []change) {
	for _, member := range target.Members {
		now, err := r.scrape(ctx, r.executor.ClusterID, member)
		if err != nil {
			scrapes.Inc("error")
			r.executor.Log.Debug("reading an API server's metrics", "member", member, "error", err)
			continue
		}
		scrapes.Inc("ok")
		before, known := r.previous[member]
		if !known || !before.started.Equal(now.started) {
			before, known = reading{}, known || now.started.After(r.since)
		}
		changes = append(changes, change{before, now, known})
		r.previous[member] = now
	}
	return changes
}

func (s Scraper) scrape(ctx context.Context, clusterID string, member netip.AddrPort) (reading, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	kube, disconnect, err := s.Members.Member(ctx, clusterID, member)
	if err != nil {
		return reading{}, err
	}
	defer disconnect()
	// Compressing megabytes would cost both sides more than sending them.
	body, err := kube.REST.Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").SetHeader("Accept-Encoding", "identity").Stream(ctx)
	if err != nil {
		return reading{}, err
	}
	defer body.Close()
	return read(body)
}
