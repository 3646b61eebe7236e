package bulk

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/store"
)

// ErrMoved reports that another deliverer has moved a cursor.
var ErrMoved = errors.New("the cursor has been moved by another delivery")

// Cursor says how far one source of an owner has been delivered. A new source's Position is empty.
type Cursor struct {
	Owner    string `db:"owner"`
	Source   string `db:"source"`
	Position string `db:"position"`
}

var cursors = store.NewTable[Cursor]("logs_cursors", "owner", "source")

// GetCursor returns a source's cursor.
func GetCursor(tx *store.Tx, owner, source string) (Cursor, error) {
	c, err := cursors.Get(tx, owner, source)
	if errors.Is(err, store.ErrNotFound) {
		return Cursor{Owner: owner, Source: source}, nil
	}
	return c, err
}

// Move sets the cursor's position, or returns ErrMoved if the stored one is no longer c's.
func (c Cursor) Move(tx *store.Tx, to string) error {
	stored, err := GetCursor(tx, c.Owner, c.Source)
	if err != nil {
		return err
	}
	if stored != c {
		return ErrMoved
	}
	return cursors.Put(tx, Cursor{c.Owner, c.Source, to})
}

// Owners lists those who have cursors.
func Owners(tx *store.Tx) ([]string, error) {
	return store.Values[string](tx, "SELECT DISTINCT owner FROM logs_cursors")
}

// Forget deletes an owner's cursors.
func Forget(tx *store.Tx, owner string) error {
	return cursors.DeleteAll(tx, "WHERE owner = $1", owner)
}
