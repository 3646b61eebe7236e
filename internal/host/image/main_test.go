package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

func newOptions(t *testing.T) Options {
	return Options{Dir: t.TempDir(), Cache: check.Must(component.Open(component.Options{Dir: t.TempDir(), Offline: true})), Pulls: pullcache.Options{Offline: true}}
}

var noECR = Remote{ECR: http.NotFoundHandler(), IsECR: func(string) bool { return false }}

// mirror reaches the store as containerd does: whatever the registry, with its name in ns.
type mirror struct{ *Store }

func (m mirror) RoundTrip(r *http.Request) (*http.Response, error) {
	host := strings.TrimPrefix(r.URL.Host, "index.")
	request := httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path+"?ns="+host, nil)
	recorder := httptest.NewRecorder()
	m.Handler(noECR).ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func pullImage(s *Store, ref string) (v1.Image, error) {
	return remote.Image(check.Must(name.ParseReference(ref)), remote.WithTransport(mirror{s}),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
}

func newImage(arch string) v1.Image {
	img := check.Must(random.Image(512, 2))
	config := check.Must(img.ConfigFile())
	config.OS, config.Architecture = "linux", arch
	return check.Must(mutate.ConfigFile(img, config))
}

func newIndex(images ...v1.Image) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, img := range images {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: check.Must(img.ConfigFile()).Platform()}})
	}
	return index
}

// files is an archive's content, in a form that a test can damage.
type files map[string][]byte

func (f files) tar() []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if target, ok := bytes.CutPrefix(f[name], []byte("-> ")); ok {
			orPanic(w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: string(target)}))
			continue
		}
		orPanic(w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name]))}))
		check.Must(w.Write(f[name]))
	}
	orPanic(w.Close())
	return buf.Bytes()
}

func untar(r io.Reader) files {
	f, entries := files{}, tar.NewReader(r)
	for h, err := entries.Next(); err == nil; h, err = entries.Next() {
		f[h.Name] = check.Must(io.ReadAll(entries))
	}
	return f
}

func gzipped(data []byte) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	check.Must(w.Write(data))
	orPanic(w.Close())
	return buf.Bytes()
}

func dockerSave(images map[string]v1.Image) files {
	refs := map[name.Reference]v1.Image{}
	for ref, img := range images {
		refs[check.Must(name.ParseReference(ref))] = img
	}
	var buf bytes.Buffer
	orPanic(tarball.MultiRefWrite(refs, &buf))
	return untar(&buf)
}

func ociLayout(t *testing.T, ref string, content mutate.Appendable) files {
	dir := t.TempDir()
	check.Must(layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add: content, Descriptor: v1.Descriptor{Annotations: map[string]string{ociNameAnnotation: ref}},
	})))
	return readTree(dir)
}

func readTree(dir string) files {
	f := files{}
	orPanic(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f["."+strings.TrimPrefix(path, dir)] = check.Must(os.ReadFile(path))
		}
		return err
	}))
	return f
}

func blobName(digest v1.Hash) string { return "./blobs/sha256/" + digest.Hex }

func load(t *testing.T, s *Store, archive []byte) []Loaded {
	t.Helper()
	loaded, err := s.Load(t.Context(), bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}
