//go:build modules

// Package modules runs the community Terraform modules, unchanged, against the built binary.
package modules

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// checkout returns the directory of the module eks, vpc or kms.
func checkout(t *testing.T, module string) string {
	t.Helper()
	dir := os.Getenv("SLIPWAYTEST_MODULES")
	if dir == "" {
		t.Fatal("SLIPWAYTEST_MODULES must name the directory of the modules' checkouts; `make test-modules MODULES=DIR` sets it")
	}
	return filepath.Join(dir, "terraform-aws-"+module)
}

// releaseHeading starts each release in a module's change log, newest first.
var releaseHeading = regexp.MustCompile(`(?m)^#+ \[(\d+\.\d+\.\d+)\]`)

// serveRegistry offers the checkouts as a module registry, so that no `source` has to change.
// It returns the setting that makes it OpenTofu's default registry.
func serveRegistry(t *testing.T) string {
	t.Helper()
	mux := http.NewServeMux()
	for _, module := range []string{"eks", "vpc", "kms"} {
		dir := checkout(t, module)
		changes, err := os.ReadFile(filepath.Join(dir, "CHANGELOG.md"))
		harness.Check(t, err)
		release := releaseHeading.FindStringSubmatch(string(changes))
		if release == nil {
			t.Fatalf("the change log in %s names no release", dir)
		}
		t.Logf("the %s module is %s", module, release[1])
		path := "GET /terraform-aws-modules/" + module + "/aws/"
		mux.HandleFunc(path+"versions", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"modules": [{"versions": [{"version": %q}]}]}`, release[1])
		})
		mux.HandleFunc(path+release[1]+"/download", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Terraform-Get", "file://"+dir)
			w.WriteHeader(http.StatusNoContent)
		})
	}
	registry := httptest.NewServer(mux)
	t.Cleanup(registry.Close)
	return fmt.Sprintf("host \"registry.opentofu.org\" {\n  services = { \"modules.v1\" = %q }\n}\n", registry.URL+"/")
}

// start prepares the configuration in a directory against a server of its own.
func start(t *testing.T, dir string) (*harness.Server, *harness.Tofu) {
	t.Helper()
	registry := serveRegistry(t)
	s := harness.Start(t)
	return s, s.Tofu(dir, registry)
}
