package server

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/store"
)

// consoleRows is how many calls or findings a page lists.
const consoleRows = 100

// consoleSource gathers what the console shows from the services and the clusters.
type consoleSource struct{ backend }

func (s *server) consoleHandler() http.Handler {
	port := strconv.Itoa(int(s.installation.listening.Port()))
	return console.Handler(console.Config{
		DB: s.db, Source: consoleSource{backend{s}}, Log: s.Log, Installation: s.installation.id,
		OwnHost: func(host string) bool { return s.installation.ownHost(net.JoinHostPort(host, port)) },
	})
}

func (b backend) ConsoleLink(ctx context.Context) (string, error) { return console.NewLink(ctx, b.db) }

func (s consoleSource) clusterRow(ctx context.Context, id string) (cluster.Cluster, error) {
	return store.Load(ctx, s.db, func(tx *store.Tx) (cluster.Cluster, error) { return cluster.Get(tx, id) })
}

// silence words the failure to ask a cluster.
func silence(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it took longer than " + statusTimeout.String())
	}
	return "The cluster's API server did not answer, so this page has only what Slipway has stored: " + err.Error() + "."
}

func (s consoleSource) Rollouts(ctx context.Context, clusterID string) ([]console.Rollout, error) {
	all, err := store.Load(ctx, s.db, func(tx *store.Tx) ([]nodegroup.Rollout, error) { return nodegroup.Rollouts(tx, clusterID) })
	listed := make([]console.Rollout, len(all))
	for i, r := range all {
		listed[i] = console.Rollout{
			ID: r.UpdateID, Nodegroup: r.Nodegroup, From: r.From, To: r.To, Minimal: r.Minimal, Active: r.Active,
			Began: r.Update.CreatedAt, Now: s.clock.Now(), Timeline: r.Timeline,
		}
		if r.Update.Status == eksapi.Failed {
			listed[i].Failure = r.Update.ErrorCode + ": " + r.Update.ErrorMessage
		}
	}
	slices.SortFunc(listed, func(a, b console.Rollout) int { return cmp.Or(b.Began.Compare(a.Began), cmp.Compare(a.ID, b.ID)) })
	return listed, err
}

func (s consoleSource) Findings(ctx context.Context, clusterID string) (console.Findings, error) {
	return store.Load(ctx, s.db, func(tx *store.Tx) (found console.Findings, err error) {
		cl, err := cluster.Get(tx, clusterID)
		if err != nil {
			return found, err
		}
		all, watched, err := guardduty.Summaries(tx, cl.Scope, cl.ARN(), consoleRows)
		for _, f := range all {
			found.All = append(found.All, console.Finding(f))
		}
		found.Watched = watched
		return found, err
	})
}
