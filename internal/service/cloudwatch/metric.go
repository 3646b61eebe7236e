package cloudwatch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxDimensions = 30

// Dimension is part of a metric's identity.
type Dimension struct {
	Name  string `wire:",required" json:"name"`
	Value string `wire:",required" json:"value"`
}

// Metric names a metric within a scope.
type Metric struct {
	Namespace  string      `db:"namespace" wire:",required" json:"namespace"`
	MetricName string      `db:"name" wire:",required" json:"metricName"`
	Dimensions []Dimension `db:"dimensions" wire:",always" json:"dimensions"`
}

func (m Metric) sorted() []Dimension {
	return slices.SortedFunc(slices.Values(m.Dimensions), func(a, b Dimension) int { return strings.Compare(a.Name, b.Name) })
}

// id is the same for any order of the dimensions.
func (m Metric) id(scope api.Scope) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %q", scope, m.Namespace, m.MetricName, m.sorted()))
	return hex.EncodeToString(sum[:16])
}

func (m Metric) check() error {
	if !isName(m.Namespace, 255) || strings.HasPrefix(m.Namespace, ":") || !isName(m.MetricName, 255) {
		return invalid.Errorf("Namespace and MetricName must have 1 to 255 printable ASCII characters, and Namespace must not start with a colon.")
	}
	if len(m.Dimensions) > maxDimensions {
		return invalid.Errorf("The metric %s has more than %d dimensions.", m.MetricName, maxDimensions)
	}
	sorted := m.sorted()
	for i, d := range sorted {
		if !isName(d.Name, 255) || !isName(d.Value, 1024) {
			return invalid.Errorf("The dimension %.255q needs a name of 1 to 255 printable ASCII characters, and a value of 1 to 1024.", d.Name)
		}
		if i > 0 && sorted[i-1].Name == d.Name {
			return invalid.Errorf("The metric %s has the dimension %s twice.", m.MetricName, d.Name)
		}
	}
	return nil
}

func isName(text string, longest int) bool {
	return len(text) <= longest && strings.TrimSpace(text) != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// listed is a metric that has data.
type listed struct {
	ID    string    `db:"id"`
	Scope api.Scope `db:"scope"`
	Metric
	Written time.Time `db:"written"`
}

var listings = store.NewTable[listed]("cloudwatch_metrics", "id")

type dimensionFilter struct {
	Name  string `wire:",required"`
	Value string
}

type listMetricsInput struct {
	Namespace, MetricName, NextToken, RecentlyActive string
	Dimensions                                       []dimensionFilter
}

type listMetricsOutput struct {
	Metrics   []Metric `wire:",always"`
	NextToken string
}

func listMetrics(c *api.Call, in listMetricsInput) (out listMetricsOutput, err error) {
	if err := c.Authorize(serviceName+":ListMetrics", "*"); err != nil {
		return out, err
	}
	if len(in.Dimensions) > 10 {
		return out, invalid.Errorf("Dimensions has more than 10 filters.")
	}
	since := c.Now.Add(-maxAge)
	if in.RecentlyActive != "" {
		since = c.Now.Add(-3 * time.Hour)
	}
	all, err := listings.All(c.Tx, "WHERE scope = $1 AND $2 IN ('', namespace) AND $3 IN ('', name) AND written > $4", c.Scope, in.Namespace, in.MetricName, since)
	if err != nil {
		return out, err
	}
	all = slices.DeleteFunc(all, func(m listed) bool { return !m.hasAll(in.Dimensions) })
	l := api.Listing{Name: fmt.Sprintf("ListMetrics/%q/%q/%q", in.Namespace, in.MetricName, in.Dimensions), Token: in.NextToken, Limit: 500, Invalid: invalid}
	all, out.NextToken, err = api.Page(c.Scope, l, all, func(m listed) string { return m.Namespace + "\n" + m.MetricName + "\n" + m.ID })
	for _, m := range all {
		out.Metrics = append(out.Metrics, m.Metric)
	}
	return out, err
}

func (m Metric) hasAll(filters []dimensionFilter) bool {
	for _, f := range filters {
		if !slices.ContainsFunc(m.Dimensions, func(d Dimension) bool { return d.Name == f.Name && (f.Value == "" || d.Value == f.Value) }) {
			return false
		}
	}
	return true
}
