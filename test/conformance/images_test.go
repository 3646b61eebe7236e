//go:build conformance

package conformance

import (
	"archive/tar"
	"bytes"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

// standIn does what one of upstream's images does, after its Dockerfile in test/images.
type standIn struct {
	layers []v1.Layer
	config v1.Config
}

// standIns has an entry for the last element of each repository that a conformance case runs.
func (s suite) standIns(t *testing.T) map[string]standIn {
	busybox, nettools := s.root(t, "busybox-upstream"), s.root(t, "nettools")
	agnhost := []v1.Layer{nettools, layer(t,
		file{"agnhost", s.program("agnhost"), 0o755}, file{"agnhost-2", "agnhost", os.ModeSymlink},
		file{"localhost.crt", s.program("images/agnhost/porter/localhost.crt"), 0o644},
		file{"localhost.key", s.program("images/agnhost/porter/localhost.key"), 0o644},
	)}
	picture := func(animal string) standIn {
		html := s.program("images/" + animal + "/html/")
		page := layer(t, file{animal + ".jpg", filepath.Join(html, animal+".jpg"), 0o644}, file{"data.json", filepath.Join(html, "data.json"), 0o644})
		return standIn{append(slices.Clone(agnhost), page), v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"test-webserver"}}}
	}
	onBusybox := func(f file, config v1.Config) standIn { return standIn{[]v1.Layer{busybox, layer(t, f)}, config} }
	etcd := harness.ComponentProgram(t, pinned.EtcdRelease, "etcd")
	return map[string]standIn{
		"agnhost":           {agnhost, v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}}},
		"kitten":            picture("kitten"),
		"nautilus":          picture("nautilus"),
		"busybox":           {[]v1.Layer{busybox}, v1.Config{Cmd: []string{"sh"}}},
		"nonroot":           {[]v1.Layer{busybox}, v1.Config{Cmd: []string{"sh"}, User: "1234"}},
		"glibc-dns-testing": {[]v1.Layer{nettools}, v1.Config{Cmd: []string{"bash"}}},
		"nginx":             {[]v1.Layer{s.root(t, "nginx")}, v1.Config{Cmd: []string{"nginx", "-g", "daemon off;"}, StopSignal: "SIGQUIT"}},
		"pause":             {[]v1.Layer{layer(t, file{"pause", s.program("pause"), 0o755})}, v1.Config{Entrypoint: []string{"/pause"}, User: "65535:65535"}},
		"nonewprivs":        onBusybox(file{"usr/local/bin/nnp", s.program("nonewprivs"), 0o6755}, v1.Config{Cmd: []string{"nnp"}}),
		"etcd":              onBusybox(file{"usr/local/bin/etcd", etcd, 0o755}, v1.Config{}),
		"sample-apiserver":  onBusybox(file{"sample-apiserver", s.program("sample-apiserver"), 0o755}, v1.Config{Entrypoint: []string{"/sample-apiserver"}}),
	}
}

// loadImages puts the stand-ins on every node, under the names that e2e.test asks for, each with the extra layers on top.
func (s suite) loadImages(t *testing.T, server *harness.Server, extra ...v1.Layer) {
	standIns, images := s.standIns(t), map[name.Tag]v1.Image{}
	for _, reference := range strings.Fields(server.Command(s.program("e2e.test"), "--list-images").Must()) {
		tag, err := name.NewTag(reference)
		harness.Check(t, err)
		// Those on other registries are there to be refused.
		if stand, ok := standIns[path.Base(tag.RepositoryStr())]; ok && tag.RegistryStr() == "registry.k8s.io" {
			stand.layers = slices.Concat(stand.layers, extra)
			images[tag] = stand.image(t, tag)
		}
	}
	archive := filepath.Join(server.Dir, "images.tar")
	harness.Check(t, tarball.MultiWriteToFile(archive, images))
	t.Log(server.Slipway("image", "load", archive))
	harness.Check(t, os.Remove(archive))
}

// image carries its tag as a label, so that two tags of one stand-in are two images to a node.
func (s standIn) image(t *testing.T, tag name.Tag) v1.Image {
	s.config.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	s.config.Labels = map[string]string{"org.opencontainers.image.version": tag.TagStr()}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{Architecture: runtime.GOARCH, OS: "linux", RootFS: v1.RootFS{Type: "layers"}, Config: s.config})
	harness.Check(t, err)
	image, err = mutate.AppendLayers(image, s.layers...)
	harness.Check(t, err)
	return image
}

func (s suite) root(t *testing.T, name string) v1.Layer {
	content, err := os.ReadFile(filepath.Join(s.roots, name+".tar"))
	harness.Check(t, err)
	return static.NewLayer(content, types.DockerUncompressedLayer)
}

// file is a copy of source, or with the mode os.ModeSymlink a link to it.
type file struct {
	path, source string
	mode         os.FileMode
}

func layer(t *testing.T, files ...file) v1.Layer {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, f := range files {
		if f.mode == os.ModeSymlink {
			harness.Check(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: f.path, Linkname: f.source, Mode: 0o777}))
			continue
		}
		data, err := os.ReadFile(f.source)
		harness.Check(t, err)
		harness.Check(t, archive.WriteHeader(&tar.Header{Name: f.path, Mode: int64(f.mode), Size: int64(len(data))}))
		_, err = archive.Write(data)
		harness.Check(t, err)
	}
	harness.Check(t, archive.Close())
	return static.NewLayer(content.Bytes(), types.DockerUncompressedLayer)
}
