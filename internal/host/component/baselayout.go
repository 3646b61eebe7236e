package component

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// SlipwayPath is where the base layer holds Slipway itself.
const SlipwayPath = pinned.BinDir + "/slipway"

// MarkerDir holds an empty file with the base layer's name, which tells what a machine runs on.
const MarkerDir = "/usr/lib/slipway-base"

// libDir holds every library, in the base layer and in components. With the links below,
// each distribution's loader searches it without a cache. Components write only below real
// directories, since a directory in one overlay layer hides a link in the layers under it.
const libDir = "/usr/lib"

// baseFile is one name in the base layer.
type baseFile struct {
	mode    fs.FileMode
	from    string // the host's file to copy
	content string // otherwise the text, or a link's target
}

// layout is the whole base layer, by absolute path.
type layout map[string]baseFile

// skeleton is the part that owes nothing to the host.
func skeleton() layout {
	text := func(s string) baseFile { return baseFile{mode: 0o644, content: s} }
	link := func(to string) baseFile { return baseFile{mode: fs.ModeSymlink, content: to} }
	l := layout{
		"/bin": link("usr/bin"), "/sbin": link("usr/bin"), "/usr/sbin": link("bin"),
		"/lib": link("usr/lib"), "/lib64": link("usr/lib"), "/usr/lib64": link("lib"),
		"/var/run": link("../run"),
		"/tmp":     {mode: fs.ModeDir | fs.ModeSticky | 0o777},
		"/var/tmp": {mode: fs.ModeDir | fs.ModeSticky | 0o777},

		"/etc/passwd":        text("root:x:0:0:root:/root:/sbin/nologin\nnobody:x:65534:65534:nobody:/:/sbin/nologin\n"),
		"/etc/group":         text("root:x:0:\nnobody:x:65534:\n"),
		"/etc/os-release":    text("NAME=\"Slipway\"\nID=slipway\nPRETTY_NAME=\"Slipway\"\n"),
		"/etc/nsswitch.conf": text("passwd: files\ngroup: files\nprotocols: files\nhosts: files dns\n"),
		// Without these names nft prints numbers, and a restarted kube-proxy empties its Service maps.
		"/etc/protocols": text("ip 0 IP\nicmp 1 ICMP\ntcp 6 TCP\nudp 17 UDP\nipv6 41 IPv6\nipv6-icmp 58 IPv6-ICMP\nsctp 132 SCTP\n"),
	}
	for _, dir := range []string{"/dev", "/home", "/mnt", "/opt", "/proc", "/root", "/run", "/sys", libDir, "/var/lib", "/var/log"} {
		l[dir] = baseFile{mode: fs.ModeDir | 0o755}
	}
	return l
}

// planBase lays out the programs, given by their path in the layer, with all that they load.
func planBase(ctx context.Context, programs map[string]string) (layout, error) {
	l := skeleton()
	for _, to := range slices.Sorted(maps.Keys(programs)) {
		needs, err := linkageOf(ctx, programs[to])
		if err != nil {
			return nil, err
		}
		l[to] = baseFile{mode: 0o755, from: programs[to]}
		l.add(needs)
	}
	return l, nil
}

func (l layout) add(needs linkage) {
	if needs.loader == "" {
		return
	}
	loader := needs.loader
	if slices.Contains([]string{"/lib", "/lib64", "/usr/lib64"}, path.Dir(loader)) {
		loader = path.Join(libDir, path.Base(loader))
	}
	l[loader] = baseFile{mode: 0o755, from: needs.loader}
	for soname, from := range needs.libraries {
		l[path.Join(libDir, soname)] = baseFile{mode: 0o755, from: from}
	}
	libc, ok := needs.libraries["libc.so.6"]
	if !ok {
		return
	}
	// The kubelet and runc are linked against an older glibc, which kept these parts separate.
	for _, soname := range []string{"libpthread.so.0", "libresolv.so.2", "libdl.so.2", "librt.so.1", "libnss_files.so.2", "libnss_dns.so.2"} {
		from := filepath.Join(filepath.Dir(libc), soname)
		if _, err := os.Stat(from); err == nil {
			l[path.Join(libDir, soname)] = baseFile{mode: 0o755, from: from}
		}
	}
}

func (f baseFile) open() (io.ReadCloser, error) {
	if f.from != "" {
		return os.Open(f.from)
	}
	return io.NopCloser(strings.NewReader(f.content)), nil
}

// digest covers every name, mode and byte, and nothing about where they came from.
func (l layout) digest() (string, error) {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(l)) {
		content, err := l[name].open()
		if err != nil {
			return "", err
		}
		size, err := io.Copy(hash, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return "", err
		}
		_, _ = fmt.Fprintf(hash, "\x00%s\x00%o\x00%d\x00", name, l[name].mode, size)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

func (l layout) write(root string) error {
	for name, f := range l {
		if err := f.write(filepath.Join(root, name)); err != nil {
			return err
		}
	}
	return nil
}

func (f baseFile) write(to string) error {
	switch f.mode.Type() {
	case fs.ModeDir:
		return errors.Join(mkdirAll(to), os.Chmod(to, f.mode))
	case fs.ModeSymlink:
		return errors.Join(mkdirAll(filepath.Dir(to)), os.Symlink(f.content, to))
	}
	content, err := f.open()
	if err != nil {
		return err
	}
	return errors.Join(writeFile(to, f.mode, content), content.Close())
}
