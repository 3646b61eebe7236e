package main

import (
	"archive/tar"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["images"] = benchImages }

const (
	noiseSize    = 1_000_000_000
	pullingNodes = 2
)

// benchImages sends a 1 GB image into ECR, out of it, and through the cache to two nodes at once.
func benchImages(t harness.T) {
	layer := newNoiseLayer(t)
	s := harness.New(t)
	origin, fetches := startOrigin(t, s, layer.digest)
	s.Serve("--offline=false", "--registry-mirror", "public.test=http://"+origin)
	app, err := tarball.ImageFromPath(s.AppArchive(harness.AppImage), nil)
	harness.Check(t, err)
	image, err := mutate.AppendLayers(app, layer)
	harness.Check(t, err)

	uri := s.AWS("ecr", "create-repository", "--repository-name", "large", "--query", "repository.repositoryUri", "--output", "text")
	login := remote.WithAuth(&authn.Basic{Username: "AWS", Password: s.AWS("ecr", "get-login-password")})
	tag, err := name.NewTag(uri + ":v1")
	harness.Check(t, err)
	extraMemory(t, s, "pushing 1 GB to ECR", func() { harness.Check(t, remote.Write(tag, image, login)) })
	extraMemory(t, s, "pulling it from ECR", func() {
		pulled, err := remote.Layer(tag.Digest(layer.digest.String()), login)
		harness.Check(t, err)
		content, err := pulled.Compressed() // checks the digest at the end
		harness.Check(t, err)
		_, err = io.Copy(io.Discard, content)
		harness.Check(t, err)
		harness.Check(t, content.Close())
	})

	tag, err = name.NewTag(origin + "/large:v1")
	harness.Check(t, err)
	harness.Check(t, remote.Write(tag, image))
	c := s.Up("images", "--nodes", fmt.Sprint(pullingNodes))
	manifest := strings.NewReplacer(harness.AppImage, "public.test/large:v1", "Never", "Always").Replace(harness.AppManifest("large", pullingNodes))
	extraMemory(t, s, "two nodes pulling it through the cache, and starting it", func() {
		c.Apply(manifest)
		c.AwaitPods("default", "app=large", pullingNodes)
	})
	report("  downloads of the layer from its registry", fetches.Load())
}

// extraMemory reports how long fn takes, and how far the server's resident memory peaks above where it began.
func extraMemory(t harness.T, s *harness.Server, what string, fn func()) {
	pid := s.Process().PID()
	harness.Check(t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)) // resets the peak
	before := memoryMB(t, pid, "VmRSS")
	var took samples
	took.time(fn)
	report(what, rounded(took.median()))
	report("  extra server memory at the peak", fmt.Sprintf("%.1f MB", memoryMB(t, pid, "VmHWM")-before))
}

// startOrigin starts a stand-in for a public registry, and counts the downloads of one blob.
func startOrigin(t harness.T, s *harness.Server, counted v1.Hash) (address string, fetches *atomic.Int32) {
	fetches = new(atomic.Int32)
	content := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(s.Dir)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, counted.String()) {
			fetches.Add(1)
		}
		content.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), fetches
}

// noiseLayer is an uncompressed layer with one file of seeded noise, made afresh for each reader.
type noiseLayer struct {
	digest v1.Hash
	size   int64
}

func newNoiseLayer(t harness.T) (l noiseLayer) {
	content, err := l.Compressed()
	harness.Check(t, err)
	l.digest, l.size, err = v1.SHA256(content)
	harness.Check(t, err)
	return l
}

func (l noiseLayer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l noiseLayer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l noiseLayer) Size() (int64, error)                 { return l.size, nil }
func (l noiseLayer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }
func (l noiseLayer) Uncompressed() (io.ReadCloser, error) { return l.Compressed() }

func (noiseLayer) Compressed() (io.ReadCloser, error) {
	r, w := io.Pipe()
	go func() {
		archive := tar.NewWriter(w)
		err := archive.WriteHeader(&tar.Header{Name: "noise", Mode: 0o644, Size: noiseSize})
		if err == nil {
			_, err = io.CopyN(archive, rand.NewChaCha8([32]byte{}), noiseSize)
		}
		if err == nil {
			err = archive.Close()
		}
		w.CloseWithError(err)
	}()
	return r, nil
}
