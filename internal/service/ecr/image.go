package ecr

import (
	"errors"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/store"
)

// image is a manifest that a repository holds, without its text.
type image struct {
	RepositoryID string        `db:"repository_id"`
	Digest       digest.Digest `db:"digest"`
	MediaType    string        `db:"media_type"`
	ArtifactType string        `db:"artifact_type"`
	Subject      digest.Digest `db:"subject"` // the image that this one describes, such as by signing it
	Size         int64         `db:"size"`    // of its layers, or of the largest image of an index
	Pushed       time.Time     `db:"pushed"`
}

type storedImage struct {
	image
	Manifest []byte `db:"manifest"`
}

type imageTag struct {
	RepositoryID string        `db:"repository_id"`
	Tag          string        `db:"tag"`
	Digest       digest.Digest `db:"digest"`
}

// imagePart says that an image needs a layer, or that an index needs an image.
type imagePart struct {
	RepositoryID string        `db:"repository_id"`
	Digest       digest.Digest `db:"digest"`
	Part         digest.Digest `db:"part"`
	IsImage      bool          `db:"is_image"`
}

// layer is a repository's right to a blob, which may also be a config.
type layer struct {
	RepositoryID string        `db:"repository_id"`
	Digest       digest.Digest `db:"digest"`
	Size         int64         `db:"size"`
	KeptUntil    time.Time     `db:"kept_until"` // while it waits for its manifest; zero once one has come
}

var (
	images       = store.NewTable[image]("ecr_images", "repository_id", "digest")
	storedImages = store.NewTable[storedImage]("ecr_images", "repository_id", "digest")
	imageTags    = store.NewTable[imageTag]("ecr_image_tags", "repository_id", "tag")
	imageParts   = store.NewTable[imagePart]("ecr_image_parts", "repository_id", "digest", "part", "is_image")
	layers       = store.NewTable[layer]("ecr_layers", "repository_id", "digest")
)

// imageID names an image by its digest, a tag or both.
type imageID struct {
	ImageDigest digest.Digest
	ImageTag    string
}

// imageFailure is why one image of a batch was left out. It is an error inside this package only.
type imageFailure struct {
	ImageID       imageID
	FailureCode   string
	FailureReason string
}

func (f *imageFailure) Error() string { return f.FailureReason }

const failureNotFound = "ImageNotFound"

// resolve returns the image with an id, or an *imageFailure.
func (r repository) resolve(tx *store.Tx, id imageID) (storedImage, error) {
	fail := func(code, reason string) (storedImage, error) { return storedImage{}, &imageFailure{id, code, reason} }
	switch {
	case id == imageID{}:
		return fail("MissingDigestAndTag", "Invalid request parameters: both tag and digest cannot be null")
	case id.ImageDigest != "" && id.ImageDigest.Validate() != nil:
		return fail("InvalidImageDigest", "Invalid request parameters: the image digest is malformed")
	case id.ImageTag != "" && !imageTagSyntax.MatchString(id.ImageTag):
		return fail("InvalidImageTag", "Invalid request parameters: the image tag is malformed")
	}
	clauses, key := "WHERE repository_id = $1 AND digest = $2", id.ImageDigest.String()
	if id.ImageTag != "" {
		clauses, key = "WHERE repository_id = $1 AND digest = (SELECT digest FROM ecr_image_tags WHERE repository_id = $1 AND tag = $2)", id.ImageTag
	}
	img, err := storedImages.One(tx, clauses, r.ID, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return fail(failureNotFound, "Requested image not found")
	case err == nil && id.ImageDigest != "" && id.ImageDigest != img.Digest:
		return fail("ImageTagDoesNotMatchDigest", "The tag does not belong to the image with that digest")
	}
	return img, err
}

func (i image) tags(tx *store.Tx) ([]string, error) {
	return store.Values[string](tx, "SELECT tag FROM ecr_image_tags WHERE repository_id = $1 AND digest = $2 ORDER BY tag", i.RepositoryID, i.Digest)
}

// taggedImage is an image with its tags, in order.
type taggedImage struct {
	image
	tags []string
}

// ids has one id for each tag, or the bare digest if there is none.
func (i taggedImage) ids() []imageID {
	if len(i.tags) == 0 {
		return []imageID{{ImageDigest: i.Digest}}
	}
	ids := make([]imageID, len(i.tags))
	for n, tag := range i.tags {
		ids[n] = imageID{i.Digest, tag}
	}
	return ids
}

func (r repository) images(tx *store.Tx) ([]taggedImage, error) {
	tags, err := imageTags.All(tx, "WHERE repository_id = $1 ORDER BY tag", r.ID)
	if err != nil {
		return nil, err
	}
	byDigest := map[digest.Digest][]string{}
	for _, t := range tags {
		byDigest[t.Digest] = append(byDigest[t.Digest], t.Tag)
	}
	rows, err := images.All(tx, "WHERE repository_id = $1", r.ID)
	all := make([]taggedImage, len(rows))
	for n, row := range rows {
		all[n] = taggedImage{row, byDigest[row.Digest]}
	}
	return all, err
}
