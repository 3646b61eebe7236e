package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/slipway-k8s/slipway/internal/store"
)

// moved ends the name of a SQLite file whose rows have gone to PostgreSQL.
const moved = ".moved"

// CheckMove refuses to copy from a database that is not this directory's, or over an installation.
func (d *Dir) CheckMove(ctx context.Context, from, to *store.DB) error {
	own, err1 := d.read(idFile)
	source, err2 := store.Load(ctx, from, idSetting.Get)
	target, err3 := store.Load(ctx, to, idSetting.Get)
	switch err := errors.Join(err1, err2, err3); {
	case err != nil:
		return err
	case own == "" || source != own:
		return fmt.Errorf("the SQLite database in %s does not hold its installation, so there is nothing to move", d.Path)
	case target != "":
		return fmt.Errorf("the PostgreSQL database already holds installation %s; give an empty one", target)
	}
	return nil
}

// SetDatabasesAside renames the SQLite files, which must be closed.
func (d *Dir) SetDatabasesAside() error {
	return errors.Join(os.Rename(d.File(Database), d.File(Database+moved)), os.Rename(d.File(LogEvents), d.File(LogEvents+moved)))
}
