package eksapi

import (
	"errors"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// TagOperations are the tag calls, which serve every kind of EKS resource.
func TagOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.TagResource, schemas.TagResourceRequest, schemas.TagResourceResponse, TagResource).WithInvalid(BadRequest),
		api.Write(schemas.UntagResource, schemas.UntagResourceRequest, schemas.UntagResourceResponse, UntagResource).WithInvalid(BadRequest),
		api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceRequest, schemas.ListTagsForResourceResponse, ListTagsForResource).WithInvalid(BadRequest),
	}
}

type (
	// TagInput is TagResource's request.
	TagInput struct {
		ResourceARN string            `wire:",required"`
		Tags        map[string]string `wire:",required"`
	}
	// UntagInput is UntagResource's request.
	UntagInput struct {
		ResourceARN string   `wire:",required"`
		TagKeys     []string `wire:",required"`
	}
	// ListTagsInput is ListTagsForResource's request.
	ListTagsInput struct {
		ResourceARN string `wire:",required"`
	}
	// ListTagsOutput is ListTagsForResource's reply.
	ListTagsOutput struct {
		Tags map[string]string `wire:",always"`
	}
)

// TagResource adds tags or changes their values.
func TagResource(c *api.Call, in TagInput) (api.None, error) {
	row, err := findTagged(c, "eks:TagResource", in.ResourceARN, api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return api.None{}, err
	}
	merged := map[string]string{}
	maps.Copy(merged, row.Tags)
	maps.Copy(merged, in.Tags)
	if err := checkTags(merged, BadRequest); err != nil {
		return api.None{}, err
	}
	row.Tags = merged
	return api.None{}, tagged.Update(c.Tx, row)
}

// UntagResource removes tags.
func UntagResource(c *api.Call, in UntagInput) (api.None, error) {
	row, err := findTagged(c, "eks:UntagResource", in.ResourceARN, api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return api.None{}, err
	}
	for _, key := range in.TagKeys {
		delete(row.Tags, key)
	}
	return api.None{}, tagged.Update(c.Tx, row)
}

// ListTagsForResource returns a resource's tags.
func ListTagsForResource(c *api.Call, in ListTagsInput) (ListTagsOutput, error) {
	row, err := findTagged(c, "eks:ListTagsForResource", in.ResourceARN)
	return ListTagsOutput{row.Tags}, err
}

func findTagged(c *api.Call, action, resource string, keys ...api.Key) (tagRow, error) {
	if parsed, err := arn.Parse(resource); err != nil || parsed.Service != "eks" {
		return tagRow{}, BadRequest.Errorf("resourceArn %.200q is not the ARN of an EKS resource.", resource)
	}
	row, err := tagged.One(c.Tx, "WHERE arn = $1 AND scope = $2", resource, c.Scope)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return tagRow{}, err
	}
	if err := c.Authorize(action, resource, append(api.ResourceTagKeys(row.Tags), keys...)...); err != nil {
		return tagRow{}, err
	}
	if err != nil {
		return tagRow{}, NotFound.Errorf("No resource found for ARN: %s.", resource)
	}
	return row, nil
}
