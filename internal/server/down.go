package server

import (
	"errors"
	"io/fs"
	"os"

	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/disk"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
)

// Running reports whether another process serves a data directory.
func Running(dataDir string) bool {
	_, held, _ := datadir.Holder(dataDir)
	return held
}

// Stop ends the server that holds a data directory, if any. Its machines keep running.
func Stop(dataDir string) error { return datadir.StopHolder(dataDir) }

// Down ends the server and stops every machine. With purge, it also deletes the state.
func Down(dataDir string, purge bool) (err error) {
	if _, err := os.Stat(dataDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := Stop(dataDir); err != nil {
		return err
	}
	dir, err := datadir.Open(dataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	endMachines := agent.StopAll
	if purge {
		endMachines = agent.Purge
	}
	if err := errors.Join(endMachines(dir.Path), disk.ReleaseAll(dir.File(datadir.Volumes))); err != nil || !purge {
		return err
	}
	return dir.Purge()
}
