package server

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

// MoveDatabase copies a data directory's SQLite databases into an empty PostgreSQL one, and then sets their
// files aside so that no server uses them again. It returns the number of rows. Machines may keep running.
func MoveDatabase(ctx context.Context, dataDir, url string) (rows int64, err error) {
	if !store.IsPostgres(url) {
		return 0, errors.New("the new database must be a postgres:// URL")
	}
	if Running(dataDir) {
		return 0, fmt.Errorf("a server runs on %s; end its process first, which leaves its machines running", dataDir)
	}
	if _, err := os.Stat(dataDir); err != nil {
		return 0, fmt.Errorf("there is nothing to move: %w", err)
	}
	dir, err := datadir.Open(dataDir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	if _, err := os.Stat(dir.File(datadir.Database)); err != nil {
		return 0, fmt.Errorf("%s has no SQLite database to move", dataDir)
	}
	if rows, err = copyDatabases(ctx, dir, url); err != nil {
		return 0, err
	}
	return rows, dir.SetDatabasesAside()
}

func copyDatabases(ctx context.Context, dir *datadir.Dir, url string) (rows int64, err error) {
	var opened []*store.DB
	for _, source := range []struct {
		location string
		schemas  []store.Schema
	}{
		{dir.File(datadir.Database), schemas()},
		{dir.File(datadir.LogEvents), []store.Schema{bulk.Schema}},
		{url, append(schemas(), bulk.Schema)},
	} {
		db, failure := store.Open(ctx, source.location, source.schemas...)
		if failure != nil {
			return 0, failure
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		opened = append(opened, db)
	}
	state, events, target := opened[0], opened[1], opened[2]
	if err := dir.CheckMove(ctx, state, target); err != nil {
		return 0, err
	}
	return store.Copy(ctx, target, state, events)
}
