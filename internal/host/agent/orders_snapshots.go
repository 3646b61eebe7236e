package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/etcd"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/store"
)

// save stores only a copy that etcdutl has read through.
func (o *orders) save(ctx context.Context, order fleet.Order, from wish) error {
	return o.withScratch(ctx, func(tool etcd.Tool, f *os.File) error {
		if err := o.copyDatabase(ctx, order.Kind, from, f); err != nil {
			return err
		}
		if err := etcd.CheckSum(f); err != nil {
			return err
		}
		revision, err := tool.Inspect(ctx, f)
		if err != nil {
			return err
		}
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return fleet.FillSnapshot(ctx, o.db, order.SnapshotID, f, revision)
	})
}

func (o *orders) copyDatabase(ctx context.Context, kind fleet.OrderKind, from wish, to io.Writer) error {
	if kind == fleet.SaveSnapshot {
		client, err := o.etcdOf(from)
		if err != nil {
			return err
		}
		return client.Snapshot(ctx, to)
	}
	database, err := o.agent.driver.OpenFile(from.ID, fleet.EtcdDataDir+etcd.DatabaseFile)
	if err != nil {
		return err
	}
	return errors.Join(etcd.Seal(to, database), database.Close())
}

func (o *orders) restore(ctx context.Context, order fleet.Order, onto wish) error {
	snapshot, err := store.Load(ctx, o.db, func(tx *store.Tx) (fleet.Snapshot, error) { return fleet.GetSnapshot(tx, order.SnapshotID) })
	if err != nil {
		return err
	}
	return o.withScratch(ctx, func(tool etcd.Tool, f *os.File) error {
		if err := fleet.CopySnapshot(ctx, o.db, snapshot, f); err != nil {
			return err
		}
		return o.agent.driver.Plant(onto.ID, fleet.EtcdDataDir, func(dir string) error {
			return tool.Restore(ctx, f, dir, onto.ID, fleet.EtcdPeerURL(onto.Address), order.Revision)
		})
	})
}

// withScratch gives fn a file that has no name, on the disk of the data directory.
func (o *orders) withScratch(ctx context.Context, fn func(etcd.Tool, *os.File) error) error {
	layer, err := o.agent.config.Components.Ensure(ctx, pinned.EtcdRelease)
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(o.agent.config.Dir, ".snapshot-")
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // its content is thrown away
	if err := os.Remove(f.Name()); err != nil {
		return err
	}
	return fn(etcd.Tool(filepath.Join(layer, pinned.BinDir, "etcdutl")), f)
}
