package metrics_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/metrics"
)

func TestTextIsPrometheusFormat(t *testing.T) {
	metrics.NewCounter("a_total", "A.", "name").Add(3, "x\"\\\ny")
	gauge := metrics.NewGauge("b", "B.", "name")
	gauge.Set(1.5, "kept")
	gauge.Set(2, "gone")
	gauge.Delete("gone")
	histogram := metrics.NewHistogram("c_seconds", "C.")
	histogram.Observe(time.Second)
	histogram.Observe(time.Hour)

	text := string(metrics.Text())
	for _, want := range []string{
		"# HELP a_total A.\n# TYPE a_total counter\n" + `a_total{name="x\"\\\ny"} 3` + "\n",
		"# TYPE b gauge\nb{name=\"kept\"} 1.5\n# HELP",
		"c_seconds_bucket{le=\"0.25\"} 0\nc_seconds_bucket{le=\"1\"} 1\n",
		"c_seconds_bucket{le=\"120\"} 1\nc_seconds_bucket{le=\"+Inf\"} 2\nc_seconds_sum 3601\nc_seconds_count 2\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in\n%s", want, text)
		}
	}
}

func TestSeriesPastTheBoundAreCountedTogether(t *testing.T) {
	counter := metrics.NewCounter("d_total", "D.", "name")
	for i := range metrics.MaxSeries + 7 {
		counter.Inc(strconv.Itoa(i))
	}
	text := string(metrics.Text())
	if n := strings.Count(text, "\nd_total{"); n != metrics.MaxSeries+1 || !strings.Contains(text, `d_total{name="other"} 7`) {
		t.Errorf("got %d series, want %d and 7 counted as other", n, metrics.MaxSeries+1)
	}
}
