package autoscaling

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// paging is the members that every Describe call has.
type paging struct {
	MaxRecords *int
	NextToken  string
}

// begin authorizes a Describe call and checks its page size. A page token is good only
// with the same narrowing arguments.
func (p paging) begin(c *api.Call, action string, usual, most int, narrowing ...any) (api.Listing, error) {
	l := api.Listing{Name: fmt.Sprintf("%s %q", action, narrowing), Token: p.NextToken, Limit: usual, Invalid: invalidToken}
	if err := c.Authorize("autoscaling:"+action, "*"); err != nil {
		return l, err
	}
	if p.MaxRecords != nil {
		l.Limit = *p.MaxRecords
	}
	if l.Limit < 1 || l.Limit > most {
		return l, api.InvalidParameter.Errorf("MaxRecords is %d; it must be from 1 to %d.", l.Limit, most)
	}
	return l, nil
}

// asksFor reports whether a list of names, which stands for all when it is empty, covers a name.
func asksFor(names []string, name string) bool {
	return len(names) == 0 || slices.Contains(names, name)
}

// filter selects what has an attribute with one of the values. Unlike EC2's, it has no wildcards.
type filter struct {
	Name   string
	Values []string
}

// filterable is a view that filters can select.
type filterable interface {
	// attribute reports false for a name that is no filter of this view, whatever the receiver.
	attribute(name string) (values []string, known bool)
}

// filtered keeps the views that every filter selects.
func filtered[V filterable](views []V, filters []filter) ([]V, error) {
	for _, f := range filters {
		var zero V
		if _, known := zero.attribute(f.Name); !known {
			return nil, api.InvalidParameter.Errorf("Filter type %.100s is not correct.", f.Name)
		}
		views = slices.DeleteFunc(views, func(v V) bool {
			values, _ := v.attribute(f.Name)
			return !slices.ContainsFunc(values, func(value string) bool { return asksFor(f.Values, value) })
		})
	}
	return views, nil
}
