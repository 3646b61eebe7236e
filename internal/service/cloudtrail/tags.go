package cloudtrail

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type tag struct {
	Key   string `wire:",required"`
	Value string `wire:",always"`
}

func tagMap(tags []tag) map[string]string {
	byKey := map[string]string{}
	for _, t := range tags {
		byKey[t.Key] = t.Value
	}
	return byKey
}

type resourceTags struct {
	ResourceID string `wire:",required"`
	TagsList   []tag
}

// openTagged is openHome for the calls that take only an ARN, and have another name for a missing trail.
func openTagged(c *api.Call, operation, ref string, keys ...api.Key) (trail, error) {
	if !arn.IsARN(ref) {
		return trail{}, invalidARN.Errorf("%.300s is not the ARN of a trail.", ref)
	}
	t, err := openHome(c, operation, ref, keys...)
	if trailNotFound.Is(err) {
		err = resourceNotFound.Errorf("Resource %s was not found.", ref)
	}
	return t, err
}

func addTags(c *api.Call, in resourceTags) (api.None, error) {
	added := tagMap(in.TagsList)
	t, err := openTagged(c, "AddTags", in.ResourceID, api.RequestTagKeys(added)...)
	if err != nil {
		return api.None{}, err
	}
	if t.Tags, err = api.MergeTags(t.Tags, added, invalidTag, tooManyTags); err != nil {
		return api.None{}, err
	}
	return api.None{}, trails.Update(c.Tx, t)
}

func removeTags(c *api.Call, in resourceTags) (api.None, error) {
	keys := slices.Sorted(maps.Keys(tagMap(in.TagsList)))
	t, err := openTagged(c, "RemoveTags", in.ResourceID, api.NewKey("aws:TagKeys", keys...))
	if err != nil {
		return api.None{}, err
	}
	for _, key := range keys {
		delete(t.Tags, key)
	}
	return api.None{}, trails.Update(c.Tx, t)
}

type listTagsInput struct {
	ResourceIDList []string `wire:",required"`
}

type listTagsOutput struct{ ResourceTagList []resourceTags }

func listTags(c *api.Call, in listTagsInput) (out listTagsOutput, err error) {
	const most = 20
	if len(in.ResourceIDList) > most {
		return out, api.InvalidParameter.Errorf("ResourceIdList has more than %d ARNs.", most)
	}
	for _, ref := range in.ResourceIDList {
		t, err := openTagged(c, "ListTags", ref)
		if err != nil {
			return out, err
		}
		listed := resourceTags{ResourceID: ref}
		for _, key := range slices.Sorted(maps.Keys(t.Tags)) {
			listed.TagsList = append(listed.TagsList, tag{key, t.Tags[key]})
		}
		out.ResourceTagList = append(out.ResourceTagList, listed)
	}
	return out, nil
}
