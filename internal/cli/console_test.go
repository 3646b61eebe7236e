package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
)

func TestOpeningABrowser(t *testing.T) {
	const link = "http://127.0.0.1:4566/console/sign-in?token=T"
	dir := t.TempDir()
	opener := filepath.Join(dir, "xdg-open")
	if err := os.WriteFile(opener, []byte("#!/bin/sh\nprintf %s \"$1\" >\"$0.link\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	open := func(variables ...string) error {
		return newApp(privilege.User{UID: os.Geteuid(), Env: variables}, nil).openBrowser(link)
	}
	for want, variable := range map[string]string{"no display": "PATH=" + dir, `no program "xdg-open"`: "DISPLAY=:0", "exit status 1": "BROWSER=/bin/false"} {
		if err := open(variable); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: got %v, want %q", variable, err, want)
		}
	}
	err := open("PATH="+dir, "WAYLAND_DISPLAY=wayland-0")
	if opened, _ := os.ReadFile(opener + ".link"); err != nil || string(opened) != link {
		t.Errorf("it opened %q: %v", opened, err)
	}
}
