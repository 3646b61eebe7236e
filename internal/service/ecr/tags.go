package ecr

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// resourceTag is a tag of a repository, as opposed to the tag of an image.
type resourceTag struct {
	Key   string
	Value string `wire:",always"`
}

func tagMap(tags []resourceTag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[tag.Key] = tag.Value
	}
	return byKey
}

// mergeTags returns a repository's tags with a request's added.
func mergeTags(current map[string]string, tags []resourceTag) (map[string]string, error) {
	added := tagMap(tags)
	if len(added) < len(tags) {
		return nil, invalidTag.Errorf("A tag key is given more than once.")
	}
	return api.MergeTags(current, added, invalidTag, tooManyTags)
}

type resourceRef struct {
	ResourceARN string `wire:",required"`
}

func (s *Service) openARN(c *api.Call, action string, ref resourceRef, keys ...api.Key) (repository, error) {
	parsed, err := arn.Parse(ref.ResourceARN)
	name, isRepository := strings.CutPrefix(parsed.Resource, arnPrefix)
	if err != nil || !isRepository || api.NewScope(parsed.AccountID, c.Scope.Region).ARN(serviceName, parsed.Resource) != ref.ResourceARN || parsed.AccountID == "" {
		return repository{}, invalid("resourceArn", "must be the ARN of a repository in "+c.Scope.Region)
	}
	return s.open(c, action, repositoryRef{parsed.AccountID, name}, keys...)
}

type tagResourceInput struct {
	resourceRef
	Tags []resourceTag `wire:",required"`
}

func (s *Service) tagResource(c *api.Call, in tagResourceInput) (out api.None, err error) {
	r, err := s.openARN(c, "TagResource", in.resourceRef, api.RequestTagKeys(tagMap(in.Tags))...)
	if err != nil {
		return out, err
	}
	if r.Tags, err = mergeTags(r.Tags, in.Tags); err != nil {
		return out, err
	}
	return out, repositories.Update(c.Tx, r)
}

type untagResourceInput struct {
	resourceRef
	TagKeys []string `wire:",required"`
}

func (s *Service) untagResource(c *api.Call, in untagResourceInput) (out api.None, err error) {
	r, err := s.openARN(c, "UntagResource", in.resourceRef, api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return out, err
	}
	for _, key := range in.TagKeys {
		delete(r.Tags, key)
	}
	return out, repositories.Update(c.Tx, r)
}

type listTagsOutput struct {
	Tags []resourceTag `wire:",always"`
}

func (s *Service) listTagsForResource(c *api.Call, in resourceRef) (out listTagsOutput, err error) {
	r, err := s.openARN(c, "ListTagsForResource", in)
	if err != nil {
		return out, err
	}
	for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
		out.Tags = append(out.Tags, resourceTag{key, r.Tags[key]})
	}
	return out, nil
}
