package ecr

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"

	"cuelabs.dev/go/oci/ociregistry"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// content is a manifest or a layer on its way out.
type content struct {
	io.Reader
	io.Closer
	descriptor ocispec.Descriptor
}

func (c content) Descriptor() ocispec.Descriptor { return c.descriptor }

func (i storedImage) descriptor() ocispec.Descriptor {
	return ocispec.Descriptor{MediaType: i.MediaType, Digest: i.Digest, Size: int64(len(i.Manifest))}
}

func (x *exchange) manifest(path string, id imageID) (content, error) {
	var img storedImage
	err := x.read("BatchGetImage", path, func(c *api.Call, r repository) (err error) {
		img, err = r.resolve(c.Tx, id)
		return err
	})
	text := io.NopCloser(bytes.NewReader(img.Manifest))
	return content{text, text, img.descriptor()}, err
}

func (x *exchange) GetManifest(_ context.Context, path string, d digest.Digest) (ociregistry.BlobReader, error) {
	return x.manifest(path, imageID{ImageDigest: d})
}

func (x *exchange) GetTag(_ context.Context, path, tag string) (ociregistry.BlobReader, error) {
	return x.manifest(path, imageID{ImageTag: tag})
}

func (x *exchange) ResolveManifest(_ context.Context, path string, d digest.Digest) (ocispec.Descriptor, error) {
	m, err := x.manifest(path, imageID{ImageDigest: d})
	return m.descriptor, err
}

func (x *exchange) ResolveTag(_ context.Context, path, tag string) (ocispec.Descriptor, error) {
	m, err := x.manifest(path, imageID{ImageTag: tag})
	return m.descriptor, err
}

func (x *exchange) PushManifest(_ context.Context, path, tag string, text []byte, mediaType string) (ocispec.Descriptor, error) {
	var img storedImage
	err := x.write("PutImage", path, func(c *api.Call, r repository) (err error) {
		img, _, err = r.put(c, text, mediaType, tag)
		return err
	})
	return img.descriptor(), err
}

func (x *exchange) DeleteManifest(_ context.Context, path string, d digest.Digest) error {
	return x.remove(path, imageID{ImageDigest: d})
}

func (x *exchange) DeleteTag(_ context.Context, path, tag string) error {
	return x.remove(path, imageID{ImageTag: tag})
}

func (x *exchange) remove(path string, id imageID) error {
	return x.write("BatchDeleteImage", path, func(c *api.Call, r repository) error {
		_, err := r.remove(c.Tx, id)
		return err
	})
}

func (x *exchange) Tags(_ context.Context, path, after string) iter.Seq2[string, error] {
	var tags []string
	err := x.read("ListImages", path, func(c *api.Call, r repository) (err error) {
		tags, err = store.Values[string](c.Tx, "SELECT tag FROM ecr_image_tags WHERE repository_id = $1 AND tag > $2 ORDER BY tag", r.ID, after)
		if errors.Is(err, store.ErrBadText) {
			return invalid("last", "must be a tag")
		}
		return err
	})
	return sequence(tags, err)
}

func (x *exchange) Referrers(_ context.Context, path string, subject digest.Digest, artifactType string) iter.Seq2[ocispec.Descriptor, error] {
	var found []ocispec.Descriptor
	err := x.read("BatchGetImage", path, func(c *api.Call, r repository) error {
		artifacts, err := storedImages.All(c.Tx, "WHERE repository_id = $1 AND subject = $2 ORDER BY digest", r.ID, subject)
		if err != nil {
			return err
		}
		found, err = referrers(artifacts, artifactType)
		return err
	})
	return sequence(found, err)
}

func referrers(artifacts []storedImage, artifactType string) (found []ocispec.Descriptor, err error) {
	for _, a := range artifacts {
		if artifactType != "" && artifactType != a.ArtifactType {
			continue
		}
		m, err := parseManifest(a.Manifest, a.MediaType)
		if err != nil {
			return nil, err
		}
		d := a.descriptor()
		d.ArtifactType, d.Annotations = a.ArtifactType, m.Annotations
		found = append(found, d)
	}
	return found, nil
}

func (x *exchange) Repositories(context.Context, string) iter.Seq2[string, error] {
	return ociregistry.ErrorSeq[string](api.NotBuilt("the registry's catalog; use `aws ecr describe-repositories`"))
}

func sequence[T any](items []T, err error) iter.Seq2[T, error] {
	if err != nil {
		return ociregistry.ErrorSeq[T](err)
	}
	return ociregistry.SliceSeq(items)
}
