package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// Schema is one package's tables: numbered goose migrations, such as 001_roles.sql,
// at the root of Files. A released migration never changes.
type Schema struct {
	Name  string
	Files fs.FS
}

//go:embed *.sql
var migrations embed.FS

var ownSchema = Schema{Name: "store", Files: migrations}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, name string, files fs.FS) error {
	provider, err := goose.NewProvider(dialect, db, files,
		goose.WithTableName("schema_"+name), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil || stored == known:
		return err
	case stored > known:
		return fmt.Errorf("a newer Slipway wrote them (version %d, and this one knows %d); upgrade Slipway", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}
