package s3

import (
	"net/http"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
)

var (
	invalidTag   = api.Code{Name: "InvalidTag", Status: http.StatusBadRequest}
	noSuchTagSet = api.Code{Name: "NoSuchTagSet", Status: http.StatusNotFound}
)

type tagging struct {
	Tags []tagset.Tag `xml:"TagSet>Tag"`
}

func checkTags(tags []tagset.Tag) error {
	byKey := tagset.Map(tags)
	if len(byKey) < len(tags) {
		return invalidTag.Errorf("Cannot provide multiple Tags with the same key")
	}
	_, err := api.MergeTags(nil, byKey, invalidTag, invalidTag)
	return err
}

func (r *request) getBucketTagging() error {
	b, err := r.read("s3:GetBucketTagging")
	if err != nil {
		return err
	}
	if len(b.Tags) == 0 {
		return noSuchTagSet.Errorf("The TagSet does not exist")
	}
	return r.reply("Tagging", tagging{b.Tags})
}

func (r *request) putBucketTagging() error {
	var in tagging
	if err := r.readXML(&in); err != nil {
		return err
	}
	return r.setTags(in.Tags)
}

func (r *request) deleteBucketTagging() error { return r.setTags(nil) }

func (r *request) setTags(tags []tagset.Tag) error {
	return r.noContent(r.write("s3:PutBucketTagging", func(c *api.Call, b bucket) error {
		if err := checkTags(tags); err != nil {
			return err
		}
		b.Tags = tags
		return buckets.Update(c.Tx, b)
	}))
}
