package cloudwatch

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// maxAge is how old a sample may be when it is put, and how long a silent metric is listed.
	maxAge = 14 * 24 * time.Hour
	// These say how long points are kept. AWS goes on to keep coarser ones for 15 months.
	minutesKept = 15 * 24 * time.Hour
	secondsKept = 3 * time.Hour
)

// point is a metric's samples of one unit in one minute or second. A high-resolution sample is in both.
type point struct {
	MetricID   string        `db:"metric_id"`
	Resolution time.Duration `db:"resolution"`
	At         time.Time     `db:"at"`
	Unit       string        `db:"unit"`
	Summary    summary       `db:"summary"`
}

var points = store.NewTable[point]("cloudwatch_points", "metric_id", "resolution", "at", "unit")

// Sample is one value of one of AWS's own metrics.
type Sample struct {
	Metric
	At    time.Time
	Unit  string
	Value float64
}

// Recorder stores the metrics that AWS's services publish, to which no quota applies.
type Recorder struct{}

// Record stores samples in a scope.
func (Recorder) Record(tx *store.Tx, scope api.Scope, samples ...Sample) error {
	for _, s := range samples {
		if err := record(tx, scope, s.Metric, s.At, point{Resolution: time.Minute, At: s.At, Unit: s.Unit, Summary: repeated(s.Value, 1)}); err != nil {
			return err
		}
	}
	return nil
}

// Count stores n samples of 1, at the call's time and in its scope.
func (Recorder) Count(c *api.Call, namespace, name string, dimensions map[string]string, n int) error {
	m := Metric{Namespace: namespace, MetricName: name}
	for _, key := range slices.Sorted(maps.Keys(dimensions)) {
		m.Dimensions = append(m.Dimensions, Dimension{key, dimensions[key]})
	}
	return record(c.Tx, c.Scope, m, c.Now, point{Resolution: time.Minute, At: c.Now, Unit: "Count", Summary: repeated(1, float64(n))})
}

func record(tx *store.Tx, scope api.Scope, m Metric, now time.Time, p point) error {
	p.MetricID, p.Unit = m.id(scope), cmp.Or(p.Unit, "None")
	if err := listings.Put(tx, listed{p.MetricID, scope, m, now}); err != nil {
		return err
	}
	if err := p.add(tx); err != nil {
		return err
	}
	if p.Resolution != time.Minute {
		p.Resolution = time.Minute
		if err := p.add(tx); err != nil {
			return err
		}
	}
	watchers, err := alarms.Count(tx, "WHERE metric_id = $1", p.MetricID)
	if watchers > 0 {
		tx.Notify(alarmInput, scope.String())
	}
	return err
}

func (p point) add(tx *store.Tx) error {
	p.At = p.At.Truncate(p.Resolution)
	old, err := points.Get(tx, p.MetricID, p.Resolution, p.At, p.Unit)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	p.Summary = p.Summary.plus(old.Summary)
	return points.Put(tx, p)
}

// window is consecutive periods of a metric, from start up to but not including end.
type window struct {
	metricID   string
	unit       string // empty for any
	start, end time.Time
	period     time.Duration
}

// read returns a point for each period and unit that has samples, oldest first.
func (w window) read(tx *store.Tx) ([]point, error) {
	const clauses = "WHERE metric_id = $1 AND resolution = $2 AND at >= $3 AND at < $4 AND $5 IN ('', unit) ORDER BY at, unit"
	var stored []point
	var err error
	if w.period < time.Minute {
		stored, err = points.All(tx, clauses, w.metricID, time.Second, w.start, w.end, w.unit)
	}
	if err == nil && len(stored) == 0 {
		stored, err = points.All(tx, clauses, w.metricID, time.Minute, w.start, w.end, w.unit)
	}
	for i, p := range stored {
		stored[i].At = w.start.Add(p.At.Sub(w.start).Truncate(w.period))
	}
	slices.SortStableFunc(stored, func(a, b point) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Unit, b.Unit)) })
	return merge(stored, func(a, b point) bool { return a.At.Equal(b.At) && a.Unit == b.Unit }), err
}

// readAllUnits is read with one point for each period.
func (w window) readAllUnits(tx *store.Tx) ([]point, error) {
	byUnit, err := w.read(tx)
	return merge(byUnit, func(a, b point) bool { return a.At.Equal(b.At) }), err
}

// merge sums each run of points that belong together.
func merge(sorted []point, together func(a, b point) bool) (merged []point) {
	for _, p := range sorted {
		if last := len(merged) - 1; last >= 0 && together(merged[last], p) {
			merged[last].Summary = merged[last].Summary.plus(p.Summary)
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}
