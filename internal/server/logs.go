package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/service/eks/controllog"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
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
	guard := guardduty.New(guardduty.Config{DB: s.db, Now: s.clock.Now, Log: s.Log, IAM: s.iam, Events: s.events})
	s.iam.GuardServiceLinkedRole(guardduty.Principal, guardduty.RoleUsers)
	s.controlLogs = controllog.New(controllog.Config{Now: s.clock.Now, Log: s.Log, Hosts: s.agent, Logs: s.logs, GuardDuty: guard})
	s.apis = append(s.apis, s.logs.API(), guard.API())
	s.loops = append(s.loops, s.logs.Run, guard.Run, s.controlLogs.Run)
	return nil
}

func machineExists(tx *store.Tx, id string) (bool, error) {
	_, err := fleet.GetMachine(tx, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
