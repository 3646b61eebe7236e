package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/drain"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

const vacatePoll = time.Second

// VacateTask takes a cluster's machines off the hosts that are being drained, one at a time. A worker's pods
// are evicted first, within their budgets. Whatever made a machine then replaces it elsewhere.
func (s *Service) VacateTask(ctx context.Context, e *executor.Executor) {
	reconcile.New(reconcile.Config{
		Name: "vacate", DB: e.DB, Log: e.Log,
		Keys:          func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile:     func(ctx context.Context, _ string) (time.Duration, error) { return s.vacate(ctx, e) },
		Subscriptions: []reconcile.Subscription{{Topic: fleet.HostChanged}},
	}).Run(ctx)
}

// departures is a cluster's machines on draining hosts, by id.
type departures struct {
	workers   []Worker
	members   []string
	unsettled bool // whether an earlier worker is still going, or its replacement still booting
}

func (s *Service) readDepartures(tx *store.Tx, clusterID string) (d departures, _ error) {
	machines, err := fleet.MachinesOf(tx, clusterID)
	if err != nil {
		return d, err
	}
	for _, m := range machines {
		leaving, err := fleet.Vacating(tx, m)
		if err != nil {
			return d, err
		}
		status, err := fleet.GetStatus(tx, m.ID)
		switch {
		case err != nil:
			return d, err
		case leaving && m.Desired == fleet.Run && m.Kind == fleet.Member:
			d.members = append(d.members, m.ID)
		case leaving && m.Desired == fleet.Run && m.Kind == fleet.Worker:
			w, err := s.worker(tx, m)
			if err != nil {
				return d, err
			}
			d.workers = append(d.workers, w)
		case m.Kind == fleet.Worker:
			d.unsettled = d.unsettled || m.Desired == fleet.Destroy || slices.Contains([]fleet.Phase{fleet.Pending, fleet.Installing}, status.Phase)
		}
	}
	return d, nil
}

func (s *Service) vacate(ctx context.Context, e *executor.Executor) (time.Duration, error) {
	d, err := store.Load(ctx, e.DB, func(tx *store.Tx) (departures, error) { return s.readDepartures(tx, e.ClusterID) })
	if err != nil || len(d.workers)+len(d.members) == 0 {
		return 0, err
	}
	if len(d.workers) > 0 && !d.unsettled {
		err = vacateWorker(ctx, e, d.workers[0])
	}
	for _, id := range d.members {
		err = errors.Join(err, vacateMember(ctx, e, id))
	}
	return vacatePoll, err
}

// vacateMember leaves a member whose cluster cannot spare it now.
func vacateMember(ctx context.Context, e *executor.Executor, id string) error {
	err := e.Write(ctx, func(tx *store.Tx) error { return cluster.Evict(tx, id) })
	if errors.Is(err, cluster.ErrNotNow) || errors.Is(err, cluster.ErrOnlyMember) {
		return nil
	}
	return err
}

func vacateWorker(ctx context.Context, e *executor.Executor, w Worker) error {
	n, err := client.Nodes.In(e.Kube, "").Get(ctx, w.NodeName)
	if err == nil {
		err = drain.CordonForOperator(ctx, e.Kube, n)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cordoning the node %s: %w", w.NodeName, err)
	}
	if left, err := drain.Evict(ctx, e.Kube, w.NodeName); err != nil || left > 0 {
		return err
	}
	return e.Write(ctx, func(tx *store.Tx) error { return fleet.SetDesire(tx, w.ID, fleet.Destroy) })
}
