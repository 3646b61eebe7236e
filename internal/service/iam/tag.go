package iam

import (
	"maps"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
)

type tagInput struct {
	Tags []param.Tag `wire:",required"`
}

func (in tagInput) args() tagInput { return in }

func (s *Service) tag(c *api.Call, target ref, in tagInput) (api.None, error) {
	added, err := param.TagMap(in.Tags, invalidInput)
	if err != nil {
		return api.None{}, err
	}
	e, err := s.findOwn(c, "Tag*", target, api.RequestTagKeys(added)...)
	if err != nil {
		return api.None{}, err
	}
	if kinds[e.Kind].exactTags {
		e.Tags = param.Overlay(nil, e.Tags)
		maps.Copy(e.Tags, added)
	} else {
		e.Tags = param.Overlay(e.Tags, added)
	}
	if len(e.Tags) > param.MaxTags {
		return api.None{}, limitExceeded.Errorf("The number of tags has reached the maximum limit of %d for the %s.", param.MaxTags, e)
	}
	return api.None{}, entities.Update(c.Tx, e)
}

type untagInput struct {
	TagKeys []string `wire:",required"`
}

func (in untagInput) args() untagInput { return in }

func (s *Service) untag(c *api.Call, target ref, in untagInput) (api.None, error) {
	if err := param.TagKeys("tagKeys", in.TagKeys); err != nil {
		return api.None{}, err
	}
	e, err := s.findOwn(c, "Untag*", target, api.NewKey("aws:TagKeys", in.TagKeys...))
	if err != nil {
		return api.None{}, err
	}
	for _, key := range in.TagKeys {
		if !kinds[e.Kind].exactTags {
			key, _ = param.FindKey(e.Tags, key)
		}
		delete(e.Tags, key)
	}
	return api.None{}, entities.Update(c.Tx, e)
}

type listTagsOutput struct {
	pageOutput
	Tags []param.Tag
}

func (s *Service) listTags(c *api.Call, target ref, in pageInput) (out listTagsOutput, err error) {
	e, err := s.find(c, "List*Tags", target)
	if err != nil {
		return out, err
	}
	out.Tags, out.pageOutput, err = page(c, "tags/"+e.ID, in, param.TagList(e.Tags), func(t param.Tag) string { return t.Key })
	return out, err
}
