package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

// uniqueApp is testapp with one more layer, which no node has yet.
func uniqueApp(t *testing.T, s *harness.Server) v1.Image {
	t.Helper()
	app, err := tarball.ImageFromPath(s.AppArchive(harness.AppImage), nil)
	harness.Check(t, err)
	layer, err := random.Layer(1<<20, types.DockerLayer)
	harness.Check(t, err)
	app, err = mutate.AppendLayers(app, layer)
	harness.Check(t, err)
	return app
}

func pushImage(t *testing.T, reference string, image v1.Image, options ...remote.Option) {
	t.Helper()
	ref, err := name.ParseReference(reference)
	harness.Check(t, err)
	harness.Check(t, remote.Write(ref, image, options...))
}

// pullingPod asks the registry even if its node has the image. Its secret may be empty.
func pullingPod(pod, image, secret string) string {
	secrets := ""
	if secret != "" {
		secrets = "{name: " + secret + "}"
	}
	return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {pod: %[1]s}}
spec:
  imagePullSecrets: [%[3]s]
  containers: [{name: app, image: %[2]q, imagePullPolicy: Always}]
`, pod, image, secrets)
}

// awaitPullFailure waits until the pod backs off, and its events have each of these texts.
func awaitPullFailure(t *testing.T, c *harness.Cluster, namespace, pod string, texts ...string) {
	t.Helper()
	harness.Eventually(t, "pod "+pod+" to fail its pull", func() error {
		var events corev1.EventList
		if err := c.Get(&events, "events", "-n", namespace, "--field-selector=involvedObject.name="+pod); err != nil {
			return err
		}
		var messages strings.Builder
		for _, event := range events.Items {
			messages.WriteString(event.Message + "\n")
		}
		for _, text := range append(texts, "ImagePullBackOff") {
			if !strings.Contains(messages.String(), text) {
				return fmt.Errorf("no %q in its events:\n%s", text, &messages)
			}
		}
		return nil
	})
}

func storedImages(t *testing.T, s *harness.Server) (images []operator.StoredImage) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(s.Slipway("image", "list", "--json")), &images))
	return images
}

// publicRegistry stands for a registry on the internet. Pulls from its repository "private" need the login ann:secret.
type publicRegistry struct {
	*httptest.Server
	mu      sync.Mutex
	fetches map[string]int // of blobs, by path
}

func startPublicRegistry(t *testing.T) *publicRegistry {
	p, content := &publicRegistry{fetches: map[string]int{}}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if strings.HasPrefix(r.URL.Path, "/v2/private/") && user+":"+password != "ann:secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			p.mu.Lock()
			p.fetches[r.URL.Path]++
			p.mu.Unlock()
		}
		content.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}
