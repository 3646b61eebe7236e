package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const idSetting store.Setting = "installation"

// Claim marks a new directory as ours. Call it before making anything there, and Pair afterwards.
func (d *Dir) Claim() error {
	id, err1 := d.read(idFile)
	proposed, err2 := d.read(newIDFile)
	if err := errors.Join(err1, err2); err != nil || id != "" || proposed != "" {
		return err
	}
	return d.write(newIDFile, api.RandomHex(16))
}

// Pair returns the installation's id, and refuses a database that belongs to another directory.
// A new directory proposes an id, the database takes it, and only then is it final, so a crash
// in between is not mistaken for a mismatch.
func (d *Dir) Pair(ctx context.Context, db *store.DB) (string, error) {
	return d.pair(ctx, db, false)
}

// Join is Pair, but a new directory becomes one more host of the installation that the database holds.
func (d *Dir) Join(ctx context.Context, db *store.DB) (string, error) { return d.pair(ctx, db, true) }

func (d *Dir) pair(ctx context.Context, db *store.DB, join bool) (string, error) {
	final, err1 := d.read(idFile)
	proposed, err2 := d.read(newIDFile)
	if err := errors.Join(err1, err2); err != nil {
		return "", err
	}
	var id string
	// In one transaction, so that of two directories that start on an empty database, one is refused.
	err := db.Write(ctx, func(tx *store.Tx) error {
		stored, err := idSetting.Get(tx)
		if id = cmp.Or(final, proposed); join {
			id = cmp.Or(final, stored, proposed)
		}
		return cmp.Or(err, d.take(tx, id, final != ""))
	})
	if err == nil && final == "" && id != proposed {
		err = d.write(newIDFile, id)
	}
	if err != nil {
		return "", err
	}
	if final == "" {
		return id, os.Rename(d.File(newIDFile), d.File(idFile))
	}
	return id, nil
}

func (d *Dir) take(tx *store.Tx, id string, final bool) error {
	switch stored, err := idSetting.Get(tx); {
	case err != nil:
		return err
	case stored == "" && final:
		return fmt.Errorf("the database is empty, but %s belongs to installation %s; give the --database that it was started with, or another --data-dir", d.Path, id)
	case stored == "":
		return idSetting.Set(tx, id)
	case stored != id:
		return fmt.Errorf("the database belongs to installation %s and %s does not; give the --data-dir that it was started with, an empty database, or --advertise and a new --data-dir to join it", stored, d.Path)
	}
	return nil
}
