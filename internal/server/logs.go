package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

// openBulk gives log events a writer of their own: a second file with SQLite, a second pool with PostgreSQL.
func (s *server) openBulk(ctx context.Context) (err error) {
	s.bulk, err = store.Open(ctx, cmp.Or(s.Database, s.dir.File(datadir.LogEvents)), bulk.Schema)
	return err
}

func (s *server) closeStore() error { return errors.Join(s.bulk.Close(), s.db.Close()) }

func (s *server) wireLogs() error {
	s.logs = logs.New(logs.Config{DB: s.db, Bulk: s.bulk, Clock: s.clock, Log: s.Log, OwnerExists: machineExists})
	s.apis = append(s.apis, s.logs.API())
	s.loops = append(s.loops, s.logs.Run)
	return nil
}

func machineExists(tx *store.Tx, id string) (bool, error) {
	_, err := fleet.GetMachine(tx, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
