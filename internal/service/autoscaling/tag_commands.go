package autoscaling

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const (
	groupResourceType = "auto-scaling-group"
	maxTags           = 50
	maxTagKey         = 128
	maxTagValue       = 256
)

type tagInput struct {
	ResourceID, ResourceType string
	Key                      string `wire:",required"`
	Value                    *string
	PropagateAtLaunch        *bool
}

func requestTagKeys(tags []tagInput) []api.Key {
	set := map[string]string{}
	for _, t := range tags {
		set[t.Key] = valueOr(t.Value, "")
	}
	return api.RequestTagKeys(set)
}

func (t tagInput) check() error {
	switch {
	case t.ResourceType != "" && t.ResourceType != groupResourceType:
		return api.InvalidParameter.Errorf("The ResourceType of a tag must be %s.", groupResourceType)
	case utf8.RuneCountInString(t.Key) > maxTagKey || utf8.RuneCountInString(valueOr(t.Value, "")) > maxTagValue:
		return api.InvalidParameter.Errorf("The tag %.40q has a key of more than %d characters or a value of more than %d.", t.Key, maxTagKey, maxTagValue)
	case strings.HasPrefix(strings.ToLower(t.Key), "aws:"):
		return api.InvalidParameter.Errorf("The tag %q is reserved, as are all that start with aws:.", t.Key)
	}
	return nil
}

func (g *groupRow) dropTag(key string) {
	delete(g.Tags, key)
	g.LocalTags = slices.DeleteFunc(g.LocalTags, func(other string) bool { return other == key })
}

func (g *groupRow) putTags(tags []tagInput) error {
	if g.Tags == nil {
		g.Tags = map[string]string{}
	}
	for _, t := range tags {
		if err := t.check(); err != nil {
			return err
		}
		g.dropTag(t.Key)
		g.Tags[t.Key] = valueOr(t.Value, "")
		if !valueOr(t.PropagateAtLaunch, true) {
			g.LocalTags = append(g.LocalTags, t.Key)
		}
	}
	if len(g.Tags) > maxTags {
		return limitExceeded.Errorf("A group may have at most %d tags.", maxTags)
	}
	return nil
}

// instanceTags is what the group gives each instance that it launches.
func (g groupRow) instanceTags() map[string]string {
	tags := map[string]string{"aws:autoscaling:groupName": g.Name}
	maps.Copy(tags, g.Tags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(g.LocalTags, key) })
	return tags
}

type tagsInput struct {
	Tags []tagInput `wire:",required"`
}

// each authorizes every tag against the groups as they were, and then changes them.
func (in tagsInput) each(c *api.Call, action string, change func(*groupRow, tagInput) error) (out api.None, err error) {
	named := map[string]*groupRow{}
	for _, t := range in.Tags {
		if named[t.ResourceID] != nil {
			continue
		}
		g, err := groupCommand{t.ResourceID}.permitted(c, action, requestTagKeys(slices.DeleteFunc(slices.Clone(in.Tags), func(other tagInput) bool {
			return other.ResourceID != t.ResourceID
		}))...)
		if err != nil {
			return out, err
		}
		named[t.ResourceID] = &g
	}
	for _, t := range in.Tags {
		if err := cmp.Or(t.check(), change(named[t.ResourceID], t)); err != nil {
			return out, err
		}
	}
	for _, g := range named {
		if err := g.save(c.Tx); err != nil {
			return out, err
		}
	}
	return out, nil
}

func createOrUpdateTags(c *api.Call, in tagsInput) (api.None, error) {
	return in.each(c, "CreateOrUpdateTags", func(g *groupRow, t tagInput) error { return g.putTags([]tagInput{t}) })
}

// deleteTags keeps a tag whose value is not the one given.
func deleteTags(c *api.Call, in tagsInput) (api.None, error) {
	return in.each(c, "DeleteTags", func(g *groupRow, t tagInput) error {
		if valueOr(t.Value, g.Tags[t.Key]) == g.Tags[t.Key] {
			g.dropTag(t.Key)
		}
		return nil
	})
}
