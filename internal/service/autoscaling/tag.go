package autoscaling

import (
	"maps"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type tagView struct {
	ResourceID, ResourceType, Key string
	Value                         string `wire:",always"`
	PropagateAtLaunch             bool
}

func (g groupRow) tagViews() []tagView {
	var views []tagView
	for _, key := range slices.Sorted(maps.Keys(g.Tags)) {
		views = append(views, tagView{g.Name, groupResourceType, key, g.Tags[key], !slices.Contains(g.LocalTags, key)})
	}
	return views
}

func (v tagView) attribute(name string) (values []string, known bool) {
	value, known := map[string]string{
		"auto-scaling-group": v.ResourceID, "key": v.Key, "value": v.Value,
		"propagate-at-launch": strconv.FormatBool(v.PropagateAtLaunch),
	}[name]
	return []string{value}, known
}

type describeTagsInput struct {
	paging
	Filters []filter
}

type describeTagsOutput struct {
	Tags      []tagView
	NextToken string
}

func describeTags(c *api.Call, in describeTagsInput) (out describeTagsOutput, err error) {
	l, err := in.begin(c, "DescribeTags", 50, 100, in.Filters)
	if err != nil {
		return out, err
	}
	all, err := groupsInScope(c)
	if err != nil {
		return out, err
	}
	var views []tagView
	for _, g := range all {
		views = append(views, g.tagViews()...)
	}
	if views, err = filtered(views, in.Filters); err != nil {
		return out, err
	}
	out.Tags, out.NextToken, err = api.Page(c.Scope, l, views, func(v tagView) string { return v.ResourceID + "\x00" + v.Key })
	return out, err
}
