package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// wantServed pulls all of ref, checking every digest, and compares it with want.
func wantServed(t *testing.T, s *Store, ref string, want v1.Image) {
	t.Helper()
	img, err := pullImage(s, ref)
	if err != nil {
		t.Fatalf("pulling %s: %v", ref, err)
	}
	if check.Must(img.ConfigName()) != check.Must(want.ConfigName()) {
		t.Errorf("%s is another image", ref)
	}
	if err := validate.Image(img, validate.Fast); err != nil {
		t.Errorf("%s: %v", ref, err)
	}
	for i, layer := range check.Must(img.Layers()) {
		if digest, _, err := v1.SHA256(check.Must(layer.Uncompressed())); err != nil || digest != check.Must(want.ConfigFile()).RootFS.DiffIDs[i] {
			t.Errorf("layer %d of %s has the digest %s: %v", i, ref, digest, err)
		}
	}
}

func TestDockerArchiveWithSeveralImagesAndTags(t *testing.T) {
	opts, a, b := newOptions(t), newImage(runtime.GOARCH), newImage(runtime.GOARCH)
	images := map[string]v1.Image{"app:v1": a, "team/app:latest": a, "localhost:5000/b:2": b}
	loaded := load(t, check.Must(Open(opts)), gzipped(dockerSave(images).tar()))

	var names []string
	restarted := check.Must(Open(opts))
	for _, l := range loaded {
		names = append(names, l.Name)
		want := a
		if strings.HasPrefix(l.Name, "localhost") {
			want = b
		}
		wantServed(t, restarted, l.Name, want)
		wantServed(t, restarted, l.Name+"@"+l.Digest, want)
	}
	slices.Sort(names)
	if diff := cmp.Diff([]string{"docker.io/library/app:v1", "docker.io/team/app:latest", "localhost:5000/b:2"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestClassicDockerArchiveWithPlainAndLinkedLayers(t *testing.T) {
	s, img := check.Must(Open(newOptions(t))), newImage(runtime.GOARCH)
	layers, config := check.Must(img.Layers()), check.Must(img.ConfigName()).Hex+".json"
	load(t, s, files{
		"manifest.json": fmt.Appendf(nil, "\uFEFF[{\"Config\":%q,\"RepoTags\":[\"app\"],\"Layers\":[\"a/layer.tar\",\"c/layer.tar\"]}]\r\n", config),
		config:          check.Must(img.RawConfigFile()),
		"a/layer.tar":   check.Must(io.ReadAll(check.Must(layers[0].Uncompressed()))),
		"b/layer.tar":   check.Must(io.ReadAll(check.Must(layers[1].Uncompressed()))),
		"c/layer.tar":   []byte("-> ../b/layer.tar"),
	}.tar())
	wantServed(t, s, "app:latest", img)
}

func TestIndexKeepsItsDigestAndNeedsOnlyThisPlatform(t *testing.T) {
	s, ours, other := check.Must(Open(newOptions(t))), newImage(runtime.GOARCH), newImage("s390x")
	index := newIndex(other, ours)
	archive := ociLayout(t, "example.com/app:v1", index)
	delete(archive, blobName(check.Must(other.Digest())))

	manifest := check.Must(ours.Manifest())
	size := check.Must(index.Size()) + check.Must(ours.Size()) + manifest.Config.Size + manifest.Layers[0].Size + manifest.Layers[1].Size
	want := []Loaded{{Name: "example.com/app:v1", Digest: check.Must(index.Digest()).String(), Size: size}}
	if diff := cmp.Diff(want, load(t, s, archive.tar())); diff != "" {
		t.Error(diff)
	}
	for _, ref := range []string{":v1", "@" + want[0].Digest, "@" + check.Must(ours.Digest()).String()} {
		wantServed(t, s, "example.com/app"+ref, ours)
	}
}

func TestReloadingATagReplacesItAndFreesItsBlobs(t *testing.T) {
	opts, old, kept, fresh := newOptions(t), newImage(runtime.GOARCH), newImage(runtime.GOARCH), newImage(runtime.GOARCH)
	s := check.Must(Open(opts))
	load(t, s, dockerSave(map[string]v1.Image{"app:v1": old, "app:v2": kept, "other:v1": kept}).tar())
	load(t, s, dockerSave(map[string]v1.Image{"app:v1": fresh, "other:v1": fresh}).tar())

	wantServed(t, s, "app:v1", fresh)
	wantServed(t, s, "app:v2", kept)
	if blobs := check.Must(os.ReadDir(filepath.Join(opts.Dir, blobsDir))); len(blobs) != 8 {
		t.Errorf("%d blobs are stored; two images have 8", len(blobs))
	}
}

func TestBadArchivesAreRefusedInOneSentenceAndStoreNothing(t *testing.T) {
	img := newImage(runtime.GOARCH)
	layer := check.Must(check.Must(img.Layers())[0].Digest())
	oci, docker := ociLayout(t, "app:v1", img), dockerSave(map[string]v1.Image{"app:v1": img})
	with := func(f files, name string, content []byte) []byte {
		f = maps.Clone(f)
		if f[name] = content; content == nil {
			delete(f, name)
		}
		return f.tar()
	}
	zipped := gzipped(oci.tar())
	badChecksum := slices.Clone(zipped)
	badChecksum[len(zipped)-6] ^= 1
	crowded := files{}
	for i := range maxEntries + 1 {
		crowded[fmt.Sprint(i)] = []byte("-> x")
	}
	cases := []struct {
		archive []byte
		want    string
	}{
		{nil, "neither the index.json"},
		{[]byte("FROM scratch\n"), "not a tar file"},
		{bytes.Repeat([]byte("text "), 1000), "not a tar file"},
		{files{"etc/passwd": {}}.tar(), "neither the index.json"},
		{oci.tar()[:600], "cut short"},
		{zipped[:len(zipped)-3], "cut short"},
		{badChecksum, "invalid checksum"},
		{crowded.tar(), "more than 20000 entries"},
		{with(oci, blobName(layer), []byte("other")), "does not match its digest"},
		{with(oci, blobName(layer), nil), "layer " + layer.String() + " is missing"},
		{with(oci, "./index.json", []byte("{")), "index.json is not valid"},
		{with(oci, "./index.json", []byte("{}")), "holds no image"},
		{with(oci, "./index.json", make([]byte, maxDocumentSize+1)), "larger than"},
		{with(docker, layer.Hex+".tar.gz", gzipped([]byte("other"))), "does not match its digest"},
		{with(docker, layer.Hex+".tar.gz", nil), "is missing"},
		{ociLayout(t, "latest", img).tar(), "has no name"},
		{ociLayout(t, "App:v1", img).tar(), "is not an image name"},
		{ociLayout(t, "app@"+layer.String(), img).tar(), "has the digest"},
		{ociLayout(t, "registry.slipway.internal/pause:v1", img).tar(), "kept for Slipway's own images"},
		{ociLayout(t, "app:v1", newIndex(newImage("s390x"))).tar(), "it is for linux/s390x"},
		{dockerSave(map[string]v1.Image{"good:v1": img, "bad:v1": newImage("s390x")}).tar(), "it is for linux/s390x"},
	}
	opts := newOptions(t)
	s := check.Must(Open(opts))
	load(t, s, dockerSave(map[string]v1.Image{"app:v1": newImage(runtime.GOARCH)}).tar())
	before := readTree(opts.Dir)
	for _, c := range cases {
		_, err := s.Load(t.Context(), bytes.NewReader(c.archive))
		check.ErrorSays(t, err, c.want)
		if !errors.Is(err, ErrBadArchive) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q is not one line that blames the archive", err)
		}
		if !maps.EqualFunc(before, readTree(opts.Dir), bytes.Equal) {
			t.Fatalf("the store changed after %v", err)
		}
	}
}

func TestCancelledLoadIsNotTheArchivesFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := check.Must(Open(newOptions(t))).Load(ctx, bytes.NewReader(ociLayout(t, "app:v1", newImage(runtime.GOARCH)).tar()))
	if !errors.Is(err, context.Canceled) || errors.Is(err, ErrBadArchive) {
		t.Errorf("got %v", err)
	}
}

func TestOpenRemovesWhatACrashLeft(t *testing.T) {
	opts := newOptions(t)
	check.Must(Open(opts))
	for _, dir := range []string{incomingDir, blobsDir} {
		orPanic(os.WriteFile(filepath.Join(opts.Dir, dir, "leftover"), nil, 0o600))
	}
	check.Must(Open(opts))
	if left := readTree(opts.Dir); len(left) > 0 {
		t.Errorf("%v remain", left)
	}
}
