package elbv2

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type tagEdit func(current map[string]string) (map[string]string, error)

// tagged is any kind of resource.
type tagged interface {
	readTags(c *api.Call, arn string) (map[string]string, error)
	editTags(c *api.Call, action, arn string, keys []api.Key, edit tagEdit) error
}

func kindOf(arn string) tagged {
	switch {
	case strings.Contains(arn, listeners.prefix):
		return listeners
	case strings.Contains(arn, groups.prefix):
		return groups
	}
	return balancers
}

func (r resources[T]) readTags(c *api.Call, arn string) (map[string]string, error) {
	row, err := r.look(c, "DescribeTags", arn)
	return *r.tags(&row), err
}

func (r resources[T]) editTags(c *api.Call, action, arn string, keys []api.Key, edit tagEdit) error {
	row, err := r.open(c, action, arn, keys...)
	if err != nil {
		return err
	}
	tags := r.tags(&row)
	if *tags, err = edit(*tags); err != nil {
		return err
	}
	return r.Update(c.Tx, row)
}

type resourcesInput struct {
	ResourceARNs []string `wire:",required"`
}

// each stops at the first error, and once the request has named too many resources.
func (in resourcesInput) each(visit func(kind tagged, arn string) error) error {
	for _, arn := range in.ResourceARNs[:min(len(in.ResourceARNs), balancing.MaxNamed)] {
		if err := visit(kindOf(arn), arn); err != nil {
			return err
		}
	}
	return balancing.Between("The number of ResourceArns", len(in.ResourceARNs), 1, balancing.MaxNamed)
}

type addTagsInput struct {
	resourcesInput
	Tags []tagset.Tag `wire:",required"`
}

func (service) addTags(c *api.Call, in addTagsInput) (api.None, error) {
	add := func(current map[string]string) (map[string]string, error) { return balancing.AddTags(current, in.Tags) }
	return api.None{}, in.each(func(kind tagged, arn string) error {
		return kind.editTags(c, "AddTags", arn, api.RequestTagKeys(tagset.Map(in.Tags)), add)
	})
}

type removeTagsInput struct {
	resourcesInput
	TagKeys []string `wire:",required"`
}

func (service) removeTags(c *api.Call, in removeTagsInput) (api.None, error) {
	remove := func(current map[string]string) (map[string]string, error) {
		return tagset.Without(current, in.TagKeys), nil
	}
	return api.None{}, in.each(func(kind tagged, arn string) error {
		return kind.editTags(c, "RemoveTags", arn, []api.Key{api.NewKey("aws:TagKeys", in.TagKeys...)}, remove)
	})
}

type tagsOutput struct{ TagDescriptions []tagDescription }

type tagDescription struct {
	ResourceARN string
	Tags        []tagset.Tag
}

func (service) describeTags(c *api.Call, in resourcesInput) (out tagsOutput, err error) {
	err = in.each(func(kind tagged, arn string) error {
		tags, err := kind.readTags(c, arn)
		out.TagDescriptions = append(out.TagDescriptions, tagDescription{arn, tagset.List(tags)})
		return err
	})
	return out, err
}
