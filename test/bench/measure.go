package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/test/harness"
)

// samples are the times of one measurement's repeats.
type samples []time.Duration

// time adds how long fn takes.
func (s *samples) time(fn func()) {
	start := time.Now()
	fn()
	*s = append(*s, time.Since(start))
}

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100]
}

func (s samples) median() time.Duration { return s.percentile(50) }

func (s samples) String() string {
	return fmt.Sprintf("%s (%s to %s, %d runs)", rounded(s.median()), rounded(slices.Min(s)), rounded(slices.Max(s)), len(s))
}

// rounded keeps three significant digits.
func rounded(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d.Abs()/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// report prints one figure.
func report(what string, figure any) { fmt.Printf("  %-66s %v\n", what, figure) }

// compare prints a measurement, its baseline, and how they relate.
func compare(what string, measured samples, baselineName string, baseline samples) {
	report(what, measured)
	report("  beside "+baselineName, baseline)
	report("  ratio, and difference", fmt.Sprintf("%.2f, %s", float64(measured.median())/float64(baseline.median()), rounded(measured.median()-baseline.median())))
}

// poll calls done until it is true, often enough not to blur a measurement.
func poll(t harness.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(harness.Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", harness.Patience, what)
		}
	}
}

// memoryMB returns a line of /proc/PID/status, such as VmRSS or RssAnon, in megabytes.
func memoryMB(t harness.T, pid int, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	harness.Check(t, err)
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	number, _, _ := strings.Cut(rest, "kB")
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	harness.Check(t, err)
	return kibibytes * 1024 / 1e6
}
