// Package executor runs a cluster's reconcilers on the one server that holds the cluster's lease.
// The lease's epoch fences both the store and the cluster: every write checks it, and the
// cluster's authorizer admits only the current epoch's user.
package executor

import (
	"context"
	"errors"
	"log/slog"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ErrOutdated is what a write's function returns when the generation or the incarnation
// that its result was computed for is no longer current.
var ErrOutdated = errors.New("the report is for an earlier generation")

// Task is one loop of a cluster. It returns once ctx has ended and its writes have finished.
type Task func(ctx context.Context, e *Executor)

// Executor acts on one cluster under one epoch.
type Executor struct {
	ClusterID string
	Epoch     int64
	Log       *slog.Logger

	// DB is for reading and for subscribing. Every change goes through Write.
	DB *store.DB
	// Kube acts as this epoch. Its writes carry a short timeout on the API server and cannot
	// be cancelled, and after a takeover they wait until the last holder's have timed out.
	Kube *client.Client

	lease  reconcile.Lease
	fenced func()
}

// Write runs a transaction if this executor's epoch is current, and otherwise returns
// reconcile.ErrFenced and stops the executor's tasks. If fn returns ErrOutdated, Write returns nil
// and nothing is stored: whatever outdated the report also wakes its reconciler.
// Both kinds of dropped report are counted.
func (e *Executor) Write(ctx context.Context, fn func(*store.Tx) error) error {
	err := e.DB.Write(ctx, func(tx *store.Tx) error {
		if err := e.lease.Check(tx); err != nil {
			return err
		}
		return fn(tx)
	})
	switch {
	case errors.Is(err, ErrOutdated):
		return e.DB.Write(ctx, e.lease.CountDropped)
	case errors.Is(err, reconcile.ErrFenced):
		defer e.fenced()
		return errors.Join(err, e.DB.Write(ctx, e.lease.CountDropped))
	}
	return err
}
