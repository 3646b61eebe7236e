package ssm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

var (
	invalidResource = api.CodeOf(schemas.InvalidResourceId)
	tooManyTags     = api.CodeOf(schemas.TooManyTagsError)
)

type tag struct {
	Key   string
	Value string `wire:",always"`
}

func tagMap(tags []tag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, t := range tags {
		byKey[t.Key] = t.Value
	}
	return byKey
}

func (p *parameter) addTags(tags []tag) (err error) {
	p.Tags, err = api.MergeTags(p.Tags, tagMap(tags), invalid, tooManyTags)
	return err
}

type resourceRef struct {
	ResourceType, ResourceID string `wire:",required"`
}

// permitted authorizes an action on one of the account's own parameters, and returns it.
func (in resourceRef) permitted(c *api.Call, action string, keys ...api.Key) (parameter, error) {
	name := strings.TrimPrefix(in.ResourceID, c.Scope.ARN("ssm", "parameter"))
	// An ARN does not tell whether a name of one level begins with a slash.
	found, err := parameters.All(c.Tx, "WHERE scope = $1 AND name IN ($2, $3) ORDER BY name", c.Scope, name, strings.TrimPrefix(name, "/"))
	if len(found) > 0 {
		name = found[0].Name
	}
	switch err := cmp.Or(err, authorize(c, action, name, keys...)); {
	case err != nil:
		return parameter{}, err
	case in.ResourceType != "Parameter":
		return parameter{}, api.NotBuilt("tags on the resource type %.40s", in.ResourceType)
	case len(found) == 0:
		return parameter{}, invalidResource.Errorf("The account has no parameter %.200s.", name)
	}
	return found[0], nil
}

type addTagsInput struct {
	resourceRef
	Tags []tag `wire:",required"`
}

func addTags(c *api.Call, in addTagsInput) (out api.None, err error) {
	p, err := in.permitted(c, "AddTagsToResource", api.RequestTagKeys(tagMap(in.Tags))...)
	if err := cmp.Or(err, p.addTags(in.Tags)); err != nil {
		return out, err
	}
	return out, parameters.Update(c.Tx, p)
}

type removeTagsInput struct {
	resourceRef
	TagKeys []string `wire:",required"`
}

func removeTags(c *api.Call, in removeTagsInput) (out api.None, err error) {
	p, err := in.permitted(c, "RemoveTagsFromResource", api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return out, err
	}
	for _, key := range in.TagKeys {
		delete(p.Tags, key)
	}
	return out, parameters.Update(c.Tx, p)
}

type listTagsOutput struct {
	TagList []tag `wire:",always"`
}

func listTags(c *api.Call, in resourceRef) (out listTagsOutput, err error) {
	p, err := in.permitted(c, "ListTagsForResource")
	for _, key := range slices.Sorted(maps.Keys(p.Tags)) {
		out.TagList = append(out.TagList, tag{key, p.Tags[key]})
	}
	return out, err
}
