package cloudformation

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// pollInterval is how often a stack looks at the resources that it waits for.
	pollInterval = 100 * time.Millisecond
	// slowInterval replaces it when nothing has happened for slowAfter.
	slowInterval = 500 * time.Millisecond
	slowAfter    = time.Minute
	// passBudget is how long a small stack's pass keeps other writers waiting, and yield lets them in before the next.
	passBudget = 100 * time.Millisecond
	yield      = time.Millisecond

	// keptAfterDeletion is how long a deleted stack can be described, as on AWS.
	keptAfterDeletion = 90 * 24 * time.Hour
)

// Run deploys, rolls back and deletes stacks until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log, Topics: []store.Topic{changed}, Reconcile: s.reconcile,
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, "SELECT id FROM cfn_stacks WHERE status LIKE '%IN_PROGRESS' AND status <> $1 OR status = $2 AND deleted < $3",
				reviewInProgress, deleteComplete, s.config.Calls.Now().Add(-keptAfterDeletion))
		},
	}).Run(ctx)
}

func (s *Service) reconcile(ctx context.Context, id string) (again time.Duration, err error) {
	err = local.Preparing(ctx, func(ctx context.Context) error {
		return s.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
			again, err = s.advance(tx, id)
			return err
		})
	})
	if err == nil && again == 0 {
		s.parsed.Delete(id)
	}
	return again, err
}

// advance runs one pass, and returns how soon the next is due, or 0 if the stack is at rest.
func (s *Service) advance(tx *store.Tx, id string) (time.Duration, error) {
	st, err := stacks.Get(tx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return 0, nil
	case err != nil:
		return 0, err
	case st.Status == deleteComplete && s.config.Calls.Now().Sub(st.Deleted) > keptAfterDeletion:
		return 0, stacks.Delete(tx, id)
	case !st.Status.working():
		return 0, nil
	}
	p, err := s.newPass(tx, &st)
	if err != nil {
		return 0, err
	}
	was := st.Status
	if err := p.run(); err != nil {
		return 0, err
	}
	if p.wrote {
		if err := stacks.Update(tx, st); err != nil {
			return 0, err
		}
	}
	switch {
	case !st.Status.working():
		return 0, nil
	case st.Status != was || p.outOfTime:
		return yield, nil
	case p.quietFor() > slowAfter:
		return slowInterval, nil
	}
	return pollInterval, nil
}

func (p *pass) run() error {
	switch p.stack.Status {
	case createInProgress, updateInProgress:
		return p.deploy()
	case updateRollbackInProgress:
		return p.restore()
	case updateCleanup, updateRollbackCleanup:
		return p.cleanUp()
	}
	return p.demolish()
}
