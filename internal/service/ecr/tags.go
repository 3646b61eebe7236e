package ecr

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

const maxResourceTags = 50

var (
	tagKeySyntax   = lazy.Regexp(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,128}$`)
	tagValueSyntax = lazy.Regexp(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$`)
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

// checkTags takes a request's tags, and how many the repository would then have.
func checkTags(tags []resourceTag, total int) error {
	if total > maxResourceTags {
		return tooManyTags.Errorf("A repository can have at most %d tags.", maxResourceTags)
	}
	if len(tagMap(tags)) < len(tags) {
		return invalidTag.Errorf("A tag key is given more than once.")
	}
	for _, tag := range tags {
		if !tagKeySyntax.MatchString(tag.Key) || !tagValueSyntax.MatchString(tag.Value) {
			return invalidTag.Errorf("The tag %.128q is invalid: a key has 1 to 128 letters, digits, spaces or _.:/=+-@, and a value up to 256.", tag.Key)
		}
		if strings.HasPrefix(strings.ToLower(tag.Key), "aws:") {
			return invalidTag.Errorf("The tag key %q starts with aws:, which is reserved.", tag.Key)
		}
	}
	return nil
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
	added := tagMap(in.Tags)
	r, err := s.openARN(c, "TagResource", in.resourceRef, api.RequestTagKeys(added)...)
	if err != nil {
		return out, err
	}
	merged := map[string]string{}
	maps.Copy(merged, r.Tags)
	maps.Copy(merged, added)
	if err := checkTags(in.Tags, len(merged)); err != nil {
		return out, err
	}
	r.Tags = merged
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
