package component

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func inRoot(root, program string, args ...string) *exec.Cmd {
	return &exec.Cmd{Path: program, Args: append([]string{program}, args...), Dir: "/", SysProcAttr: &syscall.SysProcAttr{Chroot: root}}
}

func TestBaseRunsItsProgramsWithoutTheHost(t *testing.T) {
	f := newFixture(t)
	base, err := f.Base(t.Context())
	check.OK(t, err)
	for program, c := range map[string]struct{ arg, want string }{
		"/bin/mount":      {"--version", "mount from"},
		"/usr/bin/umount": {"--version", "umount from"},
		"/usr/sbin/nft":   {"--version", "nftables"},
		SlipwayPath:       {"-test.list=^TestBaseRuns", t.Name()},
	} {
		if out, err := inRoot(base, program, c.arg).CombinedOutput(); err != nil || !strings.Contains(string(out), c.want) {
			t.Errorf("%s printed %q and ended with %v", program, out, err)
		}
	}
	walk(t, base, func(path string, info fs.FileInfo) {
		if info.Mode()&fs.ModeSetuid != 0 {
			t.Errorf("%s kept its setuid bit", path)
		}
	})
}

// baseWith makes a base whose slipway is a copy of sleep with this suffix.
func (f *fixture) baseWith(suffix string) string {
	f.t.Helper()
	content, err := os.ReadFile("/bin/sleep")
	check.OK(f.t, err)
	program := filepath.Join(f.t.TempDir(), "sleep")
	check.OK(f.t, os.WriteFile(program, append(content, suffix...), 0o755))
	dir, err := f.baseOf(f.t.Context(), map[string]string{SlipwayPath: program, "/usr/bin/sleep": "/bin/sleep"})
	check.OK(f.t, err)
	return dir
}

func TestBaseIsNamedAfterItsContent(t *testing.T) {
	f := newFixture(t)
	if first, same, other := f.baseWith("a"), f.baseWith("a"), f.baseWith("b"); first != same || first == other {
		t.Errorf("got %s, then %s for a copy and %s for another program", first, same, other)
	}
}

func TestANewBasePrunesOnlyOldUnusedOnes(t *testing.T) {
	f := newFixture(t)
	unused, recent, askedAgain := f.baseWith("unused"), f.baseWith("recent"), f.baseWith("asked again")
	rooted, running := f.baseWith("rooted"), f.baseWith("running")
	derived, err := f.Derive(t.Context(), unused, "layer", func(string) error { return nil })
	check.OK(t, err)
	unseen := &exec.Cmd{Path: filepath.Join(running, SlipwayPath), Args: []string{"sleep", "600"}}
	for _, cmd := range []*exec.Cmd{inRoot(rooted, "/usr/bin/sleep", "600"), unseen} {
		check.OK(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	for _, dir := range []string{unused, askedAgain, rooted, running} {
		check.OK(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-2*baseGrace)))
	}
	f.baseWith("asked again")
	f.baseWith("new")

	for dir, want := range map[string]bool{unused: false, derived: false, recent: true, askedAgain: true, rooted: true, running: true} {
		if isDir(dir) != want {
			t.Errorf("%s exists: %v; want %v", dir, !want, want)
		}
	}
	f.wantNothingInstalled()
	if again := f.baseWith("unused"); again != unused || !isDir(again) {
		t.Errorf("a pruned base came back as %s, not %s", again, unused)
	}
}

func TestMissingHostToolNamesItsPackage(t *testing.T) {
	_, err := HostTool{Name: "no-such-tool", Package: "the tools package"}.Find()
	check.ErrorSays(t, err, "no-such-tool", "install the tools package")
}
