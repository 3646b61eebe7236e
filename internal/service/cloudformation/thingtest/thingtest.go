// Package thingtest is a resource type whose waits and failures a test steers, for the tests of stacks and Cloud Control.
// Like a real type, it keeps its resources in rows, reuses their names, and asks IAM: its actions start with "things:".
package thingtest

import (
	"embed"
	"errors"
	"testing"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the things.
var Schema = store.Schema{Name: "thingtest", Files: migrations}

// The names of the type, and of one like it that needs a capability.
const (
	Type    = "Test::Things::Thing"
	IAMType = "Test::Things::Role"
)

// Values that make a change fail: at once, or after it has been applied.
const (
	Refused = "refused"
	Broken  = "broken"
)

// Order is what a test can ask of the things with a name.
type Order string

// The orders.
const (
	Hold   Order = "hold"   // no change becomes ready, and until then the thing cannot be deleted
	Freeze Order = "freeze" // updates and deletions are refused
)

type properties struct {
	Name  string `cfn:",name"`
	Kind  string `cfn:",createOnly"`
	Value string
}

// Thing is a resource of the type.
type Thing struct {
	Name  string            `db:"name"`
	UID   string            `db:"uid"`
	Kind  string            `db:"kind"`
	Value string            `db:"value"`
	Tags  map[string]string `db:"tags"`
}

var things = store.NewTable[Thing]("things", "name")

// Types are the definitions for a registry.
var Types = []resource.Definition{declare(Type, false), declare(IAMType, true)}

func declare(name string, iam bool) resource.Definition {
	ready := []resource.Step[properties]{func(r *resource.Run, _, p properties) (bool, error) {
		held, err := ordered(r, Hold)
		if err == nil && !held && p.Value == Broken && r.Note != "" {
			err = resource.NotStabilized.Errorf("The thing broke.")
		}
		r.Note = "seen"
		return !held && p.Value != Broken, err
	}}
	return resource.Declaration[properties]{
		Name: name, IAM: iam, Attributes: []string{"Value", "Uid"}, MaxName: 64,
		Create: create, AfterCreate: ready, Read: read, Update: update, AfterUpdate: ready, Delete: remove,
		List: func(r *resource.Run, _ properties) ([]string, error) {
			return store.Values[string](r.Call.Tx, "SELECT name FROM things")
		},
	}
}

func ordered(r *resource.Run, order Order) (bool, error) {
	n, err := store.Value[int](r.Call.Tx, "SELECT COUNT(*) FROM thing_orders WHERE name = $1 AND command = $2", r.ID, order)
	return n > 0, err
}

// admit authorizes an action, and refuses it for a bad value or under one of the orders.
func admit(r *resource.Run, action, value string, against ...Order) error {
	if err := r.Call.Authorize("things:"+action, "*"); err != nil {
		return err
	}
	for _, order := range against {
		if is, err := ordered(r, order); err != nil {
			return err
		} else if is {
			return resource.InvalidRequest.Errorf("The thing %s is under the order to %s.", r.ID, order)
		}
	}
	if value == Refused {
		return resource.InvalidRequest.Errorf("The value is refused.")
	}
	return nil
}

func create(r *resource.Run, p properties) (string, error) {
	if err := admit(r, "Create", p.Value); err != nil {
		return "", err
	}
	if _, err := things.Get(r.Call.Tx, p.Name); err == nil {
		return "", resource.AlreadyExists.Errorf("The thing %s already exists.", p.Name)
	} else if !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	return p.Name, things.Insert(r.Call.Tx, Thing{p.Name, uuid.NewString(), p.Kind, p.Value, r.Tags(nil)})
}

func read(r *resource.Run, _ properties) (found resource.Found[properties], err error) {
	if err := admit(r, "Describe", ""); err != nil {
		return found, err
	}
	t, err := things.Get(r.Call.Tx, r.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = resource.ErrNotFound
	}
	found.Properties, found.UID, found.Attributes = properties{t.Name, t.Kind, t.Value}, t.UID, resource.Attributes{"Value": t.Value, "Uid": t.UID}
	return found, err
}

func update(r *resource.Run, _, p properties) error {
	if err := admit(r, "Update", p.Value, Freeze); err != nil {
		return err
	}
	return r.Call.Tx.ExecOne("UPDATE things SET value = $2, tags = $3 WHERE name = $1", r.ID, p.Value, r.Tags(nil))
}

func remove(r *resource.Run, _ properties) error {
	if err := admit(r, "Delete", "", Freeze, Hold); err != nil {
		return err
	}
	return things.Delete(r.Call.Tx, r.ID)
}

// Things is a test's own access to the things, past stacks and IAM.
type Things struct {
	t  testing.TB
	db *store.DB
}

// New needs a database that has Schema.
func New(t testing.TB, db *store.DB) *Things { return &Things{t, db} }

// All lists every thing as "name=value", by name.
func (s *Things) All() []string {
	return storetest.Load(s.t, s.db, func(tx *store.Tx) ([]string, error) {
		return store.Values[string](tx, "SELECT name || '=' || value FROM things ORDER BY name")
	})
}

// Thing returns one that must exist.
func (s *Things) Thing(name string) Thing {
	return storetest.Load(s.t, s.db, func(tx *store.Tx) (Thing, error) { return things.Get(tx, name) })
}

// Recreate puts a new thing in the place of any with that name.
func (s *Things) Recreate(name, value string) {
	storetest.Write(s.t, s.db, func(tx *store.Tx) error {
		return things.Put(tx, Thing{Name: name, UID: uuid.NewString(), Value: value})
	})
}

// Give makes an order hold for the things with this name, whether or not one exists.
func (s *Things) Give(order Order, name string) {
	storetest.Write(s.t, s.db, func(tx *store.Tx) error {
		return tx.Exec("INSERT INTO thing_orders (name, command) VALUES ($1, $2)", name, order)
	})
}

// Lift ends an order.
func (s *Things) Lift(order Order, name string) {
	storetest.Write(s.t, s.db, func(tx *store.Tx) error {
		return tx.ExecOne("DELETE FROM thing_orders WHERE name = $1 AND command = $2", name, order)
	})
}
