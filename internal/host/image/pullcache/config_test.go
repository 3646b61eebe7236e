package pullcache

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func configFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "registries.yaml")
	orPanic(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAFlagOverridesOnlyTheFilesMirror(t *testing.T) {
	path := configFile(t, "\uFEFFregistries:\r\n  index.docker.io:\r\n    mirror: https://old.test\r\n    username: ann\r\n    password: secret\r\n")
	got := check.Must(ReadRegistries(path, []string{"docker.io=http://new.test:5000/hub"}))
	if hub := got["docker.io"]; len(got) != 1 || hub.Mirror.String() != "http://new.test:5000/hub" || hub.Login != (Login{"ann", "secret"}) {
		t.Errorf("got %+v", got)
	}
}

func TestConfigurationRefusals(t *testing.T) {
	for mirror, want := range map[string]string{
		"https://mirror.test": "REGISTRY=URL", "nginx=https://m.test": "not the host name", "a.test/b=https://m.test": "not the host name",
		"a.test=m.test": "http:// or https://", "a.test=https://ann:hunter2@m.test": "no credentials",
	} {
		_, err := ReadRegistries("", []string{mirror})
		if check.ErrorSays(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v repeats the password", err)
		}
	}
	for text, want := range map[string]string{
		"registries: {a.test: {user: ann}}": `unknown field "user"`, "registries: {a.test: {username: ann}}": "both", strings.Repeat("#", 2<<20): "1 MiB",
	} {
		check.ErrorSays(t, check.ErrorOf(ReadRegistries(configFile(t, text), nil)), "registries.yaml", want)
	}
}
