package ec2

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// mostSingleReads is how many ids or filter values are worth a query each.
const mostSingleReads = 100

// part selects some of a scope's resources by an index, so that a Describe call need not read them all.
type part struct {
	clauses string
	args    []any
}

func wholeScope(c *api.Call) part { return part{"WHERE scope = $1 ORDER BY id", []any{c.Scope}} }

func following(c *api.Call, id string, count int) part {
	return part{"WHERE scope = $1 AND id > $2 ORDER BY id LIMIT $3", []any{c.Scope, id, count}}
}

// having is a part for each distinct value.
func having(c *api.Call, column string, values []string) []part {
	return mapped(slices.Compact(slices.Sorted(slices.Values(values))), func(value string) part {
		// The concatenation keeps SQLite from choosing the scope's index, which would read them all.
		return part{"WHERE scope || '' = $1 AND " + column + " = $2 ORDER BY id", []any{c.Scope, value}}
	})
}

// referring is the WHERE clause, with the part's own arguments, of the rows whose column names one of its resources.
func (p part) referring(column string, k kind) string {
	return fmt.Sprintf("WHERE %s IN (SELECT id FROM %s %s)", column, k.table, p.clauses)
}

// parts returns what must be read to find all that a call asks for.
func (l listing[V]) parts(c *api.Call, in selection) []part {
	if len(l.ids) > mostSingleReads {
		return []part{wholeScope(c)}
	} else if len(l.ids) > 0 {
		return having(c, "id", l.ids)
	}
	for _, f := range in.Filters {
		exact := len(f.Values) > 0 && len(f.Values) <= mostSingleReads && !strings.ContainsAny(strings.Join(f.Values, ""), `*?\`)
		if column, indexed := l.columns[f.Name]; indexed && exact {
			return having(c, column, f.Values)
		}
	}
	return []part{wholeScope(c)}
}

// viewsIn shows each resource of a part with its tags.
func viewsIn[T, V any](c *api.Call, r resources[T], p part, show func(T, tagIndex) V) ([]V, error) {
	rows, err := r.All(c.Tx, p.clauses, p.args...)
	if err != nil {
		return nil, err
	}
	tags, err := indexTags(tagRows.All(c.Tx, p.referring("resource_id", r.kind), p.args...))
	return mapped(rows, func(row T) V { return show(row, tags) }), err
}

// deepViewsIn is viewsIn for a view that takes queries of its own.
func deepViewsIn[T, V any](c *api.Call, r resources[T], p part, show func(*api.Call, T) (V, error)) ([]V, error) {
	rows, err := r.All(c.Tx, p.clauses, p.args...)
	if err != nil {
		return nil, err
	}
	views := make([]V, len(rows))
	for i, row := range rows {
		if views[i], err = show(c, row); err != nil {
			return nil, err
		}
	}
	return views, nil
}
