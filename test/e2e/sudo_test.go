package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestOrdinaryUserRunsMakeUp(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	repository, toolchain := harness.Repository(t), findToolchain(t)
	privateMounts(t)
	addUserWithSudo(t, s)
	openUp(t, repository, toolchain.root, toolchain.modules, toolchain.cache)
	lend(t, s, repository, "bin")
	lend(t, s, toolchain.cache, subdirectories(t, toolchain.cache)...)

	shell := func(script string) *harness.Cmd {
		cmd := asOrdinaryUser(s.Command("/bin/sh", "-ec", script))
		cmd.Dir = repository
		return cmd.WithEnv("GOMODCACHE="+toolchain.modules, "GOCACHE="+toolchain.cache, "GOFLAGS=-buildvcs=false",
			"PATH="+toolchain.root+"/bin:"+repository+"/.tools/bin:/usr/bin:/bin")
	}
	if found := shell("sudo /bin/sh -c 'command -v go || true'").Must(); found != "" {
		t.Fatalf("root's PATH has %s", found)
	}
	up := shell("make up").Try()
	harness.Check(t, up.Err())
	requireContains(t, "what make up says", up.Stderr, "under sudo")

	// From here on, sudo refuses the user.
	harness.Check(t, os.WriteFile("/etc/sudoers", nil, 0o440))
	shell("sudo -n true").MustFail()
	next := up.Stdout[strings.LastIndex(up.Stdout, "eval "):]
	requireContains(t, "the output of the command that up suggests", shell(next).Must(), " Ready ")
	requireContains(t, "the output of status", shell("bin/slipway status").Must(), "dev is ACTIVE")
	requireContains(t, "the nodes by the AWS CLI's kubeconfig",
		shell(`eval "$(bin/slipway env)"; aws eks update-kubeconfig --name dev; kubectl config current-context; kubectl get nodes`).Must(), "\narn:aws:eks:", " Ready ")
	requireOwnedAndPrivate(t, filepath.Join(s.Home, ".config"))
}

type toolchain struct{ root, modules, cache string }

func findToolchain(t *testing.T) toolchain {
	t.Helper()
	output, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE").Output()
	harness.Check(t, err)
	paths := strings.Split(string(output), "\n")
	return toolchain{paths[0], paths[1], paths[2]}
}

// addUserWithSudo replaces the account files in the test's private mounts. Root's PATH has no go.
func addUserWithSudo(t *testing.T, s *harness.Server) {
	t.Helper()
	harness.Check(t, os.Chmod(s.Dir, 0o755))
	harness.Check(t, os.Chown(s.Home, ordinaryUID, ordinaryUID))
	for name, file := range map[string]struct {
		content string
		mode    fs.FileMode
	}{
		"passwd":  {fmt.Sprintf("root:x:0:0::/root:/bin/sh\nada:x:%d:%[1]d::%s:/bin/sh\n", ordinaryUID, s.Home), 0o644},
		"group":   {fmt.Sprintf("root:x:0:\nada:x:%d:\n", ordinaryUID), 0o644},
		"shadow":  {"root:*:20000::::::\nada:*:20000::::::\n", 0o600},
		"sudoers": {"Defaults env_reset, !syslog, secure_path=/usr/sbin:/sbin\nada ALL=(root) NOPASSWD: ALL\n", 0o440},
	} {
		path := filepath.Join(s.Dir, name)
		harness.Check(t, os.WriteFile(path, []byte(file.content), file.mode))
		mount(t, path, "/etc/"+name, "", unix.MS_BIND, "")
	}
}

// openUp lets the user reach directories below one that is closed to them, such as /root, in the
// test's private mounts. The paths must stay the same, or Go's build cache would not match.
func openUp(t *testing.T, dirs ...string) {
	t.Helper()
	var handles []*os.File
	for _, dir := range dirs {
		handle, err := os.Open(dir)
		harness.Check(t, err)
		handles = append(handles, handle)
	}
	for _, dir := range dirs {
		for parent := filepath.Dir(dir); parent != "/"; parent = filepath.Dir(parent) {
			if info, err := os.Stat(parent); err == nil && info.Mode()&0o001 == 0 {
				mount(t, "tmpfs", parent, "tmpfs", 0, "mode=755")
			}
		}
	}
	for _, handle := range handles {
		harness.Check(t, os.MkdirAll(handle.Name(), 0o755))
		mount(t, fmt.Sprintf("/proc/self/fd/%d", handle.Fd()), handle.Name(), "", unix.MS_BIND|unix.MS_REC, "")
		harness.Check(t, handle.Close())
	}
}

// lend lets the user write to a directory and to the named ones in it. What they write goes to
// a layer in the test's own directory.
func lend(t *testing.T, s *harness.Server, dir string, writable ...string) {
	t.Helper()
	layer, err := os.MkdirTemp(s.Dir, "layer-")
	harness.Check(t, err)
	upper, work := filepath.Join(layer, "upper"), filepath.Join(layer, "work")
	harness.Check(t, os.Mkdir(work, 0o700))
	for _, name := range append([]string{"."}, writable...) {
		harness.Check(t, os.MkdirAll(filepath.Join(upper, name), 0o755))
		harness.Check(t, os.Chown(filepath.Join(upper, name), ordinaryUID, ordinaryUID))
	}
	mount(t, "overlay", dir, "overlay", 0, "lowerdir="+dir+",upperdir="+upper+",workdir="+work)
	t.Cleanup(func() { harness.Check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
}

func subdirectories(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	harness.Check(t, err)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func requireOwnedAndPrivate(t *testing.T, config string) {
	t.Helper()
	harness.Check(t, filepath.Walk(config, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		owner := info.Sys().(*syscall.Stat_t).Uid
		if open := strings.HasPrefix(path, config+"/slipway") && info.Mode()&0o077 != 0; open || owner != ordinaryUID {
			t.Errorf("%s belongs to user %d and has mode %s", path, owner, info.Mode())
		}
		return nil
	}))
}
