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

	// loadPart stands in for load where a scope may hold thousands.
	loadPart func(*api.Call, part) ([]V, error)
	columns  map[string]string // by filter name, the indexed column that the filter compares
}

// selected authorizes the call and returns all that it asks for.
func (l listing[V]) selected(c *api.Call, in selection) ([]V, error) {
	return l.selectedIn(c, in, l.parts(c, in))
}

func (l listing[V]) selectedIn(c *api.Call, in selection, parts []part) ([]V, error) {
	if err := in.permitListing(c, l.action); err != nil {
		return nil, err
	}
	var zero V
	if err := filter.Check(in.Filters, zero.attributes()); err != nil {
		return nil, invalidValue.Errorf("Invalid filters: %v.", err)
	}
	views, err := l.read(c, parts)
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

func (l listing[V]) read(c *api.Call, parts []part) (views []V, _ error) {
	if l.loadPart == nil {
		return l.load(c)
	}
	for _, p := range parts {
		more, err := l.loadPart(c, p)
		if err != nil {
			return nil, err
		}
		views = append(views, more...)
	}
	return views, nil
}

// page is selected for a paged call. It also returns the next page's token.
func (l listing[V]) page(c *api.Call, in query) ([]V, string, error) {
	name := fmt.Sprintf("%s %q %q", l.action, l.ids, in.Filters)
	wanted := api.Listing{Name: name, Token: in.NextToken, Limit: math.MaxInt, Invalid: code("InvalidPaginationToken")}
	parts := l.parts(c, in.selection)
	var badLimit error
	if in.MaxResults != nil {
		wanted.Limit = *in.MaxResults
		if least, most := cmp.Or(l.minPage, 5), cmp.Or(l.maxPage, 1000); wanted.Limit < least || wanted.Limit > most {
			badLimit = invalidValue.Errorf("Value (%d) for parameter maxResults is invalid. Expecting a value from %d to %d.", wanted.Limit, least, most)
		} else if after, err := wanted.After(c.Scope); err == nil && len(l.ids)+len(in.Filters) == 0 {
			parts = []part{following(c, after, wanted.Limit+1)}
		}
	}
	views, err := l.selectedIn(c, in.selection, parts)
	if err := cmp.Or(err, badLimit); err != nil {
		return nil, "", err
	}
	return api.Page(c.Scope, wanted, views, V.key)
}

// viewsOf loads every resource of a kind in the caller's scope, and shows each with its tags.
func viewsOf[T, V any](c *api.Call, r resources[T], show func(T, tagIndex) V) ([]V, error) {
	return viewsIn(c, r, wholeScope(c), show)
}

// deepViewsOf is viewsOf for a view that takes queries of its own.
func deepViewsOf[T, V any](c *api.Call, r resources[T], show func(*api.Call, T) (V, error)) ([]V, error) {
	return deepViewsIn(c, r, wholeScope(c), show)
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
