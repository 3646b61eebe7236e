package s3

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

var (
	invalidTag   = api.Code{Name: "InvalidTag", Status: http.StatusBadRequest}
	noSuchTagSet = api.Code{Name: "NoSuchTagSet", Status: http.StatusNotFound}
)

type tag struct{ Key, Value string }

type tagging struct {
	Tags []tag `xml:"TagSet>Tag"`
}

func tagMap(tags []tag) map[string]string {
	byKey := map[string]string{}
	for _, t := range tags {
		byKey[t.Key] = t.Value
	}
	return byKey
}

func checkTags(tags []tag) error {
	const maxTags, maxTagKey, maxTagValue = 50, 128, 256
	if len(tags) > maxTags || len(tagMap(tags)) < len(tags) {
		return invalidTag.Errorf("A bucket has at most %d tags, each with a key of its own.", maxTags)
	}
	for _, t := range tags {
		if t.Key == "" || utf8.RuneCountInString(t.Key) > maxTagKey || utf8.RuneCountInString(t.Value) > maxTagValue || strings.HasPrefix(t.Key, "aws:") {
			return invalidTag.Errorf("The tag %.130q is not valid: a key has 1 to %d characters and does not begin with aws:, and a value at most %d.", t.Key, maxTagKey, maxTagValue)
		}
	}
	return nil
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

func (r *request) setTags(tags []tag) error {
	return r.noContent(r.write("s3:PutBucketTagging", func(c *api.Call, b bucket) error {
		if err := checkTags(tags); err != nil {
			return err
		}
		b.Tags = tags
		return buckets.Update(c.Tx, b)
	}))
}
