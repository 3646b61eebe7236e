package api

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Quota is one of AWS's limits.
type Quota struct {
	Name        string // as `slipway quota set` takes it, such as "eks.clusters"
	Description string // such as "Clusters per account and Region"
	Default     int
	Adjustable  bool
}

// Limit returns the quota's current value, which holds for every account.
func (q Quota) Limit(tx *store.Tx) (int, error) {
	value, err := store.Value[int](tx, "SELECT value FROM quotas WHERE name = $1", q.Name)
	if errors.Is(err, store.ErrNotFound) {
		return q.Default, nil
	}
	return value, err
}

// Check refuses with the given code if having total of the thing would pass the quota.
func (q Quota) Check(tx *store.Tx, total int, exceeded Code) error {
	limit, err := q.Limit(tx)
	if err != nil || total <= limit {
		return err
	}
	if q.Adjustable {
		return exceeded.Errorf("Cannot exceed the quota of %d: %s. The operator can raise it with `slipway quota set %s N`.", limit, q.Description, q.Name)
	}
	return exceeded.Errorf("Cannot exceed the quota of %d: %s.", limit, q.Description)
}

// CheckRoom refuses one more row among those that a WHERE clause selects. It counts them only if the table is large enough to matter.
func CheckRoom[T any](tx *store.Tx, q Quota, exceeded Code, table *store.Table[T], where string, args ...any) error {
	limit, err := q.Limit(tx)
	if err != nil {
		return err
	}
	if small, err := table.SurelyFewerThan(tx, limit); err != nil || small {
		return err
	}
	n, err := table.Count(tx, where, args...)
	if err != nil {
		return err
	}
	return q.Check(tx, n+1, exceeded)
}

// Set changes an adjustable quota.
func (q Quota) Set(tx *store.Tx, value int) error {
	if !q.Adjustable {
		return InvalidParameter.Errorf("AWS does not adjust the quota %s (%s).", q.Name, q.Description)
	}
	if value < 0 {
		return InvalidParameter.Errorf("The quota %s cannot be %d.", q.Name, value)
	}
	return tx.Exec("INSERT INTO quotas (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", q.Name, value)
}
