package apimetrics

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	maxScrape = 64 << 20
	startTime = "process_start_time_seconds"
)

// wanted holds the names of the API server's metrics that are read.
var wanted = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{startTime: true}
	for _, d := range catalog {
		names[d.source] = true
	}
	return names
})

// reading is what one API server has counted since it started.
type reading struct {
	started time.Time
	sums    map[series]float64
}

// series is a metric of the catalog and, for a histogram, a bucket's upper bound.
type series struct {
	name  string
	bound float64
}

// read keeps only the catalog's sums, out of Prometheus's text format.
func read(text io.Reader) (reading, error) {
	r := reading{sums: map[series]float64{}}
	limited := &io.LimitedReader{R: text, N: maxScrape}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, bufio.MaxScanTokenSize), bufio.MaxScanTokenSize)
	for lines.Scan() {
		// Most of the tens of thousands of lines are of other metrics.
		line := lines.Bytes()
		if end := bytes.IndexAny(line, "{ "); end >= 0 && wanted()[string(line[:end])] {
			r.add(string(line))
		}
	}
	if limited.N == 0 {
		return r, errors.New("the metrics are larger than 64 MiB")
	}
	return r, lines.Err()
}

func (r *reading) add(line string) {
	nameEnd, valueStart := strings.IndexAny(line, "{ "), strings.LastIndexByte(line, ' ')
	if valueStart < 0 {
		return
	}
	name, labels := line[:nameEnd], line[nameEnd:valueStart]
	value, err := strconv.ParseFloat(line[valueStart+1:], 64)
	if err != nil || !(value >= 0 && value < 1e18) {
		return
	}
	if name == startTime {
		r.started = time.Unix(int64(value), 0)
	}
	for _, d := range catalog {
		if d.source != name || !d.selects(labels) {
			continue
		}
		if d.kind != percentile {
			r.sums[series{name: d.name}] += value
		} else if bound, ok := upperBound(labels); ok {
			r.sums[series{d.name, bound}] += value
		}
	}
}

func upperBound(labels string) (float64, bool) {
	_, rest, _ := strings.Cut(labels, `,le="`)
	text, _, _ := strings.Cut(rest, `"`)
	bound, err := strconv.ParseFloat(text, 64)
	return bound, err == nil && bound >= 0
}

// change is two readings of one process. Without a baseline, only its gauges are of use.
type change struct {
	before, now reading
	hasBaseline bool
}

type value struct {
	name, unit string
	value      float64
}

// derive returns a minute's metrics. A percentile with no observations is left out.
func derive(changes []change) (values []value) {
	for _, d := range catalog {
		sums := d.combine(changes)
		v, known := sums[0]
		if d.kind == percentile {
			v, known = quantile(0.99, sums)
		}
		if known {
			values = append(values, value{d.name, d.unit(), v})
		}
	}
	return values
}

// combine joins the members' values by bucket. What is no histogram has the one bucket 0.
func (d definition) combine(changes []change) map[float64]float64 {
	sums := map[float64]float64{}
	for _, c := range changes {
		if d.kind == increase && c.hasBaseline {
			sums[0] += 0 // a counter appears only once it has counted something
		}
		for s, now := range c.now.sums {
			switch {
			case s.name != d.name:
			case d.kind == total:
				sums[0] += now
			case d.kind == largest:
				sums[0] = max(sums[0], now)
			case c.hasBaseline:
				sums[s.bound] += max(now-c.before.sums[s], 0)
			}
		}
	}
	return sums
}

// quantile interpolates within cumulative buckets, as Prometheus's histogram_quantile does.
func quantile(q float64, buckets map[float64]float64) (float64, bool) {
	rank := q * buckets[math.Inf(1)]
	if rank == 0 {
		return 0, false
	}
	var lower, below float64
	for _, bound := range slices.Sorted(maps.Keys(buckets)) {
		if math.IsInf(bound, 1) {
			break
		}
		if buckets[bound] >= rank {
			return lower + (bound-lower)*(rank-below)/(buckets[bound]-below), true
		}
		lower, below = bound, buckets[bound]
	}
	return lower, true
}
