package image

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// The files of a layer in the component cache.
const (
	layerFile      = "layer.tar"
	descriptorFile = "descriptor.json"
)

// layerSpec selects files from a base layer or a component.
type layerSpec struct {
	from, name string
	holds      func(path string) bool // for a directory, false leaves out all below it
}

// hostLayer is the base layer without what changes from one build of Slipway to the next.
// Every image has it: kube-proxy runs nft, and several programs need the loader.
func hostLayer(base string) layerSpec {
	return layerSpec{base, "layer-host", func(p string) bool { return p != component.SlipwayPath && p != component.MarkerDir }}
}

func programLayer(from string, programs ...string) layerSpec {
	return layerSpec{from, "layer-" + strings.Join(programs, "+"), func(p string) bool {
		leadsToBinDir := strings.HasPrefix(pinned.BinDir+"/", p+"/")
		return leadsToBinDir || (path.Dir(p) == pinned.BinDir && slices.Contains(programs, path.Base(p)))
	}}
}

func (l layerSpec) ensure(ctx context.Context, cache *component.Cache) (object, error) {
	dir, err := cache.Derive(ctx, l.from, l.name, l.write)
	if err != nil {
		return object{}, err
	}
	data, err := os.ReadFile(filepath.Join(dir, descriptorFile))
	if err != nil {
		return object{}, err
	}
	o := object{path: filepath.Join(dir, layerFile)}
	return o, json.Unmarshal(data, &o.Descriptor)
}

// write does not compress: the layer never leaves the host, and a starting node would wait for gunzip.
func (l layerSpec) write(dir string) error {
	hash := sha256.New()
	size, err := writeDurably(filepath.Join(dir, layerFile), 0o644, func(w io.Writer) error {
		return l.archive(io.MultiWriter(w, hash))
	})
	if err != nil {
		return err
	}
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}
	_, err = writeDurably(filepath.Join(dir, descriptorFile), 0o644, func(w io.Writer) error {
		return json.NewEncoder(w).Encode(v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: digest, Size: size})
	})
	return err
}

// archive is deterministic: names come in order, with no times and no owners.
func (l layerSpec) archive(w io.Writer) error {
	tree, out := os.DirFS(l.from), tar.NewWriter(w)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case l.holds("/" + name):
			return addEntry(out, tree, name)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	return errors.Join(err, out.Close())
}

func addEntry(out *tar.Writer, tree fs.FS, name string) error {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return err
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: time.Unix(0, 0)}
	if info.Mode()&fs.ModeSticky != 0 {
		h.Mode |= 0o1000
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		h.Typeflag, h.Name = tar.TypeDir, name+"/"
		return out.WriteHeader(h)
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = fs.ReadLink(tree, name); err != nil {
			return err
		}
		return out.WriteHeader(h)
	}
	h.Typeflag, h.Size = tar.TypeReg, info.Size()
	f, err := tree.Open(name)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // read only
	if err := out.WriteHeader(h); err != nil {
		return err
	}
	_, err = io.Copy(out, f)
	return err
}

// writeDurably returns the file's size once it is on the disk.
func writeDurably(path string, mode fs.FileMode, write func(io.Writer) error) (int64, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, mode)
	if err != nil {
		return 0, err
	}
	err = write(f)
	size, seekErr := f.Seek(0, io.SeekCurrent)
	return size, errors.Join(err, seekErr, f.Chmod(mode), f.Sync(), f.Close())
}
