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
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	maxManifestSize = 1 << 20
	maxBundleWindow = 128 << 20 // of the decompressor
	maxBundleSize   = 16 << 30  // unpacked
	maxBundleFiles  = 10_000
	bundleLock      = "bundle"
)

// InstallBundle installs the wanted components from a bundle or, if none are named, all that it
// holds, and returns them. Nothing is installed unless the whole bundle is sound.
func (c *Cache) InstallBundle(ctx context.Context, bundle *io.SectionReader, wanted []pinned.Component) ([]pinned.Component, error) {
	content, err := checkSeal(ctx, bundle)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(cancellable{ctx, content}, zstd.WithDecoderMaxWindow(maxBundleWindow))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	archive := tar.NewReader(decoder)
	held, err := readManifest(archive)
	if err != nil {
		return nil, err
	}
	if len(wanted) == 0 {
		wanted = held
	}
	if i := slices.IndexFunc(wanted, func(w pinned.Component) bool { return !slices.Contains(held, w) && !c.Has(w) }); i >= 0 {
		return nil, fmt.Errorf("it does not hold %s", wanted[i])
	}
	return wanted, c.installFrom(ctx, archive, held, slices.DeleteFunc(slices.Clone(wanted), c.Has))
}

// checkSeal returns what the checksum covers.
func checkSeal(ctx context.Context, bundle *io.SectionReader) (io.Reader, error) {
	size, last := bundle.Size()-sealSize, make([]byte, sealSize)
	if size > 0 {
		if _, err := bundle.ReadAt(last, size); err != nil {
			return nil, err
		}
	}
	want, sealed := bytes.CutPrefix(last, []byte(sealHeader))
	if !sealed {
		return nil, errors.New("it does not end with a checksum, so it is cut short, damaged or no bundle of components")
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, cancellable{ctx, io.NewSectionReader(bundle, 0, size)}); err != nil {
		return nil, err
	}
	if got := hash.Sum(nil); !bytes.Equal(got, want) {
		return nil, fmt.Errorf("it is damaged: its content has the checksum %x, and should have %x", got, want)
	}
	return io.NewSectionReader(bundle, 0, size), nil
}

func readManifest(archive *tar.Reader) ([]pinned.Component, error) {
	header, err := archive.Next()
	if err != nil {
		return nil, fmt.Errorf("reading its first file: %w", err)
	}
	if header.Name != manifestName {
		return nil, fmt.Errorf("it begins with %.100q instead of %s", header.Name, manifestName)
	}
	var m manifest
	if err := json.NewDecoder(io.LimitReader(archive, maxManifestSize)).Decode(&m); err != nil {
		return nil, fmt.Errorf("reading its %s: %w", manifestName, err)
	}
	if m.Architecture != runtime.GOARCH {
		return nil, fmt.Errorf("its programs are for %.20q, and this host is %s; make one on such a host with `slipway components bundle`", m.Architecture, runtime.GOARCH)
	}
	for _, comp := range m.Components {
		if _, err := lookup(comp); err != nil {
			return nil, fmt.Errorf("%w; take the bundle of this release", err)
		}
	}
	return m.Components, nil
}

// installFrom unpacks everything before the first component appears in the cache.
func (c *Cache) installFrom(ctx context.Context, archive *tar.Reader, held, absent []pinned.Component) error {
	unlock, err := c.lock(ctx, bundleLock)
	if err != nil {
		return err
	}
	defer unlock()
	dir := c.path(stagingDir, bundleLock)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the next sweep tries again
	if err := unpack(archive, dir, held, absent); err != nil {
		return err
	}
	for _, comp := range absent {
		if err := requirePrograms(filepath.Join(dir, comp.String()), comp); err != nil {
			return err
		}
	}
	for _, comp := range absent {
		_, err := c.once(ctx, componentEntry(comp), func(s staging) error {
			return errors.Join(os.Remove(s.out), os.Rename(filepath.Join(dir, comp.String()), s.out))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unpack makes regular files only, at paths without "..", so no entry can lead out of dir.
func unpack(archive *tar.Reader, dir string, held, absent []pinned.Component) error {
	room := int64(maxBundleSize)
	for range maxBundleFiles {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("unpacking it: %w", err)
		}
		owner := func(comp pinned.Component) bool { return strings.HasPrefix(header.Name, comp.String()+"/") }
		switch room -= header.Size; {
		case header.Typeflag != tar.TypeReg:
			return fmt.Errorf("it holds %.200q, which is not a regular file", header.Name)
		case !fs.ValidPath(header.Name) || !slices.ContainsFunc(held, owner):
			return fmt.Errorf("it holds %.200q, which is outside its components", header.Name)
		case room < 0:
			return fmt.Errorf("it unpacks to more than %d GiB", maxBundleSize>>30)
		case slices.ContainsFunc(absent, owner):
			if err := writeFile(filepath.Join(dir, header.Name), 0o644|fs.FileMode(header.Mode)&0o111, archive); err != nil {
				return fmt.Errorf("unpacking %.200q: %w", header.Name, err)
			}
		}
	}
	return fmt.Errorf("it holds more than %d files", maxBundleFiles)
}

func requirePrograms(dir string, comp pinned.Component) error {
	origin, err := lookup(comp)
	for _, program := range origin.programs {
		if info, err := os.Stat(filepath.Join(dir, pinned.BinDir, program)); err != nil || info.Mode() != 0o755 {
			return fmt.Errorf("it lacks the program %s of %s", program, comp)
		}
	}
	return err
}
