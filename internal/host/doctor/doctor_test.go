package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/capacity"
	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestHostThatRunsTheTestsCanRunMachines(t *testing.T) {
	dir := t.TempDir()
	opts := Options{DataDir: filepath.Join(dir, "not", "yet"), CacheDir: dir}
	if err := Require(opts); err != nil {
		t.Error(err)
	}
	findings := Check(opts)
	for _, name := range []string{"root", "cgroups", "namespaces", "overlayfs", "veth", "nftables", "nft"} {
		if !slices.Contains(findings, Finding{Name: name, OK: true}) {
			t.Errorf("%s is not OK in %+v", name, findings)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the checks left %v", left)
	}
}

// requireAfter returns what Require says once change has altered a private copy of the mounts.
func requireAfter(t *testing.T, opts Options, change func() error) (refusal string) {
	t.Helper()
	err := withPrivateMounts(func() error {
		err := change()
		refusal = fmt.Sprint(Require(opts))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return refusal
}

func TestReadOnlyCgroupsGetOneSentence(t *testing.T) {
	layout, err := cgroup.Detect()
	if err != nil {
		t.Fatal(err)
	}
	got := requireAfter(t, Options{DataDir: t.TempDir()}, func() error {
		return unix.Mount("", layout[0].Mount, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
	})
	if want := cgroup.ErrReadOnly.Error() + "; " + privilegedContainer; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDataDirectoryOnOverlayfsIsNamed(t *testing.T) {
	dir, lower := t.TempDir(), t.TempDir()+":"+t.TempDir()
	got := requireAfter(t, Options{DataDir: dir + "/data"}, func() error {
		return unix.Mount("overlay", dir, "overlay", 0, "lowerdir="+lower)
	})
	if !strings.Contains(got, dir+"/data is on overlayfs") {
		t.Errorf("got %q", got)
	}
}

func TestSmallDiskIsNamed(t *testing.T) {
	dir := t.TempDir()
	var got Finding
	err := withPrivateMounts(func() error {
		err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=8m")
		got = checkDisk("disk", dir)
		return err
	})
	if err != nil || got.OK || !strings.Contains(got.Problem, "has 8 MiB free") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestKernelAndCapabilities(t *testing.T) {
	for release, ok := range map[string]bool{"5.4.0-200": false, "4.19.0": false, "5.13.0": true, "6.1.0-18-amd64": true} {
		if err := checkRelease(release); (err == nil) != ok {
			t.Errorf("%s: got %v", release, err)
		}
	}
	const dockerDefault = 0xa80425fb
	if got, want := fmt.Sprint(checkCapabilities(dockerDefault)), "machines need CAP_SYS_ADMIN and CAP_NET_ADMIN, which root lacks here"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachLimitThatRefusesAMachineHasItsFix(t *testing.T) {
	for fix, free := range map[string]capacity.Free{
		"more memory":                          {Memory: 100 << 20, PIDs: 1 << 20, Inotify: 1024},
		"sysctl kernel.pid_max":                {Memory: 1 << 40, PIDs: 7, Inotify: 1024},
		"sysctl fs.inotify.max_user_instances": {Memory: 1 << 40, PIDs: 1 << 20, Inotify: 3},
	} {
		findings := checkCapacity(func(int) (capacity.Free, error) { return free, nil })
		failed := slices.DeleteFunc(findings, func(f Finding) bool { return f.OK })
		if len(failed) != 1 || !strings.Contains(failed[0].Fix, fix) {
			t.Errorf("%+v: got %+v, want one finding with the fix %q", free, failed, fix)
		}
	}
}
