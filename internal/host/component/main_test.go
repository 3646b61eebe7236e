package component

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const nobody = 65534

var kubectl = pinned.Default().Client()

// fixture is a cache whose invoker finds only the tools that the test writes.
type fixture struct {
	*Cache
	t     *testing.T
	tools string

	mu     sync.Mutex
	events []Event
}

func newFixture(t *testing.T, sources ...Source) *fixture {
	t.Helper()
	root := t.TempDir()
	check.OK(t, os.Chmod(filepath.Dir(root), 0o755))
	f := &fixture{t: t, tools: filepath.Join(root, "tools")}
	check.OK(t, mkdirAll(f.tools))
	var err error
	f.Cache, err = Open(Options{
		Dir: filepath.Join(root, "cache"), Sources: sources,
		Invoker: &Invoker{UID: nobody, GID: nobody, Env: []string{"PATH=" + f.tools, "FROM_INVOKER=yes"}},
		Progress: func(e Event) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.events = append(f.events, e)
		},
	})
	check.OK(t, err)
	return f
}

// conda installs a client that runs script in the new environment's directory.
func (f *fixture) conda(script string) {
	f.t.Helper()
	check.OK(f.t, os.WriteFile(filepath.Join(f.tools, "micromamba"), []byte(`#!/bin/sh -e
PATH=/usr/bin:/bin arguments="$*"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" "$2/lib"
cd "$2"
`+script), 0o755))
}

func (f *fixture) phases() []Phase {
	f.mu.Lock()
	defer f.mu.Unlock()
	var phases []Phase
	for _, e := range f.events {
		phases = append(phases, e.Phase)
	}
	return slices.Compact(phases)
}

func (f *fixture) wantNothingInstalled() {
	f.t.Helper()
	for _, dir := range []string{componentsDir, stagingDir} {
		if entries, _ := os.ReadDir(f.path(dir)); len(entries) > 0 {
			f.t.Errorf("%s holds %v", dir, entries)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check.OK(t, err)
	return strings.TrimSpace(string(content))
}

func walk(t *testing.T, root string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	check.OK(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}
