package image

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// isolated is a subnet that reaches ECR, as through a VPC endpoint, and not the internet.
type isolated struct{}

func (isolated) CheckPull(_ context.Context, from netip.Addr, ecr bool) error {
	if ecr {
		return nil
	}
	return errors.New(from.String() + " has no route to the internet")
}

func TestWhereAPullGoes(t *testing.T) {
	s := check.Must(Open(newOptions(t)))
	load(t, s, ociLayout(t, "ecr.test/app:loaded", newImage(runtime.GOARCH)).tar())
	load(t, s, ociLayout(t, "public.test/app:loaded", newImage(runtime.GOARCH)).tar())
	handler := s.Handler(Remote{
		ECR:    http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "from ECR", http.StatusTeapot) }),
		IsECR:  func(registry string) bool { return registry == "ecr.test" },
		Routes: isolated{},
	})
	for url, want := range map[string]string{
		"/v2/app/manifests/loaded?ns=ecr.test":    "schemaVersion",
		"/v2/app/manifests/loaded?ns=public.test": "schemaVersion",
		"/v2/app/manifests/v1?ns=ecr.test":        "from ECR",
		"/v2/app/manifests/v1":                    "from ECR",
		"/v2/app/manifests/v1?ns=public.test":     "192.0.2.1 has no route to the internet",
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, url, nil))
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: got %d %s; want %q", url, w.Code, w.Body, want)
		}
	}
}
