package component

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var bundled = []pinned.Component{kubectl, pinned.RuncRelease}

func soundBundle(t *testing.T) []byte {
	t.Helper()
	f := newFixture(t)
	for path, content := range map[string]string{
		f.Program(kubectl, "kubectl"):                                         "the kubectl",
		f.Program(pinned.RuncRelease, "runc"):                                 "the runc",
		f.path(componentEntry(pinned.RuncRelease), libDir, "libseccomp.so.2"): "its library",
	} {
		check.OK(t, writeFile(path, 0o755, strings.NewReader(content)))
	}
	var bundle bytes.Buffer
	check.OK(t, f.WriteBundle(t.Context(), &bundle, bundled))
	return bundle.Bytes()
}

func (f *fixture) installBundle(ctx context.Context, bundle []byte, wanted ...pinned.Component) error {
	_, err := f.InstallBundle(ctx, io.NewSectionReader(bytes.NewReader(bundle), 0, int64(len(bundle))), wanted)
	return err
}

func TestBundleFillsAnotherCache(t *testing.T) {
	f, bundle := newFixture(t), soundBundle(t)
	check.ErrorSays(t, f.installBundle(t.Context(), bundle, kubectl, pinned.EtcdRelease), "does not hold etcd@")
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	check.ErrorSays(t, f.installBundle(interrupted, bundle), "canceled")
	f.wantNothingInstalled()

	check.OK(t, f.installBundle(t.Context(), bundle, kubectl))
	if !f.Has(kubectl) || f.Has(pinned.RuncRelease) {
		t.Error("want kubectl alone")
	}
	check.OK(t, f.installBundle(t.Context(), bundle))
	got := []string{read(t, f.Program(kubectl, "kubectl")), read(t, f.path(componentEntry(pinned.RuncRelease), libDir, "libseccomp.so.2"))}
	if !slices.Equal(got, []string{"the kubectl", "its library"}) {
		t.Errorf("the cache holds %q", got)
	}
	walk(t, f.path(componentsDir), func(path string, info fs.FileInfo) {
		if info.Mode().Perm() != 0o755 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
	})
}

func TestEveryDamageToABundleIsFoundByItsChecksum(t *testing.T) {
	f, sound := newFixture(t), soundBundle(t)
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1
		check.ErrorSays(t, f.installBundle(t.Context(), flipped), "checksum")
		check.ErrorSays(t, f.installBundle(t.Context(), sound[:i]), "checksum")
	}
	check.ErrorSays(t, f.installBundle(t.Context(), append(sound, '\n')), "checksum")
	f.wantNothingInstalled()
}

func TestBundleWithASoundChecksumAndBadContentInstallsNothing(t *testing.T) {
	f := newFixture(t)
	outside := filepath.Join(filepath.Dir(f.dir), "outside")
	kubectlDir, runc := kubectl.String(), pinned.RuncRelease.String()+pinned.BinDir+"/runc"
	list := manifest{runtime.GOARCH, bundled}
	for _, test := range []struct {
		list  manifest
		extra tar.Header
		want  string
	}{
		{list, tar.Header{Name: "../../../outside"}, "outside its components"},
		{list, tar.Header{Name: kubectlDir + "/../../../../outside"}, "outside its components"},
		{list, tar.Header{Name: outside}, "outside its components"},
		{list, tar.Header{Name: "etcd@3.6.17/etcd"}, "outside its components"},
		{list, tar.Header{Name: kubectlDir + "/link", Typeflag: tar.TypeSymlink, Linkname: outside}, "not a regular file"},
		{list, tar.Header{Name: kubectlDir + "/link", Typeflag: tar.TypeLink, Linkname: outside}, "not a regular file"},
		{list, tar.Header{Name: kubectlDir + pinned.BinDir + "/kubectl"}, "file exists"},
		{list, tar.Header{Name: runc + "x", Mode: 0o755}, "lacks the program runc"},
		{list, tar.Header{Name: runc, Mode: 0o644}, "lacks the program runc"},
		{manifest{"s390x", bundled}, tar.Header{Name: runc, Mode: 0o755}, `for "s390x"`},
		{manifest{runtime.GOARCH, []pinned.Component{{Name: "../..", Version: "1.2.3"}}}, tar.Header{Name: runc}, "not a component"},
		{manifest{runtime.GOARCH, []pinned.Component{{Name: "runc", Version: "1.2.3/../.."}}}, tar.Header{Name: runc}, "no version"},
	} {
		var bundle bytes.Buffer
		check.OK(t, seal(&bundle, func(archive *tar.Writer) error {
			text, err := json.Marshal(test.list)
			check.OK(t, err)
			check.OK(t, pack(archive, manifestName, 0o644, int64(len(text)), bytes.NewReader(text)))
			check.OK(t, pack(archive, kubectlDir+pinned.BinDir+"/kubectl", 0o755, 1, strings.NewReader("k")))
			return archive.WriteHeader(&test.extra)
		}))
		check.ErrorSays(t, f.installBundle(t.Context(), bundle.Bytes()), test.want)
		f.wantNothingInstalled()
		if _, err := os.Lstat(outside); err == nil {
			t.Fatalf("%q wrote outside the cache", test.extra.Name)
		}
	}
}
