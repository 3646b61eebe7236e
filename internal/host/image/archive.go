package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	maxEntries      = 20_000
	maxDocumentSize = 4 << 20 // containerd's limit for a manifest
	maxLinks        = 8
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// archive is a tar file unpacked into a directory. Its files are stored under
// their digests, so the names in it never reach the file system.
type archive struct {
	dir   string
	files map[string]v1.Descriptor // by name
	links map[string]string
	sizes map[v1.Hash]int64
}

func newArchive(dir string) *archive {
	return &archive{dir: dir, files: map[string]v1.Descriptor{}, links: map[string]string{}, sizes: map[v1.Hash]int64{}}
}

func (a *archive) blobPath(digest v1.Hash) string { return filepath.Join(a.dir, digest.Hex) }

func (a *archive) unpack(r io.Reader) error {
	stream, err := gunzipIfNeeded(r)
	if err != nil {
		return damaged(err)
	}
	entries := tar.NewReader(stream)
	for n := 0; n <= maxEntries; n++ {
		h, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, stream) // gzip's checksum comes last
			return damaged(err)
		case n == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return errors.New("it is not a tar file, plain or gzipped")
		case err != nil:
			return damaged(err)
		}
		if err := a.add(h, entries); err != nil {
			return err
		}
	}
	return fmt.Errorf("it has more than %d entries", maxEntries)
}

func gunzipIfNeeded(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	if start, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func damaged(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut short")
	}
	return fmt.Errorf("it is damaged: %w", err)
}

// nameWithDigest matches the names that OCI layouts and Docker give to a file after its content.
var nameWithDigest = regexp.MustCompile(`^(?:blobs/sha256/|sha256:)([0-9a-f]{64})$|^([0-9a-f]{64})\.json$`)

func (a *archive) add(h *tar.Header, content io.Reader) error {
	name := cleanName(h.Name)
	switch h.Typeflag {
	case tar.TypeSymlink: // Docker links to a layer that it has already written
		a.links[name] = cleanName(path.Join(path.Dir(name), h.Linkname))
	case tar.TypeLink:
		a.links[name] = cleanName(h.Linkname)
	case tar.TypeReg:
		d, err := a.store(content)
		if err != nil {
			return err
		}
		if m := nameWithDigest.FindStringSubmatch(name); m != nil && m[1]+m[2] != d.Digest.Hex {
			return fmt.Errorf("it is damaged: %s does not match its digest", name)
		}
		a.files[name] = d
	}
	return nil
}

func cleanName(name string) string { return path.Clean("/" + name)[1:] }

func (a *archive) store(content io.Reader) (v1.Descriptor, error) {
	f, err := os.CreateTemp(a.dir, "part")
	if err != nil {
		return v1.Descriptor{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(f, hash), content)
	if _, ours := errors.AsType[*os.PathError](err); !ours {
		err = damaged(err)
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return v1.Descriptor{}, err
	}
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}
	a.sizes[digest] = size
	return v1.Descriptor{Digest: digest, Size: size}, os.Rename(f.Name(), a.blobPath(digest))
}

// file looks up a name, following links.
func (a *archive) file(name string) (v1.Descriptor, bool) {
	name = cleanName(name)
	for range maxLinks {
		if target, ok := a.links[name]; ok {
			name = target
		}
	}
	d, ok := a.files[name]
	return d, ok
}

// check makes sure that the archive holds what d describes.
func (a *archive) check(what string, d v1.Descriptor) error {
	switch size, ok := a.sizes[d.Digest]; {
	case !ok:
		return fmt.Errorf("the %s %s is missing", what, d.Digest)
	case size != d.Size:
		return fmt.Errorf("the %s %s has %d bytes and should have %d", what, d.Digest, size, d.Size)
	}
	return nil
}

// decode reads one of the archive's JSON documents.
func decode[T any](a *archive, what string, d v1.Descriptor) (document T, err error) {
	if err := a.check(what, d); err != nil {
		return document, err
	}
	if d.Size > maxDocumentSize {
		return document, fmt.Errorf("the %s is larger than %d bytes", what, maxDocumentSize)
	}
	data, err := os.ReadFile(a.blobPath(d.Digest))
	if err != nil {
		return document, err
	}
	if what == ociIndexFile || what == dockerManifestFile {
		// Only the tables of contents may be mended, as nodes get all else byte for byte.
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return document, fmt.Errorf("the %s is not valid: %w", what, err)
	}
	return document, nil
}
