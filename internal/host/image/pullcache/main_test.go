package pullcache

import (
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

var app = Source{Registry: "public.test", Path: "team/app"}

// origin stands for a public registry.
type origin struct {
	*httptest.Server
	content http.Handler

	mu        sync.Mutex
	requests  map[string]int                                // by method and the path's last part
	intercept func(http.ResponseWriter, *http.Request) bool // true if it has answered
}

func newOrigin(t *testing.T) *origin {
	o := &origin{content: registry.New(registry.Logger(log.New(io.Discard, "", 0))), requests: map[string]int{}}
	o.Server = httptest.NewServer(o)
	t.Cleanup(o.Close)
	return o
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	o.requests[r.Method+" "+r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:]]++
	intercept := o.intercept
	o.mu.Unlock()
	if intercept == nil || !intercept(w, r) {
		o.content.ServeHTTP(w, r)
	}
}

func (o *origin) on(intercept func(http.ResponseWriter, *http.Request) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.intercept = intercept
}

func (o *origin) count(request string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.requests[request]
}

func (o *origin) push(ref string, content remote.Taggable) {
	orPanic(remote.Push(check.Must(name.ParseReference(o.Listener.Addr().String()+"/"+ref)), content))
}

func (o *origin) options(t *testing.T) Options {
	return Options{Dir: t.TempDir(), Registries: check.Must(ReadRegistries("", []string{app.Registry + "=" + o.URL}))}
}

func open(t *testing.T, options Options) *Cache {
	options.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	c := check.Must(Open(options))
	t.Cleanup(c.Close)
	return c
}

func newImage() v1.Image { return check.Must(random.Image(64<<10, 2)) }

// newIndex lists an image for another platform first.
func newIndex(foreign, native v1.Image) v1.ImageIndex {
	return mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: foreign, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "s390x"}}},
		mutate.IndexAddendum{Add: native, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: runtime.GOARCH}}})
}

func digestOf(content interface{ Digest() (v1.Hash, error) }) digest.Digest {
	return digest.Digest(check.Must(content.Digest()).String())
}

func firstLayer(img v1.Image) v1.Layer { return check.Must(img.Layers())[0] }

// read returns the digest of what an object really holds.
func read(o Object, err error) (digest.Digest, error) {
	if err != nil {
		return "", err
	}
	defer o.Close() //nolint:errcheck // read only
	return digest.FromReader(o)
}

func wantTag(t *testing.T, c *Cache, source Source, tag string, want digest.Digest) {
	t.Helper()
	if got, err := read(c.Manifest(t.Context(), source, tag)); got != want {
		t.Fatalf("%s is %s, not %s: %v", tag, got, want, err)
	}
}

func wantLayers(t *testing.T, c *Cache, source Source, img v1.Image) {
	t.Helper()
	for _, layer := range check.Must(img.Layers()) {
		if got, err := read(c.Blob(t.Context(), source, digestOf(layer))); got != digestOf(layer) {
			t.Errorf("the layer %s came as %s: %v", digestOf(layer), got, err)
		}
	}
}

func awaitComplete(t *testing.T, c *Cache) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for i := range c.List() {
		for ; !c.List()[i].Complete; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the cache has %+v", c.List())
			}
		}
	}
}
