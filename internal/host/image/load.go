package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// Loaded is one name that an archive gave to an image.
type Loaded struct {
	Name   string `json:"name"`   // in full, such as docker.io/library/app:v1
	Digest string `json:"digest"` // of its manifest, or of its index if it has one
	Size   int64  `json:"size"`
}

func (r record) loaded() Loaded {
	l := Loaded{Name: r.name(), Digest: r.digest()}
	for _, d := range r.Content {
		l.Size += d.Size
	}
	return l
}

// ErrBadArchive matches the errors of Load that are the archive's fault.
var ErrBadArchive = errors.New("the image archive cannot be loaded")

// Load stores every image in an OCI layout tar or a `docker save` archive, gzipped or not,
// replacing images of the same names. After an error, nothing of the archive is stored.
func (s *Store) Load(ctx context.Context, r io.Reader) ([]Loaded, error) {
	dir, err := os.MkdirTemp(filepath.Join(s.library.dir, incomingDir), "")
	if err != nil {
		return nil, fmt.Errorf("storing the image archive: %w", err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Open tries again

	a := newArchive(dir)
	records, err := a.read(contextReader{ctx, r})
	if _, ours := errors.AsType[*fs.PathError](err); ctx.Err() != nil || ours {
		return nil, fmt.Errorf("storing the image archive: %w", cmp.Or(context.Cause(ctx), err))
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadArchive, err)
	}
	defer s.announce()
	if err := s.store(ctx, a, records); err != nil {
		return nil, fmt.Errorf("storing the image archive: %w", err)
	}
	loaded := make([]Loaded, len(records))
	for i, r := range records {
		loaded[i] = r.loaded()
	}
	return loaded, nil
}

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// listed is an image as an archive's table of contents has it.
type listed struct {
	name string // empty if it has none
	root v1.Descriptor
}

// read unpacks the archive and checks every image in it.
func (a *archive) read(r io.Reader) ([]record, error) {
	if err := a.unpack(r); err != nil {
		return nil, err
	}
	images, err := a.contents()
	if err != nil {
		return nil, err
	}
	if len(images) == 0 {
		return nil, errors.New("it holds no image")
	}
	var records []record
	for _, img := range images {
		rec, err := a.recordOf(img)
		if err != nil {
			return nil, err
		}
		switch i := slices.IndexFunc(records, func(r record) bool { return r.name() == rec.name() }); {
		case i < 0:
			records = append(records, rec)
		case records[i].digest() != rec.digest():
			return nil, fmt.Errorf("it has two different images named %s", rec.name())
		}
	}
	return records, nil
}

// contents prefers the OCI index, which keeps an image's digest. Some
// tools write both tables, and the full names in Docker's only.
func (a *archive) contents() ([]listed, error) {
	_, oci := a.file(ociIndexFile)
	_, docker := a.file(dockerManifestFile)
	if oci {
		images, err := a.ociContents()
		named := len(images) > 0 && !slices.ContainsFunc(images, func(l listed) bool { return l.name == "" })
		if err != nil || named || !docker {
			return images, err
		}
	}
	if docker {
		return a.dockerContents()
	}
	return nil, fmt.Errorf("it has neither the %s of an OCI layout nor the %s of `docker save`", ociIndexFile, dockerManifestFile)
}

func (a *archive) recordOf(img listed) (record, error) {
	if img.name == "" {
		return record{}, fmt.Errorf("the image %s has no name; save it under one such as app:v1", img.root.Digest)
	}
	name, err := reference.ParseNormalizedNamed(img.name)
	if err != nil {
		return record{}, fmt.Errorf("%q is not an image name: %w", img.name, err)
	}
	rec := record{Repository: name.Name()}
	if isSystem(rec.Repository) {
		return record{}, fmt.Errorf("%s is under %s, which is kept for Slipway's own images", name, pinned.Registry)
	}
	if tagged, ok := reference.TagNameOnly(name).(reference.Tagged); ok {
		rec.Tag = tagged.Tag()
	}
	if digested, ok := name.(reference.Digested); ok && digested.Digest().String() != img.root.Digest.String() {
		return record{}, fmt.Errorf("the image named %s has the digest %s", name, img.root.Digest)
	}
	if rec.Content, err = a.content(img.root, 0); err != nil {
		return record{}, fmt.Errorf("%s: %w", name, err)
	}
	return rec, nil
}
