package component

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// publish sends every download to a local server that has these files, by URL.
func (f *fixture) publish(files map[string]string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := files["https://"+r.Host+r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write([]byte(content))
	}))
	f.t.Cleanup(server.Close)
	f.client.Transport.(*http.Transport).DialTLSContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
}

func tgz(t *testing.T, names ...string) string {
	var buf bytes.Buffer
	zipped := gzip.NewWriter(&buf)
	w := tar.NewWriter(zipped)
	for _, name := range names {
		content := name[strings.LastIndex(name, "/")+1:]
		check.OK(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o4755, Size: int64(len(content))}))
		_, err := w.Write([]byte(content))
		check.OK(t, err)
	}
	check.OK(t, w.Close())
	check.OK(t, zipped.Close())
	return buf.String()
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestReleasesInstallInTheirMakersFormats(t *testing.T) {
	const arch, other = runtime.GOARCH, "0000000000000000000000000000000000000000000000000000000000000000"
	files := map[string]string{}
	add := func(dir, file, content, checksums, format string) {
		files[dir+file] = content
		files[dir+checksums] = strings.NewReplacer("SUM", sum(content), "FILE", file).Replace(format)
	}
	github := func(repo, v string) string { return "https://github.com/" + repo + "/releases/download/v" + v + "/" }
	for _, p := range []string{"kubelet", "kube-proxy"} {
		add("https://dl.k8s.io/v1.2.3/bin/linux/"+arch+"/", p, p, p+".sha256", "SUM")
	}
	add(github("etcd-io/etcd", "1.2.3"), "etcd-v1.2.3-linux-"+arch+".tar.gz", tgz(t, "etcd-v1.2.3/etcdctl", "etcd-v1.2.3/etcd", "etcd-v1.2.3/etcdutl"),
		"SHA256SUMS", other+"  etcd-v1.2.3-darwin.zip\nSUM  FILE\n")
	name := "containerd-static-1.2.3-linux-" + arch + ".tar.gz"
	add(github("containerd/containerd", "1.2.3"), name, tgz(t, "bin/ctr", "bin/containerd", "bin/containerd-shim-runc-v2"), name+".sha256sum", "SUM  FILE\n")
	add(github("opencontainers/runc", "1.2.3"), "runc."+arch, "runc",
		"runc.sha256sum", "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"+other+"  runc.s390x\nSUM  FILE\n-----BEGIN PGP SIGNATURE-----\n")
	name = "cni-plugins-linux-" + arch + "-v1.2.3.tgz"
	add(github("containernetworking/plugins", "1.2.3"), name, tgz(t, "./ptp", "./bridge", "./host-local", "./loopback", "./portmap"), name+".sha256", "SUM *FILE\n")
	name = "coredns_1.2.3_linux_" + arch + ".tgz"
	add(github("coredns/coredns", "1.2.3"), name, tgz(t, "coredns"), name+".sha256", "\uFEFFSUM  FILE\r\n")

	for _, name := range []string{pinned.KubernetesNode, pinned.Etcd, pinned.Containerd, pinned.Runc, pinned.CNIPlugins, pinned.CoreDNS} {
		f, c := newFixture(t, Conda, Release), pinned.Component{Name: name, Version: "1.2.3"}
		f.publish(files)
		_, err := f.Ensure(t.Context(), c)
		check.OK(t, err)
		o, err := lookup(c)
		check.OK(t, err)
		for _, p := range o.programs {
			if got := read(t, f.Program(c, p)); got != p {
				t.Errorf("%s holds %q", p, got)
			}
		}
		last := f.events[len(f.events)-2]
		if !slices.Equal(f.phases(), []Phase{Started, Downloading, Installed}) || last.Done == 0 || last.Done != last.Total {
			t.Errorf("%s: got the events %v", name, f.events)
		}
	}
}

func TestBadReleasesInstallNothing(t *testing.T) {
	o, err := lookup(pinned.CoreDNSRelease)
	check.OK(t, err)
	good, empty := tgz(t, "coredns"), tgz(t, "README")
	for want, release := range map[string]struct{ file, checksums string }{
		"but its makers publish": {good + "x", sum(good)},
		"no SHA-256 checksum":    {good, sum(good) + "  another.tgz"},
		"lacks coredns":          {empty, sum(empty)},
		"gzip: invalid header":   {"<html>sign in</html>", sum("<html>sign in</html>")},
		"is larger than":         {good, strings.Repeat("x", maxChecksumsSize+1)},
	} {
		f := newFixture(t, Release)
		f.publish(map[string]string{o.downloads[0].url: release.file, o.downloads[0].checksums: release.checksums})
		_, err := f.Ensure(t.Context(), pinned.CoreDNSRelease)
		check.ErrorSays(t, err, want)
		f.wantNothingInstalled()
	}
}
