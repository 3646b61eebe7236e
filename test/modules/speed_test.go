//go:build modules

package modules

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/test/harness"
)

// What the stack takes against a server that answers at once, all of it the client's own sleeps.
const (
	applySleeps   = 64 * time.Second
	destroySleeps = 79 * time.Second
)

// TestSpeed prints its figures and holds them to no limit, as they depend on the host.
func TestSpeed(t *testing.T) {
	_, tf := start(t, stackDir)
	harness.Check(t, os.Remove(filepath.Join(tf.Dir, "workloads.tf")))
	measure := func(what string, sleeps time.Duration, run func()) {
		began := time.Now()
		run()
		took := time.Since(began)
		t.Logf("%s took %.0f s: %.2f times the client's own sleeps of %.0f s", what, took.Seconds(), float64(took)/float64(sleeps), sleeps.Seconds())
	}
	measure("apply", applySleeps, func() { tf.Apply() })
	measure("destroy", destroySleeps, func() { tf.Destroy() })
}
