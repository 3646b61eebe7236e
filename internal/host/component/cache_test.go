package component

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestCondaRunsAsTheInvokerAndRootOwnsTheResult(t *testing.T) {
	f := newFixture(t, Conda)
	f.conda(`echo "$(id -u) $(id -G) $FROM_INVOKER $arguments" > bin/kubectl; touch bin/extra`)
	defer syscall.Umask(syscall.Umask(0o077))

	dir, err := f.Ensure(t.Context(), kubectl)
	check.OK(t, err)
	want := "65534 65534 yes create --yes --quiet --no-deps --override-channels --channel conda-forge --prefix " +
		f.path(stagingDir, flatName(componentEntry(kubectl)), "scratch/env") + " kubernetes-client==" + kubectl.Version
	if got := read(t, f.Program(kubectl, "kubectl")); got != want {
		t.Errorf("conda ran as\n%s\nwant\n%s", got, want)
	}
	walk(t, dir, func(path string, info fs.FileInfo) {
		if uid := info.Sys().(*syscall.Stat_t).Uid; uid != 0 || info.Mode().Perm() != 0o755 || info.Name() == "extra" {
			t.Errorf("the component holds %s with owner %d and mode %s", path, uid, info.Mode())
		}
	})
	if !f.Has(kubectl) || !slices.Equal(f.phases(), []Phase{Started, Installed}) {
		t.Errorf("Has = %v after the phases %v", f.Has(kubectl), f.phases())
	}
}

func TestCondaRuncBringsItsLibrary(t *testing.T) {
	f := newFixture(t, Conda)
	f.conda(`touch bin/runc; echo library > lib/libseccomp.so.2.6.0; ln -s libseccomp.so.2.6.0 lib/libseccomp.so.2`)
	dir, err := f.Ensure(t.Context(), pinned.RuncRelease)
	check.OK(t, err)
	if got := read(t, filepath.Join(dir, "usr/lib/libseccomp.so.2")); got != "library" {
		t.Errorf("libseccomp holds %q", got)
	}
}

func TestOnlyRegularFilesAreTakenFromTheInvoker(t *testing.T) {
	for name, script := range map[string]string{
		"link":             `touch real; ln -s ../real bin/kubectl`,
		"linked directory": `mkdir real; touch real/kubectl; rmdir bin; ln -s real bin`,
		"pipe":             `mkfifo bin/kubectl`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Conda)
			f.conda(script)
			_, err := f.Ensure(t.Context(), kubectl)
			check.ErrorSays(t, err, "kubectl is not a regular file")
			f.wantNothingInstalled()
		})
	}
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	f := newFixture(t, Conda)
	f.conda(`sleep 0.05; touch bin/kubectl`)
	var callers sync.WaitGroup
	for range 5 {
		callers.Go(func() {
			if _, err := f.Ensure(t.Context(), kubectl); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if len(f.events) != 2 {
		t.Errorf("got the events %v; want one start and one end", f.events)
	}
}

func TestCancelledInstallLeavesNothing(t *testing.T) {
	f := newFixture(t, Conda, Build)
	f.conda(`touch bin/kubectl; sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for t.Context().Err() == nil {
			if found, _ := filepath.Glob(f.path(stagingDir, "*/scratch/env/bin/kubectl")); len(found) > 0 {
				return
			}
		}
	}()
	if _, err := f.Ensure(ctx, kubectl); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v; want a cancellation", err)
	}
	f.wantNothingInstalled()
}

func TestDeadStagingIsSweptAndLiveStagingIsNot(t *testing.T) {
	f := newFixture(t, Conda)
	f.conda(`touch bin/kubectl`)
	own := f.path(stagingDir, flatName(componentEntry(kubectl)), "out", "stale")
	for _, dir := range []string{f.path(stagingDir, "dead", "out"), f.path(stagingDir, "live", "out"), own} {
		check.OK(t, mkdirAll(dir))
	}
	unlock, err := f.tryLock("live")
	check.OK(t, err)
	defer unlock()

	dir, err := f.Ensure(t.Context(), kubectl)
	check.OK(t, err)
	left, err := os.ReadDir(f.path(stagingDir))
	check.OK(t, err)
	if len(left) != 1 || left[0].Name() != "live" || isDir(filepath.Join(dir, "stale")) {
		t.Errorf("staging holds %v; stale files installed: %v", left, isDir(filepath.Join(dir, "stale")))
	}
}

func TestEverySourceSaysWhyItFailed(t *testing.T) {
	f := newFixture(t, Conda, Release, Build)
	f.conda(`echo nothing provides it >&2; exit 1`)
	f.publish(nil)
	_, err := f.Ensure(t.Context(), kubectl)
	check.ErrorSays(t, err, kubectl.String(), "conda: micromamba create: exit status 1", "nothing provides it",
		"release: https://dl.k8s.io", "404", "build: go is not on PATH")
	f.wantNothingInstalled()
}

func TestOfflineUsesOnlyTheCache(t *testing.T) {
	f := newFixture(t, Conda)
	f.conda(`touch bin/kubectl`)
	offline, err := Open(Options{Dir: f.dir, Offline: true, Invoker: &f.invoker})
	check.OK(t, err)
	_, err = offline.Ensure(t.Context(), kubectl)
	check.ErrorSays(t, err, kubectl.String(), "slipway components install")
	if isDir(f.dir) {
		t.Error("a refused install made the cache's directory")
	}
	_, err = f.Ensure(t.Context(), kubectl)
	check.OK(t, err)
	_, err = offline.Ensure(t.Context(), kubectl)
	check.OK(t, err)
}

func TestBadInputIsRefusedByName(t *testing.T) {
	f := newFixture(t, Conda)
	_, err := f.Ensure(t.Context(), pinned.Component{Name: "vim", Version: "9.0.0"})
	check.ErrorSays(t, err, `"vim" is not a component`)
	_, err = f.Ensure(t.Context(), pinned.Component{Name: pinned.Etcd, Version: "../1"})
	check.ErrorSays(t, err, "no version of the form")
	_, err = Open(Options{Dir: os.DevNull})
	check.ErrorSays(t, err, "not a directory")
	_, err = ParseSources("conda,apt")
	check.ErrorSays(t, err, `"apt" is not a source`)
	_, err = ParseSources("")
	check.ErrorSays(t, err, `"" is not a source`)
}

func TestParseSourcesKeepsTheOrder(t *testing.T) {
	got, err := ParseSources("build, conda,build")
	if err != nil || !slices.Equal(got, []Source{Build, Conda}) {
		t.Errorf("got %v, %v", got, err)
	}
}
