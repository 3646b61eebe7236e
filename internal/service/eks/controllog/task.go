package controllog

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/store"
)

// files names the logs that members write. The authenticator's is written by the server.
var files = map[cluster.LogType]string{
	cluster.APILog:               controlplane.APIServer,
	cluster.AuditLog:             controlplane.AuditLog,
	cluster.ControllerManagerLog: controlplane.ControllerManager,
	cluster.SchedulerLog:         controlplane.Scheduler,
}

// Task follows each log of each member on its own, so that one in trouble stalls no other.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	var followers sync.Map // of *follower by key; an entry is touched only by its key's reconcile
	reconcile.New(reconcile.Config{
		Name: "control-plane logs", DB: e.DB, Log: e.Log,
		Keys: func(tx *store.Tx) ([]string, error) { return keys(tx, e.ClusterID) },
		Subscriptions: []reconcile.Subscription{
			{Topic: cluster.Changed, Key: e.ClusterID}, {Topic: fleet.OwnerReported, Key: e.ClusterID}, {Topic: guardduty.DetectorChanged},
		},
		Reconcile: func(ctx context.Context, key string) (time.Duration, error) {
			member, logType, _ := strings.Cut(key, "/")
			from := source{member, cluster.LogType(logType)}
			entry, _ := followers.LoadOrStore(key, &follower{Service: s, source: from, demand: func(ctx context.Context) (demand, error) {
				return store.Load(ctx, e.DB, func(tx *store.Tx) (demand, error) { return s.readDemand(tx, e.ClusterID, from) })
			}})
			return entry.(*follower).step(ctx)
		},
	}).Run(ctx)
}

func keys(tx *store.Tx, clusterID string) (all []string, err error) {
	members, err := cluster.Members(tx, clusterID)
	for _, m := range members {
		for logType := range files {
			all = append(all, m.ID+"/"+string(logType))
		}
	}
	return all, err
}

// demand says who wants a source's records. For a member that has gone, nobody does.
type demand struct {
	cluster       cluster.Cluster
	watchingSince time.Time         // zero unless GuardDuty wants them
	tags          map[string]string // the cluster's, for GuardDuty
}

func (s *Service) readDemand(tx *store.Tx, clusterID string, from source) (d demand, err error) {
	members, err := cluster.Members(tx, clusterID)
	if err != nil || !slices.ContainsFunc(members, func(m cluster.Member) bool { return m.ID == from.member }) {
		return d, err
	}
	if d.cluster, err = cluster.Get(tx, clusterID); err != nil || from.logType != cluster.AuditLog {
		return d, err
	}
	if d.watchingSince, err = s.config.GuardDuty.WatchingSince(tx, d.cluster.Scope); err == nil && d.watching() {
		d.tags, err = eksapi.Tags(tx, d.cluster.ARN())
	}
	return d, err
}

func (d demand) watching() bool { return !d.watchingSince.IsZero() }

func (d demand) watched() guardduty.Cluster {
	cl := d.cluster
	return guardduty.Cluster{Scope: cl.Scope, ID: cl.ID, Name: cl.Name, ARN: cl.ARN(), VPCID: cl.VPCID, Status: string(cl.Status), CreatedAt: cl.CreatedAt, Tags: d.tags}
}
