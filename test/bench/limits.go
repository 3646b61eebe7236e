package main

import (
	"errors"
	"fmt"
	"sync"

	"github.com/slipway-k8s/slipway/test/harness"
	"github.com/slipway-k8s/slipway/test/limits"
)

func init() { benchmarks["limits"] = benchLimits }

// benchLimits times the refusal of each input that is too large, too deep or too slow.
func benchLimits(t harness.T) {
	s := harness.Start(t, limits.Forward)
	refuse := func(in limits.Input, times *samples) (err error) {
		times.time(func() {
			answer, failure := in.Send(s)
			err = errors.Join(failure, in.Check(answer))
		})
		return err
	}
	for _, in := range limits.Oversized(t, s) {
		var times samples
		for range *runs {
			harness.Check(t, refuse(in, &times))
		}
		report(in.Name, times)
	}
	report("the server's peak memory", fmt.Sprintf("%.0f MB", memoryMB(t, s.Process().PID(), "VmHWM")))

	slow := limits.Slow(t, s)
	times, failures := make([]samples, len(slow)), make([]error, len(slow))
	var all sync.WaitGroup
	for i, in := range slow {
		all.Go(func() { failures[i] = refuse(in, &times[i]) })
	}
	all.Wait()
	harness.Check(t, errors.Join(failures...))
	for i, in := range slow {
		report(in.Name, rounded(times[i].median()))
	}
}
