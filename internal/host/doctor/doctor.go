// Package doctor finds what a host lacks for running machines, and says how to fix it.
package doctor

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/host/machine/capacity"
)

// Options says where Slipway will keep its files. Neither directory has to exist yet.
type Options struct {
	DataDir  string
	CacheDir string
}

// Finding is the outcome of one check. Problem and Fix are set unless it is OK.
type Finding struct {
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// Check looks at everything. As root it tries each kernel feature in namespaces of its own.
// Otherwise it goes by what the kernel publishes, and leaves out what it cannot tell.
func Check(opts Options) []Finding {
	return slices.Concat(
		[]Finding{checkPrivilege()},
		essentials(opts),
		kernelFeatures(opts),
		[]Finding{checkEgress(), checkWatches()},
		checkCapacity(capacity.Measure),
		[]Finding{checkDisk("disk for data", opts.DataDir), checkDisk("disk for the cache", opts.CacheDir)},
	)
}

// Require returns the first reason why a server could run no machine at all. It takes milliseconds.
func Require(opts Options) error {
	for _, f := range append([]Finding{checkRoot()}, essentials(opts)...) {
		if !f.OK {
			return fmt.Errorf("%s; %s", f.Problem, f.Fix)
		}
	}
	return nil
}

func essentials(opts Options) []Finding {
	return append([]Finding{checkKernel(), checkCgroups(), checkNamespaces(), checkFileSystem(opts.DataDir)}, checkTools()...)
}

// judge makes a finding from a check's error.
func judge(name string, err error, fix string) Finding {
	if err != nil {
		return Finding{Name: name, Problem: err.Error(), Fix: fix}
	}
	return Finding{Name: name, OK: true}
}
