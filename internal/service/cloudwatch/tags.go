package cloudwatch

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
)

type resourceRef struct {
	ResourceARN string `wire:",required"`
}

func openARN(c *api.Call, action string, ref resourceRef, keys ...api.Key) (alarm, error) {
	name, isAlarm := strings.CutPrefix(ref.ResourceARN, alarmARN(c.Scope, ""))
	a, err := findAlarm(c, action, name, keys...)
	if err == nil && (!isAlarm || !a.exists()) {
		err = noResource.Errorf("%s is not the ARN of an alarm of this account in %s.", ref.ResourceARN, c.Scope.Region)
	}
	return a, err
}

type tagInput struct {
	resourceRef
	Tags []tagset.Tag `wire:",required"`
}

func tagResource(c *api.Call, in tagInput) (out api.None, err error) {
	added := tagset.Map(in.Tags)
	a, err := openARN(c, "TagResource", in.resourceRef, api.RequestTagKeys(added)...)
	if err != nil {
		return out, err
	}
	if a.Tags, err = api.MergeTags(a.Tags, added, invalid, invalid); err != nil {
		return out, err
	}
	return out, alarms.Update(c.Tx, a)
}

type untagInput struct {
	resourceRef
	TagKeys []string `wire:",required"`
}

func untagResource(c *api.Call, in untagInput) (out api.None, err error) {
	a, err := openARN(c, "UntagResource", in.resourceRef, api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return out, err
	}
	a.Tags = tagset.Without(a.Tags, in.TagKeys)
	return out, alarms.Update(c.Tx, a)
}

type listTagsOutput struct{ Tags []tagset.Tag }

func listTagsForResource(c *api.Call, in resourceRef) (listTagsOutput, error) {
	a, err := openARN(c, "ListTagsForResource", in)
	return listTagsOutput{tagset.List(a.Tags)}, err
}
