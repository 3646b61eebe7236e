package ecr

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const failureReferenced = "ImageReferencedByManifestList"

type batchDeleteInput struct {
	repositoryRef
	ImageIDs []imageID `wire:",required"`
}

type batchDeleteOutput struct {
	ImageIDs []imageID      `wire:",always"`
	Failures []imageFailure `wire:",always"`
}

func (s *Service) batchDeleteImage(c *api.Call, in batchDeleteInput) (out batchDeleteOutput, err error) {
	r, err := s.open(c, "BatchDeleteImage", in.repositoryRef)
	if err != nil {
		return out, err
	}
	if err := checkBatch("imageIds", len(in.ImageIDs)); err != nil {
		return out, err
	}
	// An index that comes later in the batch frees its images for the next round.
	for pending, before := in.ImageIDs, -1; len(out.ImageIDs) > before; {
		before, out.Failures = len(out.ImageIDs), nil
		var failed []imageID
		for _, id := range pending {
			removed, err := r.remove(c.Tx, id)
			if failure, ok := errors.AsType[*imageFailure](err); ok {
				failed, out.Failures = append(failed, id), append(out.Failures, *failure)
			} else if err != nil {
				return out, err
			}
			out.ImageIDs = append(out.ImageIDs, removed...)
		}
		pending = failed
	}
	return out, nil
}

// remove takes a tag away, and the image with its last tag. Given only a digest, it takes the image
// with all its tags. An image stays while an index needs it.
func (r repository) remove(tx *store.Tx, id imageID) ([]imageID, error) {
	img, err := r.resolve(tx, id)
	if err != nil {
		return nil, err
	}
	tags, err := img.tags(tx)
	if err != nil {
		return nil, err
	}
	indexes, err := imageParts.All(tx, "WHERE repository_id = $1 AND part = $2 AND is_image ORDER BY digest LIMIT 1", r.ID, img.Digest)
	switch {
	case err != nil:
		return nil, err
	case id.ImageTag != "" && (len(tags) > 1 || len(indexes) > 0):
		return []imageID{{img.Digest, id.ImageTag}}, imageTags.Delete(tx, r.ID, id.ImageTag)
	case len(indexes) > 0:
		return nil, &imageFailure{id, failureReferenced, "Requested image referenced by manifest list: [" + indexes[0].Digest.String() + "]"}
	}
	tx.Notify(housekeeping, layersKey)
	return taggedImage{img.image, tags}.ids(), images.Delete(tx, r.ID, img.Digest)
}
