// Package machinetest lets a test binary stand in for slipway, and for a workload, inside real machines.
package machinetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var cache *component.Cache

// Main is a package's whole TestMain.
func Main(m *testing.M) {
	switch {
	case slices.Equal(os.Args[1:], []string{"internal", "machine-init"}):
		exit(guest.Main())
	case len(os.Args) > 2 && os.Args[2] == guest.AwaitURLCommand:
		exit(machine.AwaitURL(context.Background(), os.Args[3:]))
	case len(os.Args) > 2 && os.Args[1] == workloadCommand:
		exit(runWorkload(os.Args[2], os.Args[3:]))
	}
	testenv.Enter()
	dir, err := os.MkdirTemp("", "slipway-test-cache-")
	if err == nil {
		testenv.AtExit(func() { _ = os.RemoveAll(dir) })
		cache, err = component.Open(component.Options{Dir: dir, Offline: true})
	}
	if err != nil {
		exit(err)
	}
	testenv.Exit(m.Run())
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Base returns a base layer whose slipway is the test binary.
func Base(ctx context.Context) (string, error) { return cache.Base(ctx) }

// Layer returns a layer that holds one file.
func Layer(t testing.TB, path, content string) string {
	t.Helper()
	dir := t.TempDir()
	check.OK(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o755))
	check.OK(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644))
	return dir
}

// Eventually waits for something that is bound to happen, and ends the test if it does not.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Cgroups returns the directories of a machine's cgroup, found without the driver's help.
func Cgroups(id string) []string {
	var found []string
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, e os.DirEntry, err error) error {
		if err == nil && e.Name() == id && strings.HasPrefix(filepath.Base(filepath.Dir(path)), "slipway-") {
			found = append(found, path)
		}
		return nil
	})
	return found
}
