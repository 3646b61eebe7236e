package ec2

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// view is a resource as a reply shows it.
type view interface {
	// key is its id, by which it is sorted and asked for.
	key() string
	// attributes has the same names for every value, the zero one too, apart from tag:KEY.
	attributes() filter.Attributes
}

// selection is the members of a Describe call that has no pages.
type selection struct {
	request
	Filters []filter.Filter
}

// query is the members of a paged Describe call.
type query struct {
	selection
	MaxResults *int
	NextToken  string
}

// listing is one Describe call.
type listing[V view] struct {
	action           string
	ids              []string           // narrows it, if set
	missing          func(string) error // refuses one of those
	minPage, maxPage int                // 5 and 1000 unless set
	load             func(*api.Call) ([]V, error)
}

// selected authorizes the call and returns all that it asks for.
func (l listing[V]) selected(c *api.Call, in selection) ([]V, error) {
	if err := in.permitListing(c, l.action); err != nil {
		return nil, err
	}
	var zero V
	if err := filter.Check(in.Filters, zero.attributes()); err != nil {
		return nil, invalidValue.Errorf("Invalid filters: %v.", err)
	}
	views, err := l.load(c)
	if err != nil {
		return nil, err
	}
	for _, id := range l.ids {
		if !slices.ContainsFunc(views, func(v V) bool { return v.key() == id }) {
			return nil, l.missing(id)
		}
	}
	return slices.DeleteFunc(views, func(v V) bool {
		return len(l.ids) > 0 && !slices.Contains(l.ids, v.key()) ||
			len(in.Filters) > 0 && !filter.Match(in.Filters, v.attributes())
	}), nil
}

// page is selected for a paged call. It also returns the next page's token.
func (l listing[V]) page(c *api.Call, in query) ([]V, string, error) {
	views, err := l.selected(c, in.selection)
	if err != nil {
		return nil, "", err
	}
	limit := math.MaxInt
	if in.MaxResults != nil {
		limit = *in.MaxResults
		if least, most := cmp.Or(l.minPage, 5), cmp.Or(l.maxPage, 1000); limit < least || limit > most {
			return nil, "", invalidValue.Errorf("Value (%d) for parameter maxResults is invalid. Expecting a value from %d to %d.", limit, least, most)
		}
	}
	name := fmt.Sprintf("%s %q %q", l.action, l.ids, in.Filters)
	return api.Page(c.Scope, api.Listing{Name: name, Token: in.NextToken, Limit: limit, Invalid: code("InvalidPaginationToken")}, views, V.key)
}

// viewsOf loads every resource of a kind in the caller's scope, and shows each with its tags.
func viewsOf[T, V any](c *api.Call, r resources[T], show func(T, tagIndex) V) ([]V, error) {
	rows, err := r.inScope(c)
	if err != nil {
		return nil, err
	}
	tags, err := tagsOfKind(c, r.kind)
	return mapped(rows, func(row T) V { return show(row, tags) }), err
}

// viewsWith is viewsOf for the few resources that have this value in an indexed column.
func viewsWith[T, V any](c *api.Call, r resources[T], column, value string, show func(T, tagIndex) V) ([]V, error) {
	// The concatenation keeps SQLite from choosing the scope's index, which would read them all.
	rows, err := r.All(c.Tx, "WHERE "+column+" = $1 AND scope || '' = $2 ORDER BY id", value, c.Scope)
	if err != nil {
		return nil, err
	}
	tags, err := indexTags(tagRows.All(c.Tx, "WHERE resource_id IN (SELECT id FROM "+r.kind.table+" WHERE "+column+" = $1)", value))
	return mapped(rows, func(row T) V { return show(row, tags) }), err
}

// deepViewsOf is viewsOf for a view that takes queries of its own.
func deepViewsOf[T, V any](c *api.Call, r resources[T], show func(*api.Call, T) (V, error)) ([]V, error) {
	rows, err := r.inScope(c)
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

func boolText(b bool) []string { return []string{strconv.FormatBool(b)} }

func intText(n int) []string { return []string{strconv.Itoa(n)} }

// ifSet is an attribute that a resource may lack. Even * does not match one that is absent.
func ifSet(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}
