package machine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMachineHasARootOfItsOwn(t *testing.T) {
	defer unix.Umask(unix.Umask(0o077))
	r := newRig(t)
	hostFile := filepath.Join(t.TempDir(), "host-file")
	must(t, os.WriteFile(hostFile, nil, 0o644))
	hosts := fleet.File{Path: "/etc/hosts", Mode: 0o644, Content: []byte("own hosts")}
	public := fleet.File{Path: "/var/lib/app/public", Mode: 0o644, Content: []byte("for all")}
	r.boot(serving(hosts, public), machinetest.Layer(t, "/opt/version", "top"), machinetest.Layer(t, "/opt/version", "below"))

	for path, content := range map[string]string{
		"/opt/version":              "top",
		"/etc/hosts":                "own hosts",
		"/etc/hostname":             "node-a\n",
		"/etc/resolv.conf":          "nameserver 169.254.1.1\n",
		"/proc/sys/kernel/hostname": "node-a\n",
		"/proc/sys/kernel/panic":    "10\n",
		"/proc/1/cmdline":           "slipway\x00internal\x00machine-init\x00",
		fleet.CredentialPath:        "secret",
	} {
		want(t, path, r.ask("read", path), content)
	}
	want(t, "length of the machine id", len(r.ask("read", "/etc/machine-id")), 33)
	want(t, "a public file read by nobody", r.ask("nobody", public.Path), "for all")

	_, err := r.try(80, "nobody", fleet.CredentialPath)
	check.ErrorSays(t, err, "exit status 1")
	_, err = r.try(80, "read", hostFile)
	check.ErrorSays(t, err, "no such file")

	mounts := r.ask("read", "/proc/self/mounts")
	for _, mount := range []string{" /proc/sys proc ro,", " /proc/sys/net proc rw,", " /sys sysfs ro,"} {
		want(t, "the machine's mounts have"+mount, strings.Contains(mounts, mount), true)
	}
	want(t, "the host's mounts name the machine", strings.Contains(read(t, "/proc/self/mountinfo"), r.id), false)
	want(t, "the machine sees its cgroup's name", strings.Contains(r.ask("read", "/proc/self/cgroup"), r.id), false)
}

func TestDiskOutlivesAStopAndNewLayers(t *testing.T) {
	r := newRig(t)
	r.boot(serving(fleet.File{Path: "/etc/old", Mode: 0o644}), machinetest.Layer(t, "/opt/version", "1"))
	r.ask("write", "/var/data")
	r.ask("write", "/mnt/data")
	r.ask("write", "/run/data")
	machineID := r.ask("read", "/etc/machine-id")
	must(t, r.Stop(t.Context(), r.id))

	r.boot(serving(), machinetest.Layer(t, "/opt/version", "2"))
	want(t, "version", r.ask("read", "/opt/version"), "2")
	want(t, "data", r.ask("read", "/var/data")+r.ask("read", "/mnt/data"), "11")
	want(t, "machine id", r.ask("read", "/etc/machine-id"), machineID)
	for _, gone := range []string{"/run/data", "/etc/old"} {
		_, err := r.try(80, "read", gone)
		check.ErrorSays(t, err, "no such file")
	}
}

func TestMachineKeepsNoLockThatTheServerInherited(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(t.TempDir(), "lock")
	lock := func() (int, error) {
		fd, err := unix.Open(path, unix.O_CREAT|unix.O_RDWR, 0o600) // without close-on-exec
		must(t, err)
		return fd, unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	}
	fd, err := lock()
	must(t, err)
	r.boot(serving())
	must(t, unix.Close(fd))

	fd, err = lock()
	must(t, err)
	must(t, unix.Close(fd))
}

func TestHostFollowsNoLinkOutOfAMachinesDisk(t *testing.T) {
	r := newRig(t)
	outside := machinetest.Layer(t, "/web.log", "the host's")
	r.boot(serving())
	must(t, r.Stop(t.Context(), r.id))
	for _, dir := range []string{"var/log/slipway", "var/lib/slipway"} {
		must(t, os.RemoveAll(r.path(dir)))
		must(t, os.Symlink(outside, r.path(dir)))
	}

	_, err := r.Log(r.id, "web", 100)
	check.ErrorSays(t, err, "escapes")
	_, err = r.tryBoot(serving())
	check.ErrorSays(t, err, "escapes")
	must(t, r.Destroy(t.Context(), r.id))
	entries, err := os.ReadDir(outside)
	must(t, err)
	want(t, "files outside", len(entries), 1)
}

func TestDataDirectoryOnOverlayfsIsRefused(t *testing.T) {
	r := newRig(t)
	dir := t.TempDir()
	for _, path := range []string{dir + "/lower", dir + "/upper", dir + "/work", r.dataDir} {
		must(t, os.Mkdir(path, 0o700))
	}
	must(t, unix.Mount("overlay", r.dataDir, "overlay", 0, "lowerdir="+dir+"/lower,upperdir="+dir+"/upper,workdir="+dir+"/work"))
	defer func() { must(t, unix.Unmount(r.dataDir, unix.MNT_DETACH)) }()

	_, err := r.tryBoot(serving())
	check.ErrorSays(t, err, "the data directory's file system cannot hold")
	want(t, "cgroups left", len(machinetest.Cgroups(r.id)), 0)
}
