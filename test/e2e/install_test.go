//go:build slow

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

// mainJob goes from nothing to a pod that reaches a Service by name. It is given an image's archive.
const mainJob = `
if command -v go; then exit 1; fi
slipway up
eval "$(slipway env)"
slipway image load "$1"
kubectl apply --validate=false -f -
kubectl rollout status deployment/web --timeout=3m
for try in $(seq 60); do kubectl exec deployment/web -- /testapp get http://web && exit; sleep 1; done
exit 1`

// installed is a host on which the checkout cannot be seen.
type installed struct {
	*harness.Server
	t                *testing.T
	repository, path string
	image            string
}

// newInstalled takes the PATH of the user's shell.
func newInstalled(t *testing.T, s *harness.Server, path string) installed {
	t.Helper()
	return installed{s, t, harness.Repository(t), path, s.AppArchive(harness.AppImage)}
}

// shell hides the checkout from the script, and from the servers and machines that it starts.
func (h installed) shell(script string, args ...string) *harness.Cmd {
	h.t.Helper()
	hide := []string{"unshare", "--mount", "sh", "-c", `mount -t tmpfs gone "$0" && exec "$@"`, h.repository}
	return h.Command("/usr/bin/env", append(append(hide, "sh", "-ec", script, "sh"), args...)...).WithEnv("PATH=" + h.path)
}

func (h installed) runMainJob(job *harness.Cmd) {
	h.t.Helper()
	output := job.WithStdin(harness.AppManifest("web", 1)).Must()
	if !regexp.MustCompile(`(?s)Cluster dev is ready.*\nweb-\S+$`).MatchString(output) {
		h.t.Errorf("the job printed:\n%s", output)
	}
}

func TestGoInstallWithCgoRunsWithoutTheCheckout(t *testing.T) {
	s := harness.New(t)
	bin := filepath.Join(s.Dir, "gobin")
	goCommand(t, s, harness.Repository(t), "install", "./cmd/slipway").WithEnv("GOBIN="+bin, "CGO_ENABLED=1").Must()
	requireContains(t, "the libraries of slipway", s.Command("/usr/bin/ldd", filepath.Join(bin, "slipway")).Must(), "libc.so")
	h := newInstalled(t, s, bin+":/usr/bin:/bin")
	h.runMainJob(h.shell(mainJob, h.image))
}

func TestRelease(t *testing.T) {
	s := harness.New(t)
	dist := filepath.Join(s.Dir, "dist")
	harness.Check(t, os.Chmod(s.Dir, 0o755))
	// Without -trimpath, the release shares the build cache of `make build`.
	build := withGo(t, s.Command("/usr/bin/make", "dist", "DIST="+dist, "ARCHS="+runtime.GOARCH, "KUBERNETES="+pinned.DefaultMinor, "VERSION=1.2.3-rc1", "BUILD_FLAGS="))
	build.Dir = harness.Repository(t)
	build.Must()
	sums := s.Command("/usr/bin/sha256sum", "--check", "SHA256SUMS")
	sums.Dir = dist
	harness.Check(t, harness.Equal(strings.Count(sums.Must(), ": OK"), 3))

	t.Run("archive with the bundle", func(t *testing.T) {
		runFromArchive(t, filepath.Join(dist, "slipway_1.2.3-rc1_linux_"+runtime.GOARCH+".tar.gz"),
			filepath.Join(dist, "slipway-components_1.2.3-rc1_linux_"+runtime.GOARCH+".tar.zst"))
	})
	t.Run("Debian package", func(t *testing.T) { runFromPackage(t, filepath.Join(dist, "slipway_1.2.3-rc1_"+runtime.GOARCH+".deb")) })
}

func runFromArchive(t *testing.T, archive, bundle string) {
	s := harness.New(t)
	cache := filepath.Join(s.Dir, "cache")
	h := newInstalled(t, s, s.Dir+":/usr/bin:/bin")
	// The tests have no route out, so Slipway need not be told that it is offline.
	shell := func(script string, args ...string) *harness.Cmd {
		return h.shell(script, args...).WithEnv("SLIPWAY_CACHE_DIR="+cache, "SLIPWAY_OFFLINE=", "SLIPWAY_SOURCES=")
	}
	requireContains(t, "the version", shell(`tar -xzf "$1" --strip-components=1; slipway version`, archive).Must(), "slipway 1.2.3-rc1 ")

	shell(`cp "$1" damaged; printf damage | dd of=damaged bs=1 seek=50000000 conv=notrunc status=none`, bundle).Must()
	requireOneSentence(t, shell("slipway components install --from damaged"), "is damaged", "checksum")
	if _, err := os.Stat(cache); err == nil {
		t.Error("the damaged bundle made the cache")
	}
	requireContains(t, "the output of the install", shell(`slipway components install --from "$1"`, bundle).Must(), pinned.DefaultMinor+" can run offline")
	h.runMainJob(shell(mainJob, h.image))
}

// runFromPackage installs into overlays that only this test sees. It plays systemd's part, which
// test/cgroup2 leaves to the real one.
func runFromPackage(t *testing.T, deb string) {
	s := harness.New(t)
	h := newInstalled(t, s, "/usr/sbin:/usr/bin:/sbin:/bin")
	privateMounts(t)
	for _, dir := range []string{"/usr", "/etc", "/var/lib/dpkg"} {
		layer, err := os.MkdirTemp(s.Dir, "layer-")
		harness.Check(t, err)
		harness.Check(t, os.Mkdir(layer+"/upper", 0o755))
		harness.Check(t, os.Mkdir(layer+"/work", 0o755))
		mount(t, "overlay", dir, "overlay", 0, "lowerdir="+dir+",upperdir="+layer+"/upper,workdir="+layer+"/work")
	}
	mount(t, "tmpfs", "/run", "tmpfs", unix.MS_NOSUID, "mode=755") // the package's scripts must not find the host's systemd
	const dpkg = "dpkg --log=/dev/null --no-triggers "
	harness.Check(t, harness.Equal(h.shell(dpkg+`--install "$1" >&2; systemctl is-enabled slipway`, deb).Must(), "enabled"))
	harness.Check(t, harness.Equal(h.shell("stat -c %a /etc/default/slipway").Must(), "600"))
	settings := "SLIPWAY_DATA_DIR=" + s.DataDir + "\nSLIPWAY_LISTEN=" + s.Listen + "\nSLIPWAY_OFFLINE=true\n"
	harness.Check(t, os.WriteFile("/etc/default/slipway", []byte(settings), 0o644))
	addUserWithSudo(t, s)
	harness.Check(t, os.Chmod(filepath.Dir(h.image), 0o755))
	asUser := func(script string, args ...string) *harness.Cmd {
		return h.shell(`exec setpriv --reuid=ada --regid=ada --clear-groups sh -ec "$@"`, append([]string{script, "sh"}, args...)...)
	}

	unit := startUnit(h)
	h.runMainJob(asUser(mainJob, h.image))
	if unit.Ended() {
		t.Fatalf("the unit's server ended: %v", unit.Wait().Err())
	}
	const container = `eval "$(slipway env)"; kubectl get pods -l app=web -o jsonpath='{..containerID}'`
	id := strings.TrimPrefix(asUser(container).Must(), "containerd://")
	before := processesOf("cgroup", id)
	unit.Signal(syscall.SIGTERM)
	harness.Check(t, unit.Wait().Err())
	startUnit(h)
	if after := processesOf("cgroup", id); len(before) == 0 || len(after) == 0 || after[0] != before[0] {
		t.Errorf("the pod had the processes %v before the restart, and has %v", before, after)
	}
	requireContains(t, "the status", asUser("slipway status").Must(), "dev is ACTIVE")

	h.shell(dpkg + "--purge slipway; ! ls /usr/bin/slipway && ! ls -d /etc/systemd/system/*/slipway.service").Must()
	if left := processesOf("cgroup", id); len(left) > 0 {
		t.Errorf("removing the package left the processes %v", left)
	}
}

// startUnit runs the installed unit's command with its settings alone, and waits for its notice.
func startUnit(h installed) *harness.Process {
	h.t.Helper()
	socket := &net.UnixAddr{Net: "unixgram", Name: filepath.Join(h.Dir, "notify")}
	notices, err := net.ListenUnixgram("unixgram", socket)
	harness.Check(h.t, err)
	defer func() { _, _ = notices.Close(), os.Remove(socket.Name) }()
	cmd := h.shell(`unit=/usr/lib/systemd/system/slipway.service
set -a; . "$(sed -n 's/^EnvironmentFile=-//p' $unit)"
exec $(sed -n 's/^ExecStart=//p' $unit)`)
	cmd.Env = []string{"PATH=" + h.path, "HOME=" + filepath.Join(h.Dir, "root"), "NOTIFY_SOCKET=" + socket.Name}
	process := cmd.Background()
	harness.Check(h.t, notices.SetReadDeadline(time.Now().Add(harness.Patience)))
	notice := make([]byte, 64)
	if n, err := notices.Read(notice); err != nil || string(notice[:n]) != "READY=1" {
		h.t.Fatalf("the server told systemd %q (%v):\n%s", notice[:n], err, process.Stderr())
	}
	return process
}
