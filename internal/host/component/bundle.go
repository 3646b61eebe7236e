package component

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"

	"github.com/klauspost/compress/zstd"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// A bundle is a tar compressed with Zstandard: manifestName, and then each component's files below
// NAME@VERSION/. A last frame, of the kind that decompressors skip, holds the SHA-256 of all before it.
const (
	manifestName = "bundle.json"
	// sealHeader is a skippable frame's magic number and the length of a SHA-256, little-endian.
	sealHeader = "\x50\x2a\x4d\x18\x20\x00\x00\x00"
	sealSize   = int64(len(sealHeader) + sha256.Size)
)

type manifest struct {
	Architecture string             `json:"architecture"`
	Components   []pinned.Component `json:"components"`
}

// WriteBundle packs installed components for another host of this architecture. It only reads the cache.
func (c *Cache) WriteBundle(ctx context.Context, w io.Writer, components []pinned.Component) error {
	return seal(w, func(archive *tar.Writer) error {
		list, err := json.Marshal(manifest{runtime.GOARCH, components})
		if err != nil {
			return err
		}
		if err := pack(archive, manifestName, 0o644, int64(len(list)), bytes.NewReader(list)); err != nil {
			return err
		}
		for _, comp := range components {
			if err := packComponent(ctx, archive, comp, os.DirFS(c.path(componentEntry(comp)))); err != nil {
				return fmt.Errorf("packing %s: %w", comp, err)
			}
		}
		return nil
	})
}

func seal(w io.Writer, fill func(*tar.Writer) error) error {
	hash := sha256.New()
	compressed, err := zstd.NewWriter(io.MultiWriter(w, hash))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	if err = fill(archive); err == nil {
		err = archive.Close()
	}
	if err := errors.Join(err, compressed.Close()); err != nil {
		return err
	}
	_, err = w.Write(hash.Sum([]byte(sealHeader)))
	return err
}

func packComponent(ctx context.Context, archive *tar.Writer, comp pinned.Component, files fs.FS) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := files.Open(name)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // read only
		info, err := f.Stat()
		if err != nil {
			return err
		}
		return pack(archive, path.Join(comp.String(), name), info.Mode().Perm(), info.Size(), cancellable{ctx, f})
	})
}

// pack leaves out times and owners, so that the same programs give the same bundle.
func pack(archive *tar.Writer, name string, mode fs.FileMode, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(mode), Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

// cancellable is a reader that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.r.Read(p)
}
