package cloudtrail

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
)

type resourceTags struct {
	ResourceID string `wire:",required"`
	TagsList   []tagset.Tag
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
	added := tagset.Map(in.TagsList)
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
	keys := slices.Sorted(maps.Keys(tagset.Map(in.TagsList)))
	t, err := openTagged(c, "RemoveTags", in.ResourceID, api.NewKey("aws:TagKeys", keys...))
	if err != nil {
		return api.None{}, err
	}
	t.Tags = tagset.Without(t.Tags, keys)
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
		out.ResourceTagList = append(out.ResourceTagList, resourceTags{ref, tagset.List(t.Tags)})
	}
	return out, nil
}
