// Package e2e tests the built binary with real Kubernetes and real clients.
package e2e

import (
	"runtime"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

// Some tests move their own thread to another namespace. /proc/self speaks for the first
// thread, so no test may run on that one.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) { testenv.Main(m) }
