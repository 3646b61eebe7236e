package ec2

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

const maxTaggedResources = 1000

type tagging struct {
	request
	Resources []string `wire:",required"`
}

// permitTagging authorizes a change to these tags on every resource, each of which must exist.
func (in tagging) permitTagging(c *api.Call, action string, tags []tag) error {
	if len(in.Resources) > maxTaggedResources {
		return invalidValue.Errorf("A request takes at most %d resource ids.", maxTaggedResources)
	}
	if err := tagQuota.Check(c.Tx, len(tags), code("TagLimitExceeded")); err != nil {
		return err
	}
	var targets []target
	for _, id := range in.Resources {
		k, ok := taggableKind(id)
		switch {
		case strings.HasPrefix(id, imageKind.prefix):
			return api.NotBuilt("tags on images")
		case !ok:
			return code("InvalidID").Errorf("The ID '%.100s' is not valid", id)
		}
		targets = append(targets, k.target(id, api.RequestTagKeys(setOf(tags))...))
	}
	if err := in.permit(c, action, targets...); err != nil {
		return err
	}
	for _, t := range targets {
		if err := t.kind.mustExist(c, t.id); err != nil {
			return err
		}
	}
	return checkTags(tags)
}

type createTagsInput struct {
	tagging
	Tags []tag `wire:",required"`
}

func createTags(c *api.Call, in createTagsInput) (out api.None, err error) {
	if err := in.permitTagging(c, "CreateTags", in.Tags); err != nil {
		return out, err
	}
	for _, id := range in.Resources {
		if err := putTags(c, id, setOf(in.Tags)); err != nil {
			return out, err
		}
	}
	return out, nil
}

type tagPattern struct {
	Key   string
	Value *string // any value, if absent
}

type deleteTagsInput struct {
	tagging
	Tags []tagPattern // all that are not reserved, if absent
}

func deleteTags(c *api.Call, in deleteTagsInput) (out api.None, err error) {
	named := mapped(in.Tags, func(p tagPattern) tag { return tag{p.Key, valueOr(p.Value, "")} })
	if err := in.permitTagging(c, "DeleteTags", named); err != nil {
		return out, err
	}
	for _, id := range in.Resources {
		tags, err := tagsOf(c, id)
		if err != nil {
			return out, err
		}
		for key, value := range tags {
			if !in.deletes(key, value) {
				continue
			}
			if err := tagRows.Delete(c.Tx, id, key); err != nil {
				return out, err
			}
		}
	}
	return out, nil
}

func (in deleteTagsInput) deletes(key, value string) bool {
	if len(in.Tags) == 0 {
		return !isReserved(key)
	}
	return slices.ContainsFunc(in.Tags, func(p tagPattern) bool { return p.Key == key && valueOr(p.Value, value) == value })
}

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

type tagView struct {
	ResourceID, ResourceType string
	tag
}

func (v tagView) key() string { return v.ResourceID + " " + v.Key }

func (v tagView) attributes() filter.Attributes {
	return withTags([]tag{v.tag}, filter.Attributes{
		"key": {v.Key}, "value": {v.Value}, "resource-id": {v.ResourceID}, "resource-type": {v.ResourceType},
	})
}

type describeTagsOutput struct {
	Tags      []tagView
	NextToken string
}

func describeTags(c *api.Call, in query) (out describeTagsOutput, err error) {
	out.Tags, out.NextToken, err = listing[tagView]{action: "DescribeTags", load: tagViews}.page(c, in)
	return out, err
}

func tagViews(c *api.Call) ([]tagView, error) {
	rows, err := tagRows.All(c.Tx, "WHERE scope = $1", c.Scope)
	return mapped(rows, func(r tagRow) tagView {
		k, _ := taggableKind(r.ResourceID)
		return tagView{r.ResourceID, k.name, tag{r.Key, r.Value}}
	}), err
}
