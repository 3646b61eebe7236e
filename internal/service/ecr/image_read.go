package ecr

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// active is the status of every image, since none is ever archived.
const active = "ACTIVE"

type imageFilter struct{ TagStatus, ImageStatus string }

func (f imageFilter) apply(all []taggedImage) ([]taggedImage, error) {
	if !slices.Contains([]string{"", "ANY", "TAGGED", "UNTAGGED"}, f.TagStatus) {
		return nil, invalid("filter.tagStatus", "must be TAGGED, UNTAGGED or ANY")
	}
	switch f.ImageStatus {
	case "", "ANY", active:
	case "ARCHIVED", "ACTIVATING":
		return nil, nil
	default:
		return nil, invalid("filter.imageStatus", "must be ACTIVE, ARCHIVED, ACTIVATING or ANY")
	}
	return slices.DeleteFunc(all, func(i taggedImage) bool {
		return (f.TagStatus == "TAGGED" && len(i.tags) == 0) || (f.TagStatus == "UNTAGGED" && len(i.tags) > 0)
	}), nil
}

type listImagesInput struct {
	repositoryRef
	Filter imageFilter
	paging
}

// selected returns the images that pass the filter, and the listing to page them with.
func (in listImagesInput) selected(tx *store.Tx, r repository, operation string) ([]taggedImage, api.Listing, error) {
	listing, err := in.listing(operation + "/" + r.ID + "/" + in.Filter.TagStatus)
	if err != nil {
		return nil, listing, err
	}
	all, err := r.images(tx)
	if err != nil {
		return nil, listing, err
	}
	all, err = in.Filter.apply(all)
	return all, listing, err
}

type listImagesOutput struct {
	ImageIDs  []imageID `wire:",always"`
	NextToken string
}

func (s *Service) listImages(c *api.Call, in listImagesInput) (out listImagesOutput, err error) {
	r, err := s.open(c, "ListImages", in.repositoryRef)
	if err != nil {
		return out, err
	}
	found, listing, err := in.selected(c.Tx, r, "ListImages")
	if err != nil {
		return out, err
	}
	var ids []imageID
	for _, img := range found {
		ids = append(ids, img.ids()...)
	}
	out.ImageIDs, out.NextToken, err = api.Page(c.Scope, listing, ids, func(id imageID) string { return id.ImageDigest.String() + id.ImageTag })
	return out, err
}

type describeImagesInput struct {
	listImagesInput
	ImageIDs []imageID
}

type imageDetail struct {
	repositoryRef
	ImageDigest            digest.Digest
	ImageTags              []string
	ImageSizeInBytes       int64
	ImagePushedAt          time.Time
	ImageManifestMediaType string
	ArtifactMediaType      string
	SubjectManifestDigest  digest.Digest
	ImageStatus            string
}

type describeImagesOutput struct {
	ImageDetails []imageDetail `wire:",always"`
	NextToken    string
}

func (s *Service) describeImages(c *api.Call, in describeImagesInput) (out describeImagesOutput, err error) {
	r, err := s.open(c, "DescribeImages", in.repositoryRef)
	if err != nil {
		return out, err
	}
	var found []taggedImage
	if in.ImageIDs == nil {
		found, out.NextToken, err = in.page(c, r)
	} else {
		found, err = in.named(c.Tx, r)
	}
	for _, i := range found {
		out.ImageDetails = append(out.ImageDetails, imageDetail{r.ref(), i.Digest, i.tags, i.Size, i.Pushed, i.MediaType, i.ArtifactType, i.Subject, active})
	}
	return out, err
}

func (in describeImagesInput) page(c *api.Call, r repository) ([]taggedImage, string, error) {
	found, listing, err := in.selected(c.Tx, r, "DescribeImages")
	if err != nil {
		return nil, "", err
	}
	return api.Page(c.Scope, listing, found, func(i taggedImage) string { return i.Digest.String() })
}

func (in describeImagesInput) named(tx *store.Tx, r repository) ([]taggedImage, error) {
	if err := in.checkBatch("imageIds", len(in.ImageIDs)); err != nil {
		return nil, err
	}
	var found []taggedImage
	for _, id := range in.ImageIDs {
		img, err := r.resolve(tx, id)
		if err != nil {
			return nil, r.refusal(err)
		}
		tags, err := img.tags(tx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(found, func(other taggedImage) bool { return other.Digest == img.Digest }) {
			found = append(found, taggedImage{img.image, tags})
		}
	}
	return in.Filter.apply(found)
}

// refusal makes one image's failure that of the whole request.
func (r repository) refusal(err error) error {
	failure, ok := errors.AsType[*imageFailure](err)
	switch {
	case !ok:
		return err
	case failure.FailureCode != failureNotFound:
		return invalidParameter.Errorf("%s", failure.FailureReason)
	}
	return imageNotFound.Errorf("The image with imageId {imageDigest:'%s', imageTag:'%s'} does not exist within the repository with name '%s' in the registry with id '%s'",
		cmp.Or(failure.ImageID.ImageDigest, "null"), cmp.Or(failure.ImageID.ImageTag, "null"), r.Name, r.Scope.Account)
}

type imageView struct {
	repositoryRef
	ImageID                imageID
	ImageManifest          string
	ImageManifestMediaType string
}

func (r repository) imageView(img storedImage, tag string) imageView {
	return imageView{r.ref(), imageID{img.Digest, tag}, string(img.Manifest), img.MediaType}
}

type batchGetInput struct {
	repositoryRef
	ImageIDs           []imageID `wire:",required"`
	AcceptedMediaTypes []string
}

type batchGetOutput struct {
	Images   []imageView    `wire:",always"`
	Failures []imageFailure `wire:",always"`
}

func (s *Service) batchGetImage(c *api.Call, in batchGetInput) (out batchGetOutput, err error) {
	r, err := s.open(c, "BatchGetImage", in.repositoryRef)
	if err != nil {
		return out, err
	}
	if err := checkBatch("imageIds", len(in.ImageIDs)); err != nil {
		return out, err
	}
	for _, id := range in.ImageIDs {
		img, err := r.resolve(c.Tx, id)
		switch failure, failed := errors.AsType[*imageFailure](err); {
		case failed:
			out.Failures = append(out.Failures, *failure)
		case err != nil:
			return out, err
		case id.ImageDigest == "" && len(in.AcceptedMediaTypes) > 0 && !slices.Contains(in.AcceptedMediaTypes, img.MediaType):
			return out, api.NotBuilt("converting a manifest, and acceptedMediaTypes lacks %s", img.MediaType)
		default:
			out.Images = append(out.Images, r.imageView(img, id.ImageTag))
		}
	}
	return out, nil
}
