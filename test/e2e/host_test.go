package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/test/harness"
)

// ordinaryUID is a user that no host is likely to have.
const ordinaryUID = 54321

// processesOf returns the /proc directories of the processes whose file there mentions text.
// It leaves out those that have ended and only wait for the host's init to reap them.
func processesOf(file, text string) []string {
	var found []string
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if content, _ := os.ReadFile(filepath.Join(dir, file)); !strings.Contains(string(content), text) {
			continue
		}
		if status, err := os.ReadFile(filepath.Join(dir, "status")); err == nil && !strings.Contains(string(status), "State:\tZ") {
			found = append(found, dir)
		}
	}
	return found
}

// tracesOf lists the processes, cgroups, mounts and directories of some machines, by kind.
// Other installations come and go on the same host, so a comparison of everything would not do.
func tracesOf(t *testing.T, dataDir string, machines []string) map[string][]string {
	t.Helper()
	traces := map[string][]string{}
	add := func(kind string, paths ...string) {
		if len(paths) > 0 {
			traces[kind] = append(traces[kind], paths...)
		}
	}
	for _, id := range machines {
		add("process", processesOf("cgroup", id)...)
		add("mount", processesOf("mountinfo", filepath.Join(dataDir, "machines", id))...)
		disks, _ := filepath.Glob(filepath.Join(dataDir, "machines", id))
		add("disk", disks...)
	}
	harness.Check(t, filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.ContainsFunc(machines, func(id string) bool { return strings.Contains(entry.Name(), id) }) {
			add("cgroup", path)
			return fs.SkipDir
		}
		return nil // a cgroup of somebody else's may vanish under the walk
	}))
	return traces
}

// hostNetwork describes the interfaces and routes of what, for the servers here, is the host.
func hostNetwork(t *testing.T) []string {
	t.Helper()
	links, err := netlink.LinkList()
	harness.Check(t, err)
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	harness.Check(t, err)
	var lines []string
	for _, link := range links {
		lines = append(lines, "interface "+link.Attrs().Name)
	}
	for _, route := range routes {
		lines = append(lines, fmt.Sprint("route ", route))
	}
	return lines
}

// runInNetworkOf runs a command in the network namespace of a process, given by its /proc directory.
func runInNetworkOf(t *testing.T, process string, cmd *harness.Cmd) harness.Result {
	t.Helper()
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	harness.Check(t, err)
	away, err := os.Open(filepath.Join(process, "ns/net"))
	harness.Check(t, err)
	harness.Check(t, unix.Setns(int(away.Fd()), unix.CLONE_NEWNET))
	result := cmd.Try()
	harness.Check(t, errors.Join(unix.Setns(int(home.Fd()), unix.CLONE_NEWNET), home.Close(), away.Close()))
	runtime.UnlockOSThread()
	return result
}

// privateMounts gives the test's goroutine, and the commands that it starts from now on, mounts
// that the host never sees. The thread ends with the test.
func privateMounts(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	harness.Check(t, unix.Unshare(unix.CLONE_FS|unix.CLONE_NEWNS))
	harness.Check(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

func mount(t *testing.T, source, target, fsType string, flags uintptr, options string) {
	t.Helper()
	if err := unix.Mount(source, target, fsType, flags, options); err != nil {
		t.Fatalf("mounting %s on %s: %v", source, target, err)
	}
}

func asOrdinaryUser(cmd *harness.Cmd) *harness.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUID, Gid: ordinaryUID}}
	return cmd
}

func copyProgram(t *testing.T, from, to string) {
	t.Helper()
	program, err := os.ReadFile(from)
	harness.Check(t, err)
	harness.Check(t, os.MkdirAll(filepath.Dir(to), 0o755))
	// A child that another test forks meanwhile would keep the file open for writing, and so unrunnable.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	harness.Check(t, os.WriteFile(to, program, 0o755))
}

func requireContains(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Fatalf("%s lacks %q:\n%s", what, want, text)
		}
	}
}
