package image

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestRegistryAnswers(t *testing.T) {
	s, img := check.Must(Open(newOptions(t))), newImage(runtime.GOARCH)
	load(t, s, ociLayout(t, "app:v1", img).tar())
	manifest, config := check.Must(img.Digest()).String(), check.Must(img.ConfigName()).String()
	for _, c := range []struct {
		method, url string
		status      int
		body        string
	}{
		{"GET", "/v2/?ns=docker.io", 200, "{}"},
		{"GET", "/v2/library/app/manifests/v1?ns=docker.io", 200, config},
		{"GET", "/v2/app/manifests/" + manifest + "?ns=docker.io", 200, config},
		{"GET", "/v2/library/app/blobs/" + config + "?ns=docker.io", 200, "rootfs"},
		{"GET", "/v2/library/app/manifests/v2?ns=docker.io", 403, "docker.io/library/app:v2 is not in the image cache"},
		{"GET", "/v2/library/app/manifests/v1?ns=quay.io", 403, "--offline"},
		{"GET", "/v2/library/other/blobs/" + config + "?ns=docker.io", 403, "--offline"},
		{"GET", "/v2/library/app/manifests/" + config + "?ns=docker.io", 403, "--offline"},
		{"GET", "/v2/library/app/blobs/v1?ns=docker.io", 403, "not a SHA-256 digest"},
		{"GET", "/v2/pause/manifests/v0?ns=" + pinned.Registry, 404, "system images"},
		{"GET", "/v2/App/manifests/v1?ns=docker.io", 400, "NAME_INVALID"},
		{"GET", "/v2/_catalog?ns=docker.io", 404, "manifests and blobs only"},
		{"PUT", "/v2/library/app/manifests/v1?ns=docker.io", 405, "read-only"},
	} {
		w := httptest.NewRecorder()
		s.Handler(noECR).ServeHTTP(w, httptest.NewRequest(c.method, c.url, nil))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.body) {
			t.Errorf("%s %s: got %d %s; want %d with %q", c.method, c.url, w.Code, w.Body, c.status, c.body)
		}
	}

	w := httptest.NewRecorder()
	s.Handler(noECR).ServeHTTP(w, httptest.NewRequest(http.MethodHead, "/v2/app/manifests/v1?ns=docker.io", nil))
	if h := w.Header(); h.Get("Docker-Content-Digest") != manifest || h.Get("Content-Type") != string(check.Must(img.MediaType())) || h.Get("Content-Length") == "" {
		t.Errorf("HEAD answered %v", h)
	}
}

// install stands in for a source: each program holds its own name.
func install(opts Options, c pinned.Component, programs ...string) {
	for _, p := range programs {
		path := opts.Cache.Program(c, p)
		orPanic(os.MkdirAll(filepath.Dir(path), 0o755))
		orPanic(os.WriteFile(path, []byte(p), 0o755))
	}
}

func TestSystemImages(t *testing.T) {
	opts, k := newOptions(t), pinned.Default()
	install(opts, k.Node(), "kubelet", "kube-proxy")
	install(opts, pinned.CNIPluginsRelease, pinned.CNIImage().Programs...)
	s := check.Must(Open(opts))
	proxy := check.Must(pullImage(s, k.KubeProxyImage().Reference()))
	layersOf := func(img v1.Image) []v1.Hash { return check.Must(img.ConfigFile()).RootFS.DiffIDs }

	t.Run("hold the host's tools and only their own programs", func(t *testing.T) {
		layers := check.Must(proxy.Layers())
		host, own := untar(check.Must(layers[0].Uncompressed())), untar(check.Must(layers[1].Uncompressed()))
		if len(host["usr/bin/nft"]) == 0 || len(host["etc/protocols"]) == 0 || host["usr/local/bin/slipway"] != nil {
			t.Errorf("the host layer holds %v", slices.Sorted(maps.Keys(host)))
		}
		want := files{"usr/": {}, "usr/local/": {}, "usr/local/bin/": {}, "usr/local/bin/kube-proxy": []byte("kube-proxy")}
		if diff := cmp.Diff(want, own); diff != "" {
			t.Error(diff)
		}
		if entrypoint := check.Must(proxy.ConfigFile()).Config.Entrypoint; !slices.Equal(entrypoint, k.KubeProxyImage().Entrypoint) {
			t.Errorf("the entrypoint is %v", entrypoint)
		}
	})
	t.Run("share layers", func(t *testing.T) {
		orPanic(s.Prepare(t.Context(), pinned.PauseImage(), pinned.CNIImage()))
		pause, cni := layersOf(check.Must(pullImage(s, pinned.PauseImage().Reference()))), layersOf(check.Must(pullImage(s, pinned.CNIImage().Reference())))
		if len(pause) != 2 || len(cni) != 3 || !slices.Equal(pause, cni[:2]) || pause[0] != layersOf(proxy)[0] {
			t.Errorf("pause has %v, the CNI plugins %v and kube-proxy %v", pause, cni, layersOf(proxy))
		}
	})
	t.Run("are the same from another cache, also by digest", func(t *testing.T) {
		other := newOptions(t)
		install(other, k.Node(), "kube-proxy")
		wantServed(t, check.Must(Open(other)), pinned.Registry+"/kube-proxy@"+check.Must(proxy.Digest()).String(), proxy)
	})
	t.Run("name a component that is missing offline", func(t *testing.T) {
		_, err := pullImage(s, pinned.MetricsServerImage().Reference())
		check.ErrorSays(t, err, "slipway components install")
		check.ErrorSays(t, s.Prepare(t.Context(), pinned.MetricsServerImage()), pinned.MetricsServerRelease.String())
	})
}
