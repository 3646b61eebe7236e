package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// binVariable names a directory that already holds slipway and testapp.
const binVariable = "SLIPWAYTEST_BIN"

// scratchParent is on a disk, as machines need, where /tmp often is in memory.
const scratchParent = "/var/tmp"

// Repository returns the root of the checkout.
func Repository(t T) string {
	t.Helper()
	root, err := findRepository()
	Check(t, err)
	return root
}

func findRepository() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("the harness must run inside the checkout"), err)
}

// Program returns the path of slipway, testapp, kubectl, or a client that `make test` installed.
// It never falls back on the host's own clients, whose versions are anybody's guess.
func Program(t T, name string) string {
	t.Helper()
	var path string
	switch name {
	case "slipway", "testapp":
		dir, err := builtPrograms()
		Check(t, err)
		path = filepath.Join(dir, name)
	case "kubectl":
		path = ComponentProgram(t, pinned.Default().Client(), name)
	default:
		path = filepath.Join(toolsDir(t), name)
	}
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is not installed; `make test-tools` installs it: %v", name, err)
	}
	return path
}

// ComponentProgram returns the path that a program has in the component cache.
func ComponentProgram(t T, c pinned.Component, name string) string {
	t.Helper()
	cache, err := component.Open(component.Options{})
	Check(t, err)
	return cache.Program(c, name)
}

func toolsDir(t T) string { return filepath.Join(Repository(t), ".tools", "bin") }

var builtPrograms = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv(binVariable); dir != "" {
		return filepath.Abs(dir)
	}
	root, err := findRepository()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(scratchParent, "slipway-bin-")
	if err != nil {
		return "", err
	}
	testenv.AtExit(func() { _ = os.RemoveAll(dir) })
	build := exec.Command("go", "build", "-o", dir+"/", "./cmd/slipway", "./test/testapp")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building slipway: %w\n%s", err, output)
	}
	return dir, nil
})
