package kms

import "github.com/slipway-k8s/slipway/internal/aws/api"

// Tag is a tag of a key.
type Tag struct {
	TagKey   string
	TagValue string `wire:",always"`
}

func tagMap(tags []Tag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[tag.TagKey] = tag.TagValue
	}
	return byKey
}

// TagInput is TagResource's request.
type TagInput struct {
	KeyRef
	Tags []Tag `wire:",required"`
}

// TagResource adds or replaces tags of a key.
func (s *Service) TagResource(c *api.Call, in TagInput) (api.None, error) {
	added := tagMap(in.Tags)
	return s.change(c, "TagResource", in.KeyRef, func(k *key) (err error) {
		k.Tags, err = api.MergeTags(k.Tags, added, invalidTag, limitExceeded)
		return err
	}, api.RequestTagKeys(added)...)
}

// UntagInput is UntagResource's request.
type UntagInput struct {
	KeyRef
	TagKeys []string `wire:",required"`
}

// UntagResource removes tags of a key.
func (s *Service) UntagResource(c *api.Call, in UntagInput) (api.None, error) {
	return s.change(c, "UntagResource", in.KeyRef, func(k *key) error {
		for _, name := range in.TagKeys {
			delete(k.Tags, name)
		}
		return nil
	}, api.NewKey("aws:TagKeys", in.TagKeys...))
}

// ListTagsOutput is ListResourceTags's reply.
type ListTagsOutput struct {
	Tags []Tag
	Continuation
}

// ListResourceTags returns a key's tags.
func (s *Service) ListResourceTags(c *api.Call, in KeyListing) (out ListTagsOutput, err error) {
	k, err := s.manage(c, "ListResourceTags", in.KeyRef)
	if err != nil {
		return out, err
	}
	for name, value := range k.Tags {
		out.Tags = append(out.Tags, Tag{name, value})
	}
	out.Tags, out.Continuation, err = page(c, "ListResourceTags/"+k.ID, in.Paging, 50, 50, out.Tags, func(t Tag) string { return t.TagKey })
	return out, err
}
