//go:build cgroup2

// Package cgroup2 runs the main job on cgroup v2 under systemd, in QEMU, whatever this host has.
package cgroup2

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestUpAMemoryLimitedPodRestartAndPurge(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Fatal("the guest is amd64, and it runs this host's programs")
	}
	vm := filepath.Join(harness.Repository(t), ".tools", "vm")
	// Emulation is many times slower than KVM, but works on any host, nested ones included.
	qemu := exec.CommandContext(t.Context(), "qemu-system-x86_64",
		"-accel", "tcg,thread=multi,tb-size=2048", "-cpu", "Nehalem", "-smp", strconv.Itoa(min(runtime.NumCPU(), 4)), "-m", "6G",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-snapshot",
		"-kernel", filepath.Join(vm, "vmlinuz"), "-initrd", filepath.Join(vm, "initrd.img"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off",
		"-drive", "if=virtio,format=raw,cache=unsafe,file="+filepath.Join(vm, "root.img"),
		"-drive", "if=virtio,format=raw,cache=unsafe,file="+cacheDisk(t),
	)
	var console bytes.Buffer
	qemu.Stdout = io.MultiWriter(&console, t.Output())
	qemu.Stderr = qemu.Stdout
	harness.Check(t, qemu.Run())

	var results []string
	for line := range strings.Lines(console.String()) {
		if _, result, ok := strings.Cut(line, "result: "); ok {
			results = append(results, strings.TrimSpace(result))
		}
	}
	const killed = "137"
	limit := "limit " + strconv.Itoa(64<<20)
	want := []string{
		"cgroups cgroup2fs under systemd", limit, "greedy " + killed, "fits Running",
		"after a restart, " + limit, "the same machines", "nothing left",
	}
	if diff := cmp.Diff(want, results); diff != "" {
		t.Error(diff)
	}
}

// cacheDisk makes a file system of the components that `up` needs, with the test's own files under test/.
func cacheDisk(t *testing.T) string {
	scratch := t.TempDir()
	tree := filepath.Join(scratch, "tree")
	put := func(from, to string) {
		to = filepath.Join(tree, to)
		harness.Check(t, os.MkdirAll(filepath.Dir(to), 0o755))
		run(t, "cp", "-a", from, to)
	}
	cache, err := component.Open(component.Options{Offline: true})
	harness.Check(t, err)
	k, _ := pinned.Minor(pinned.DefaultMinor)
	for _, c := range component.For(k) {
		dir, err := cache.Ensure(t.Context(), c)
		harness.Check(t, err)
		put(dir, strings.TrimPrefix(dir, component.DefaultDir))
	}
	put(harness.Program(t, "slipway"), "test/slipway")
	put(harness.New(t).AppArchive(harness.AppImage), "test/app.tar")
	put(filepath.Join(harness.Repository(t), "packaging", "slipway.service"), "test/slipway.service")
	put("testdata/guest.sh", "test/guest.sh")

	disk := filepath.Join(scratch, "cache.img")
	run(t, "mke2fs", "-q", "-t", "ext4", "-d", tree, disk, "4G")
	return disk
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}
