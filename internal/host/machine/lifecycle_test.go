package machine_test

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got error %v, want %v", err, target)
	}
}

func awaitEnd(t *testing.T, instance *machine.Instance) {
	t.Helper()
	select {
	case <-instance.Done:
	case <-time.After(time.Minute):
		t.Fatal("the machine's end went unnoticed")
	}
}

func TestAnotherDriverAttachesAndSeesTheEnd(t *testing.T) {
	r := newRig(t)
	r.boot(serving()).Close()
	instance, err := machine.NewDriver(r.dataDir, "installation-a").Attach(r.id)
	must(t, err)
	defer instance.Close()
	want(t, "labels", instance.Labels, machine.Labels{Network: "vpc-1", Credential: "secret"})
	want(t, "holds its router", r.router.Is(instance.Router), true)

	must(t, r.Kill(t.Context(), r.id))
	awaitEnd(t, instance)
	_, err = r.Attach(r.id)
	wantIs(t, err, machine.ErrNotRunning)
	want(t, "running after the kill", r.program("web").Running, false)
}

func TestPausedMachineResumesOrIsKilled(t *testing.T) {
	r := newRig(t)
	instance := r.boot(serving())
	run := r.ask("run", "")
	must(t, r.Pause(t.Context(), r.id))

	// The kernel accepts the connection; only the program is frozen.
	conn, err := r.router.Dial(t.Context(), "tcp", netip.AddrPortFrom(address, 80))
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(200*time.Millisecond)))
	_, err = machinetest.Ask(conn, "run", "")
	wantIs(t, err, os.ErrDeadlineExceeded)
	must(t, r.Apply(t.Context(), r.id, serving()))
	check.ErrorSays(t, r.Apply(t.Context(), r.id, serving(fleet.File{Path: "/new"})), "paused")

	must(t, r.Resume(r.id))
	want(t, "run", r.ask("run", ""), run)

	must(t, r.Pause(t.Context(), r.id))
	must(t, r.Kill(t.Context(), r.id))
	awaitEnd(t, instance)
}

func TestAFavouredMachineHasMoreOfTheCPU(t *testing.T) {
	weight := func(favoured bool) (weight int) {
		r := newRig(t)
		r.favoured = favoured
		r.boot(serving())
		for _, dir := range machinetest.Cgroups(r.id) {
			for _, file := range []string{"cpu.weight", "cpu.shares"} {
				if text, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
					return check.Must(strconv.Atoi(strings.TrimSpace(string(text))))
				}
			}
		}
		t.Fatal("the machine has no CPU weight")
		return 0
	}
	want(t, "the weight", weight(true), 20*weight(false))
}

func TestDestroyLeavesNothing(t *testing.T) {
	r := newRig(t)
	instance := r.boot(serving())
	cgroups := machinetest.Cgroups(r.id)
	if len(cgroups) == 0 {
		t.Fatal("the machine has no cgroup")
	}
	must(t, os.MkdirAll(filepath.Join(cgroups[0], "kubepods", "pod"), 0o755))
	must(t, r.Pause(t.Context(), r.id))

	for range 2 {
		must(t, r.Destroy(t.Context(), r.id))
	}
	awaitEnd(t, instance)
	for _, path := range []string{r.path(""), filepath.Dir(cgroups[0]), filepath.Dir(cgroups[len(cgroups)-1])} {
		_, err := os.Stat(path)
		wantIs(t, err, os.ErrNotExist)
	}
	want(t, "cgroups left", len(machinetest.Cgroups(r.id)), 0)
}

func TestForeignThingsAreKeptAndReported(t *testing.T) {
	t.Run("in place of the directory", func(t *testing.T) {
		for _, file := range []string{"", "var/notes"} {
			r := newRig(t)
			must(t, os.MkdirAll(filepath.Dir(r.path(file)), 0o700))
			must(t, os.WriteFile(r.path(file), []byte("mine"), 0o600))
			_, err := r.tryBoot(serving())
			wantIs(t, err, machine.ErrForeign)
			wantIs(t, r.Destroy(t.Context(), r.id), machine.ErrForeign)
			want(t, "content", read(t, r.path(file)), "mine")
		}
	})
	t.Run("another installation's machine", func(t *testing.T) {
		r := newRig(t)
		r.boot(serving())
		wantIs(t, machine.NewDriver(r.dataDir, "installation-b").Destroy(t.Context(), r.id), machine.ErrForeign)
		r.ask("run", "")
	})
	t.Run("a file beside the disk", func(t *testing.T) {
		r := newRig(t)
		r.boot(serving())
		must(t, os.WriteFile(r.path("notes"), []byte("mine"), 0o600))
		wantIs(t, r.Destroy(t.Context(), r.id), machine.ErrForeign)
		must(t, os.Remove(r.path("notes")))
		must(t, r.Destroy(t.Context(), r.id))
	})
	t.Run("a mount in the disk", func(t *testing.T) {
		r := newRig(t)
		r.boot(serving())
		mine := machinetest.Layer(t, "/notes", "mine")
		must(t, unix.Mount(mine, r.path("var/tmp"), "", unix.MS_BIND, ""))
		wantIs(t, r.Destroy(t.Context(), r.id), machine.ErrForeign)
		must(t, unix.Unmount(r.path("var/tmp"), unix.MNT_DETACH))
		want(t, "content", read(t, mine+"/notes"), "mine")
	})
}

func TestReusedPIDIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.boot(serving())
	r.ask("run", "")
	must(t, r.Kill(t.Context(), r.id))
	time.Sleep(20 * time.Millisecond) // start times are in hundredths of a second
	ctx, cancel := context.WithCancel(t.Context())
	bystander := exec.CommandContext(ctx, "sleep", "600")
	must(t, bystander.Start())
	defer func() { cancel(); _ = bystander.Wait() }()
	record := regexp.MustCompile(`"pid":\d+`).ReplaceAllString(read(t, r.path("boot.json")), `"pid":`+strconv.Itoa(bystander.Process.Pid))
	must(t, os.WriteFile(r.path("boot.json"), []byte(record), 0o600))

	wantIs(t, r.Kill(t.Context(), r.id), machine.ErrNotRunning)
	must(t, r.Destroy(t.Context(), r.id))
	must(t, bystander.Process.Signal(unix.Signal(0)))
}

func TestCopyOfADataDirectoryDoesNotOwnTheOriginalsProcesses(t *testing.T) {
	r := newRig(t)
	r.boot(serving())
	run := r.ask("run", "")
	copied := t.TempDir()
	dir := filepath.Join(copied, "machines", r.id)
	must(t, os.MkdirAll(dir, 0o700))
	for _, name := range []string{"owner.json", "boot.json"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(read(t, r.path(name))), 0o600))
	}
	must(t, machine.NewDriver(copied, "installation-a").Destroy(t.Context(), r.id))
	want(t, "run", r.ask("run", ""), run)
}
