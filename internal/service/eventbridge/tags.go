package eventbridge

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
)

type resourceRef struct {
	ResourceARN string `wire:",required"`
}

// openTags returns the tags of a rule or a bus, and how to replace them.
func openTags(c *api.Call, action string, ref resourceRef, keys ...api.Key) (map[string]string, func(map[string]string) error, error) {
	if name, ok := strings.CutPrefix(ref.ResourceARN, busARN(c.Scope, "")); ok {
		b, err := openBus(c, action, name, keys...)
		return b.Tags, func(tags map[string]string) error {
			b.Tags = tags
			return buses.Put(c.Tx, b)
		}, err
	}
	name, ok := strings.CutPrefix(ref.ResourceARN, c.Scope.ARN(serviceName, "rule/"))
	if !ok {
		return nil, nil, invalid.Errorf("ResourceARN must be the ARN of a rule or an event bus of this account in %s.", c.Scope.Region)
	}
	named := ruleRef{Name: name}
	if bus, name, custom := strings.Cut(name, "/"); custom {
		named = ruleRef{name, bus}
	}
	r, err := openRule(c, action, named, keys...)
	return r.Tags, func(tags map[string]string) error {
		r.Tags = tags
		return rules.Update(c.Tx, r)
	}, err
}

type tagInput struct {
	resourceRef
	Tags []tagset.Tag `wire:",required"`
}

func tagResource(c *api.Call, in tagInput) (out api.None, err error) {
	added := tagset.Map(in.Tags)
	tags, save, err := openTags(c, "TagResource", in.resourceRef, api.RequestTagKeys(added)...)
	if err != nil {
		return out, err
	}
	if tags, err = api.MergeTags(tags, added, invalid, invalid); err != nil {
		return out, err
	}
	return out, save(tags)
}

type untagInput struct {
	resourceRef
	TagKeys []string `wire:",required"`
}

func untagResource(c *api.Call, in untagInput) (out api.None, err error) {
	tags, save, err := openTags(c, "UntagResource", in.resourceRef, api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return out, err
	}
	return out, save(tagset.Without(tags, in.TagKeys))
}

type listTagsOutput struct{ Tags []tagset.Tag }

func listTagsForResource(c *api.Call, in resourceRef) (listTagsOutput, error) {
	tags, _, err := openTags(c, "ListTagsForResource", in)
	return listTagsOutput{tagset.List(tags)}, err
}
