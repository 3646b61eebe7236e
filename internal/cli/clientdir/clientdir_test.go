package clientdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	kubeconfig "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const userID = 54321

var profile = Profile{Profile: operator.Profile{CACertificate: "OUR CA\n", SecretAccessKey: "secret"}}

// newDir is the folder of an ordinary user for whom this process, which must be root, acts.
func newDir(t *testing.T) Dir {
	t.Helper()
	home := t.TempDir()
	check.OK(t, errors.Join(os.Chmod(filepath.Dir(home), 0o755), os.Chown(home, userID, userID)))
	dir, err := For(privilege.User{UID: userID, GID: userID, Env: []string{"HOME=" + home}}, "/var/lib/slipway")
	check.OK(t, err)
	return dir
}

func TestFilesBelongToTheUserAlone(t *testing.T) {
	dir := newDir(t)
	if _, err := dir.Load(); !errors.Is(err, ErrNoProfile) {
		t.Errorf("an empty folder gives %v", err)
	}
	check.OK(t, errors.Join(dir.Save(profile), dir.UseContext(Context{Name: "demo", Command: []string{"slipway"}})))
	if got, err := dir.Load(); err != nil || got != profile {
		t.Errorf("loaded %+v (%v)", got, err)
	}
	check.OK(t, filepath.Walk(filepath.Join(dir.User.Home(), ".config"), func(path string, info fs.FileInfo, err error) error {
		check.OK(t, err)
		if owner := info.Sys().(*syscall.Stat_t).Uid; owner != userID || info.Mode()&0o077 != 0 {
			t.Errorf("%s belongs to %d and has mode %s", path, owner, info.Mode())
		}
		return nil
	}))
}

func TestLinksLeadRootNowhereThatTheUserCannotGo(t *testing.T) {
	dir, rootsOwn := newDir(t), t.TempDir()
	check.OK(t, errors.Join(os.Chmod(rootsOwn, 0o770), os.Symlink(rootsOwn, filepath.Join(dir.User.Home(), ".config"))))
	if err := dir.Save(profile); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("saving through the link gave %v", err)
	}
	if entries, err := os.ReadDir(rootsOwn); err != nil || len(entries) > 0 {
		t.Errorf("root's directory holds %v (%v)", entries, err)
	}
}

func TestBundleIsTheUsersRootsAndOurs(t *testing.T) {
	dir := newDir(t)
	corporate := filepath.Join(dir.User.Home(), "roots.pem")
	check.OK(t, os.WriteFile(corporate, []byte("THEIR CA"), 0o644))
	bundle := func(certFile string) string {
		dir.User = dir.User.With("SSL_CERT_FILE", certFile)
		check.OK(t, dir.Save(profile))
		data, err := os.ReadFile(dir.CABundle())
		check.OK(t, err)
		return string(data)
	}
	if got := bundle(corporate); got != "THEIR CA\nOUR CA\n" {
		t.Errorf("the bundle is %q", got)
	}
	if got := bundle(dir.CABundle()); strings.Count(got, "OUR CA") != 1 {
		t.Error("a shell that already trusts the bundle makes it grow")
	}
}

func TestUseContextKeepsTheOthers(t *testing.T) {
	dir := newDir(t)
	check.OK(t, dir.Save(profile))
	for _, c := range []Context{{Name: "a", Endpoint: "old"}, {Name: "b"}, {Name: "a", Endpoint: "new"}} {
		c.Command = []string{"/odd: path/#slipway", "token"}
		check.OK(t, dir.UseContext(c))
	}
	path, _ := dir.Kubeconfig()
	data, err := os.ReadFile(path)
	var config kubeconfig.Config
	check.OK(t, errors.Join(err, yaml.Unmarshal(data, &config)))
	if config.CurrentContext != "a" || len(config.Contexts) != 2 || len(config.Clusters) != 2 ||
		config.Clusters[1].Cluster.Server != "new" || config.AuthInfos[1].AuthInfo.Exec.Command != "/odd: path/#slipway" {
		t.Errorf("the kubeconfig is:\n%s", data)
	}
}

func TestEachDataDirectoryHasItsOwnFolder(t *testing.T) {
	user := privilege.User{Env: []string{"HOME=/home/ada"}}
	first, firstErr := For(user, "/a/my data")
	second, secondErr := For(user, "/b/my data")
	check.OK(t, errors.Join(firstErr, secondErr))
	if first.Path == second.Path || !strings.HasPrefix(first.Path, "/home/ada/.config/slipway/my_data-") {
		t.Errorf("the folders are %s and %s", first.Path, second.Path)
	}
}
