package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The test binary holds the same packages as slipway, and initializes them in the same order.
func TestPID1RunsBeforeTheHeavyPackagesAreInitialized(t *testing.T) {
	trace := func(args ...string) string {
		cmd := exec.Command(os.Args[0], args...)
		cmd.Env = []string{"GODEBUG=inittrace=1"}
		output, _ := cmd.CombinedOutput() // PID 1 refuses to run here
		return string(output)
	}
	whole, early := trace("-test.run=^$"), trace("internal", "machine-init")
	if !strings.Contains(early, "slipway: machine-init runs only as the first process") {
		t.Fatalf("PID 1 did not run:\n%s", early)
	}
	for _, heavy := range []string{"init math/big ", "/schemas ", "/jsonschema/", "init k8s.io/api/"} {
		if !strings.Contains(whole, heavy) {
			t.Errorf("slipway no longer initializes %q; drop it from this list", heavy)
		}
		if strings.Contains(early, heavy) {
			t.Errorf("PID 1 waits for %q; see what internal/cli/early may import", heavy)
		}
	}
}
