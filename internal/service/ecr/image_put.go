package ecr

import (
	"errors"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

var imageTagSyntax = lazy.Regexp(`^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,299}$`)

type putImageInput struct {
	repositoryRef
	ImageManifest          string `wire:",required"`
	ImageManifestMediaType string
	ImageTag               string
	ImageDigest            digest.Digest
}

type putImageOutput struct{ Image imageView }

func (s *Service) putImage(c *api.Call, in putImageInput) (out putImageOutput, err error) {
	r, err := s.open(c, "PutImage", in.repositoryRef)
	if err != nil {
		return out, err
	}
	if actual := digest.FromString(in.ImageManifest); in.ImageDigest != "" && in.ImageDigest != actual {
		return out, digestMismatch.Errorf("The manifest's digest is %s, which is not the imageDigest of the request.", actual)
	}
	img, changed, err := r.put(c, []byte(in.ImageManifest), in.ImageManifestMediaType, in.ImageTag)
	if err == nil && !changed {
		err = imageExists.Errorf("Image with digest '%s' and tag '%s' already exists in the repository with name '%s' in registry with id '%s'",
			img.Digest, in.ImageTag, r.Name, r.Scope.Account)
	}
	return putImageOutput{r.imageView(img, in.ImageTag)}, err
}

// put stores a manifest whose parts the repository has, and points the tag at it unless that is empty.
func (r repository) put(c *api.Call, text []byte, mediaType, tag string) (img storedImage, changed bool, err error) {
	m, err := parseManifest(text, mediaType)
	if err != nil {
		return img, false, err
	}
	if tag != "" && !imageTagSyntax.MatchString(tag) {
		return img, false, invalid("imageTag", "must satisfy the regular expression "+imageTagSyntax.String())
	}
	img, err = storedImages.Get(c.Tx, r.ID, digest.FromBytes(text))
	if changed = errors.Is(err, store.ErrNotFound); changed {
		img, err = r.insert(c, m, text)
	}
	if err != nil {
		return img, false, err
	}
	c.Tx.Notify(housekeeping, r.ID)
	if tag == "" {
		return img, changed, nil
	}
	changed, err = r.tag(c.Tx, img.image, tag)
	return img, changed, err
}

func (r repository) insert(c *api.Call, m manifest, text []byte) (storedImage, error) {
	img := storedImage{image{r.ID, digest.FromBytes(text), m.MediaType, m.artifactType(), m.Subject.Digest, 0, c.Now}, text}
	n, err := images.Count(c.Tx, "WHERE repository_id = $1", r.ID)
	if err != nil {
		return img, err
	}
	if err := imageQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return img, err
	}
	if isIndex(m.MediaType) {
		img.Size, err = r.claimImages(c.Tx, m.Manifests)
	} else {
		img.Size, err = r.claimLayers(c.Tx, m.parts())
	}
	if err != nil {
		return img, err
	}
	if err := storedImages.Insert(c.Tx, img); err != nil {
		return img, err
	}
	for _, part := range m.parts() {
		if err := imageParts.Put(c.Tx, imagePart{r.ID, img.Digest, part.Digest, isIndex(m.MediaType)}); err != nil {
			return img, err
		}
	}
	return img, nil
}

func (r repository) claimImages(tx *store.Tx, wanted []ocispec.Descriptor) (largest int64, err error) {
	for _, d := range wanted {
		child, err := images.Get(tx, r.ID, d.Digest)
		if errors.Is(err, store.ErrNotFound) {
			return 0, referencesNotFound.Errorf("The index needs the image %s, which the repository with name '%s' does not have", d.Digest, r.Name)
		} else if err != nil {
			return 0, err
		}
		largest = max(largest, child.Size)
	}
	return largest, nil
}

// claimLayers ends the layers' wait for a manifest: from now on they go when their last image does.
func (r repository) claimLayers(tx *store.Tx, wanted []ocispec.Descriptor) (total int64, err error) {
	for _, d := range wanted {
		l, err := layers.Get(tx, r.ID, d.Digest)
		switch missing := errors.Is(err, store.ErrNotFound); {
		case missing && len(d.URLs) > 0:
			continue // a foreign layer, which clients fetch from elsewhere
		case missing:
			return 0, layersNotFound.Errorf("Layers with digests '[%s]' required for pushing image into repository with name '%s' in the registry with id '%s' do not exist",
				d.Digest, r.Name, r.Scope.Account)
		case err != nil:
			return 0, err
		case l.Size != d.Size:
			return 0, invalid("imageManifest", "gives the wrong size for "+d.Digest.String())
		}
		l.KeptUntil = time.Time{}
		if err := layers.Update(tx, l); err != nil {
			return 0, err
		}
		total += l.Size
	}
	return total, nil
}

func (r repository) tag(tx *store.Tx, img image, tag string) (changed bool, err error) {
	switch old, err := imageTags.Get(tx, r.ID, tag); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil || old.Digest == img.Digest:
		return false, err
	case !r.mayMove(tag):
		return false, tagExists.Errorf("The image tag '%s' already exists in the '%s' repository and cannot be overwritten because the tag is immutable.", tag, r.Name)
	}
	tags, err := img.tags(tx)
	if err != nil {
		return false, err
	}
	if err := tagsPerImageQuota.Check(tx, len(tags)+1, limitExceeded); err != nil {
		return false, err
	}
	return true, imageTags.Put(tx, imageTag{r.ID, tag, img.Digest})
}
