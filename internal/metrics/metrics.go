// Package metrics counts what the server does, and writes the counts in Prometheus's text format.
// A package declares its metrics as variables:
//
//	var sent = metrics.NewCounter("slipway_things_sent_total", "Things sent.", "outcome")
//
// Prometheus's own client is not used because it registers protobuf types and collectors when a
// program starts, which every machine's PID 1 and every pod's pause process would pay for.
package metrics

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// MaxSeries is how many combinations of label values a metric keeps. Later ones are counted
// together under the value "other", so that no client's input can use up the memory.
const MaxSeries = 2000

const separator = "\x00"

// buckets are every histogram's upper bounds, in seconds.
var buckets = [...]float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2, 5, 30, 120}

type series struct {
	value  float64 // a histogram's sum
	count  uint64
	within [len(buckets)]uint64
}

type family struct {
	name, help, kind string
	labels           []string

	mu     sync.Mutex
	series map[string]*series // by label values
}

var registry struct {
	sync.Mutex
	families []*family
}

func register(name, help, kind string, labels []string) *family {
	registry.Lock()
	defer registry.Unlock()
	if slices.ContainsFunc(registry.families, func(f *family) bool { return f.name == name }) {
		panic("the metric " + name + " is declared twice")
	}
	f := &family{name: name, help: help, kind: kind, labels: labels}
	registry.families = append(registry.families, f)
	return f
}

func (f *family) key(values []string) string {
	if len(values) != len(f.labels) {
		panic(fmt.Sprintf("%s has the labels %v, and got the values %q", f.name, f.labels, values))
	}
	clean := make([]string, len(values))
	for i, value := range values {
		clean[i] = strings.ToValidUTF8(strings.ReplaceAll(value, separator, ""), "\uFFFD")
	}
	return strings.Join(clean, separator)
}

func (f *family) update(values []string, change func(*series)) {
	key := f.key(values)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.series == nil {
		f.series = map[string]*series{}
	}
	if f.series[key] == nil && len(f.series) >= MaxSeries {
		key = f.key(slices.Repeat([]string{"other"}, len(values)))
	}
	if f.series[key] == nil {
		f.series[key] = &series{}
	}
	change(f.series[key])
}

// Counter is a total that only grows.
type Counter struct{ family *family }

// NewCounter declares a counter, whose name should end in _total.
func NewCounter(name, help string, labels ...string) Counter {
	return Counter{register(name, help, "counter", labels)}
}

// Add adds n, given one value for each label.
func (c Counter) Add(n int, values ...string) {
	c.family.update(values, func(s *series) { s.value += float64(n) })
}

// Inc adds 1.
func (c Counter) Inc(values ...string) { c.Add(1, values...) }

// Gauge is a value that goes up and down.
type Gauge struct{ family *family }

// NewGauge declares a gauge.
func NewGauge(name, help string, labels ...string) Gauge {
	return Gauge{register(name, help, "gauge", labels)}
}

// Set replaces the value, given one value for each label.
func (g Gauge) Set(to float64, values ...string) {
	g.family.update(values, func(s *series) { s.value = to })
}

// Add changes the value.
func (g Gauge) Add(by float64, values ...string) {
	g.family.update(values, func(s *series) { s.value += by })
}

// Delete forgets the series of something that is gone.
func (g Gauge) Delete(values ...string) {
	key := g.family.key(values)
	g.family.mu.Lock()
	defer g.family.mu.Unlock()
	delete(g.family.series, key)
}

// Histogram is a distribution of durations.
type Histogram struct{ family *family }

// NewHistogram declares a histogram, whose name should end in _seconds.
func NewHistogram(name, help string, labels ...string) Histogram {
	return Histogram{register(name, help, "histogram", labels)}
}

// Observe records one duration, given one value for each label.
func (h Histogram) Observe(d time.Duration, values ...string) {
	seconds := max(d, 0).Seconds()
	bucket, _ := slices.BinarySearch(buckets[:], seconds)
	h.family.update(values, func(s *series) {
		s.value += seconds
		s.count++
		if bucket < len(buckets) {
			s.within[bucket]++
		}
	})
}

// DeliveryLag is shared by everything that carries records from one place to another.
var DeliveryLag = NewHistogram("slipway_delivery_lag_seconds", "Time from a record's arrival to its delivery.", "pipeline")
