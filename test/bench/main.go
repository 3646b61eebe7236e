// Command bench measures the built binary beside its baselines, in one run, and prints the ratios.
// Its arguments choose benchmarks by name. It judges nothing: docs/performance.md has the targets.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

// benchmarks is filled by each file's init. A benchmark's servers are purged when it returns.
var benchmarks = map[string]func(harness.T){}

var runs = flag.Int("runs", 5, "how many times to repeat a measurement that takes seconds")

func main() {
	serveAsMachineInit()
	flag.Parse()
	testenv.Enter()
	all := slices.Sorted(maps.Keys(benchmarks))
	names := flag.Args()
	if len(names) == 0 {
		names = all
	}
	fmt.Printf("%d cores, %s. Times are medians, with the least and the most.\n", runtime.NumCPU(), runtime.GOARCH)
	code := 0
	for _, name := range names {
		if err := run(name, all); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			code = 1
		}
	}
	testenv.Exit(code)
}

func run(name string, all []string) error {
	benchmark, ok := benchmarks[name]
	if !ok {
		return fmt.Errorf("no such benchmark; there are %s", strings.Join(all, ", "))
	}
	fmt.Printf("\n%s\n", name)
	return scoped(benchmark)
}

// scoped runs fn and then its clean-ups.
func scoped(fn func(harness.T)) error {
	scope := &harness.Scope{}
	_ = scope.Do(func() { fn(scope) }) // Close returns it too
	return scope.Close()
}
