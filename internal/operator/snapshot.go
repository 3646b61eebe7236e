package operator

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Snapshot is what `slipway snapshot list --json` prints for one. Scripts depend on its names.
type Snapshot struct {
	ID       string    `json:"id"`
	TakenAt  time.Time `json:"takenAt"`
	Reason   string    `json:"reason"`  // scheduled, manual or salvaged
	Version  string    `json:"version"` // of Kubernetes
	Size     int64     `json:"size"`    // in bytes, before compression
	Revision int64     `json:"revision"`
}

// Recovery asks for a control plane to be replaced.
type Recovery struct {
	Cluster    string
	Reform     bool   // take the most advanced survivor's data, and no snapshot
	Snapshot   string // empty for the latest
	AssumeDead []string
}

// RecoveryPlan is what a recovery would do.
type RecoveryPlan struct {
	Snapshot Snapshot      `json:"snapshot,omitzero"` // zero for a reform
	Age      time.Duration `json:"age"`               // of the snapshot
	Members  []string      `json:"members"`           // those that it destroys
}

// SnapshotKeeper is the part of a Backend that copies and replaces clusters' objects. A cluster is named by its name or ARN.
type SnapshotKeeper interface {
	// SaveSnapshot returns once the snapshot is checked and stored.
	SaveSnapshot(ctx context.Context, cluster string) (Snapshot, error)

	// Snapshots lists a cluster's snapshots, newest first.
	Snapshots(ctx context.Context, cluster string) ([]Snapshot, error)

	// PlanRecovery refuses what Recover would, and changes nothing.
	PlanRecovery(ctx context.Context, r Recovery) (RecoveryPlan, error)

	// Recover returns the snapshot that it used, once all the new members serve. The recovery goes on if ctx ends.
	Recover(ctx context.Context, r Recovery) (Snapshot, error)
}

// SaveSnapshot takes a snapshot.
func (c *Client) SaveSnapshot(ctx context.Context, cluster string) (Snapshot, error) {
	return call[Snapshot](ctx, c, http.MethodPost, "snapshots", url.Values{"cluster": {cluster}}, nil)
}

// Snapshots lists a cluster's snapshots.
func (c *Client) Snapshots(ctx context.Context, cluster string) ([]Snapshot, error) {
	return call[[]Snapshot](ctx, c, http.MethodGet, "snapshots", url.Values{"cluster": {cluster}}, nil)
}

// PlanRecovery says what Recover would do.
func (c *Client) PlanRecovery(ctx context.Context, r Recovery) (RecoveryPlan, error) {
	return call[RecoveryPlan](ctx, c, http.MethodGet, "recoveries/plan", r.args(), nil)
}

// Recover restores a snapshot, or re-forms etcd from a survivor.
func (c *Client) Recover(ctx context.Context, r Recovery) (Snapshot, error) {
	return call[Snapshot](ctx, c, http.MethodPost, "recoveries", r.args(), nil)
}

func (r Recovery) args() url.Values {
	args := url.Values{"cluster": {r.Cluster}, "snapshot": {r.Snapshot}, "assumeDead": r.AssumeDead}
	if r.Reform {
		args.Set("reform", "true")
	}
	return args
}

func recoveryOf(r *http.Request) Recovery {
	return Recovery{Cluster: arg(r, "cluster"), Reform: arg(r, "reform") == "true", Snapshot: arg(r, "snapshot"), AssumeDead: r.URL.Query()["assumeDead"]}
}

func (s server) routeSnapshots(mux *http.ServeMux) {
	mux.Handle("POST "+Prefix+"snapshots", reply(func(r *http.Request) (Snapshot, error) {
		return s.backend.SaveSnapshot(r.Context(), arg(r, "cluster"))
	}))
	mux.Handle("GET "+Prefix+"snapshots", reply(func(r *http.Request) ([]Snapshot, error) {
		all, err := s.backend.Snapshots(r.Context(), arg(r, "cluster"))
		return list(all), err
	}))
	mux.Handle("GET "+Prefix+"recoveries/plan", reply(func(r *http.Request) (RecoveryPlan, error) {
		return s.backend.PlanRecovery(r.Context(), recoveryOf(r))
	}))
	mux.Handle("POST "+Prefix+"recoveries", reply(func(r *http.Request) (Snapshot, error) {
		return s.backend.Recover(r.Context(), recoveryOf(r))
	}))
}
