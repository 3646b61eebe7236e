package image

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// FuzzArchive changes the tables of contents of both kinds of archive, and adds a file or a link.
// Whatever its name, only files named by their digests may be written.
func FuzzArchive(f *testing.F) {
	img := newImage(runtime.GOARCH)
	sound := dockerSave(map[string]v1.Image{"example.test/a:b": img})
	manifest := check.Must(img.RawManifest())
	sound[blobName(check.Must(img.Digest()))] = manifest
	index := fmt.Sprintf(`{"manifests":[{"mediaType":%q,"digest":"%s","size":%d,"annotations":{"io.containerd.image.name":"a:b"}}]}`, check.Must(img.MediaType()), check.Must(img.Digest()), len(manifest))
	f.Add(sound[dockerManifestFile], "../a", []byte("-> ../../b"))
	f.Add([]byte("[]"), ociIndexFile, []byte(index))
	f.Fuzz(func(t *testing.T, contents []byte, name string, data []byte) {
		badLink := func(text []byte) bool { return bytes.HasPrefix(text, []byte("-> ")) && bytes.IndexByte(text, 0) >= 0 }
		if name == "" || strings.HasSuffix(name, "/") || strings.Contains(name, "\x00") || badLink(contents) || badLink(data) {
			return // tar cannot hold it
		}
		changed := maps.Clone(sound)
		changed[dockerManifestFile], changed[name] = contents, data
		dir := t.TempDir()
		if records, err := newArchive(dir).read(bytes.NewReader(changed.tar())); (len(records) == 0) == (err == nil) {
			t.Errorf("got %d images and %v", len(records), err)
		}
		for _, entry := range check.Must(os.ReadDir(dir)) {
			if _, err := v1.NewHash("sha256:" + entry.Name()); err != nil || !entry.Type().IsRegular() {
				t.Errorf("wrote %v", entry)
			}
		}
	})
}
