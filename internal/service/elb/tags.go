package elb

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type namedList struct {
	LoadBalancerNames []string `wire:",required"`
}

func (in namedList) changeTags(s service, c *api.Call, action string, edit func(*balancer) error, keys ...api.Key) (out api.None, _ error) {
	if _, err := s.change(c, action, in.LoadBalancerNames[0], edit, keys...); err != nil {
		return out, err
	}
	return out, balancing.Between("The number of LoadBalancerNames", len(in.LoadBalancerNames), 1, 1)
}

type addTagsInput struct {
	namedList
	Tags []tagset.Tag `wire:",required"`
}

func (s service) addTags(c *api.Call, in addTagsInput) (api.None, error) {
	return in.changeTags(s, c, "AddTags", func(b *balancer) (err error) {
		b.Tags, err = balancing.AddTags(b.Tags, in.Tags)
		return err
	}, api.RequestTagKeys(tagset.Map(in.Tags))...)
}

type tagKey struct{ Key string }

type removeTagsInput struct {
	namedList
	Tags []tagKey `wire:",required"`
}

func (s service) removeTags(c *api.Call, in removeTagsInput) (api.None, error) {
	keys := balancing.Each(in.Tags, func(t tagKey) string { return t.Key })
	return in.changeTags(s, c, "RemoveTags", func(b *balancer) error {
		b.Tags = tagset.Without(b.Tags, keys)
		return nil
	}, api.NewKey("aws:TagKeys", keys...))
}

type tagsOutput struct{ TagDescriptions []tagDescription }

type tagDescription struct {
	LoadBalancerName string
	Tags             []tagset.Tag
}

func (s service) describeTags(c *api.Call, in namedList) (out tagsOutput, _ error) {
	if err := balancing.Permit(c, "DescribeTags", "*", nil); err != nil {
		return out, err
	}
	if err := balancing.Between("The number of LoadBalancerNames", len(in.LoadBalancerNames), 1, balancing.MaxNamed); err != nil {
		return out, err
	}
	for _, name := range in.LoadBalancerNames {
		b, err := s.find(c, name)
		if err != nil {
			return out, err
		}
		out.TagDescriptions = append(out.TagDescriptions, tagDescription{name, tagset.List(b.Tags)})
	}
	return out, nil
}
