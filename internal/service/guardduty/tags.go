package guardduty

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type resourceRef struct {
	ResourceARN string `wire:",required"`
}

func (r resourceRef) open(c *api.Call, action string, keys ...api.Key) (detector, error) {
	id, ok := strings.CutPrefix(r.ResourceARN, detector{Scope: c.Scope}.arn())
	if !ok {
		return detector{}, badRequest.Errorf("resourceArn must be the ARN of a detector in this account and Region.")
	}
	return detectorRef{id}.open(c, action, keys...)
}

type tagInput struct {
	resourceRef
	Tags map[string]string `wire:",required"`
}

func tagResource(c *api.Call, in tagInput) (out api.None, err error) {
	d, err := in.open(c, "TagResource", api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return out, err
	}
	if d.Tags, err = api.MergeTags(d.Tags, in.Tags, badRequest, badRequest); err != nil {
		return out, err
	}
	return out, detectors.Update(c.Tx, d)
}

type untagInput struct {
	resourceRef
	TagKeys []string `wire:",required"`
}

func untagResource(c *api.Call, in untagInput) (out api.None, err error) {
	d, err := in.open(c, "UntagResource", api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return out, err
	}
	for _, key := range in.TagKeys {
		delete(d.Tags, key)
	}
	return out, detectors.Update(c.Tx, d)
}

type tagsOutput struct {
	Tags map[string]string `wire:",always"`
}

func listTags(c *api.Call, in resourceRef) (tagsOutput, error) {
	d, err := in.open(c, "ListTagsForResource")
	return tagsOutput{d.Tags}, err
}
