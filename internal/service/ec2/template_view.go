package ec2

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

type templateView struct {
	LaunchTemplateID, LaunchTemplateName, CreatedBy string
	CreateTime                                      time.Time
	DefaultVersionNumber, LatestVersionNumber       int
	Tags                                            []tag
}

func showTemplate(t Template, tags tagIndex) templateView {
	return templateView{t.ID, t.Name, t.CreatedBy, t.Created, t.Default, t.Version, listOf(tags[t.ID])}
}

func (v templateView) key() string { return v.LaunchTemplateID }

func (v templateView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{"launch-template-name": {v.LaunchTemplateName}})
}

type describeTemplatesInput struct {
	query
	LaunchTemplateIDs, LaunchTemplateNames []string
}

type describeTemplatesOutput struct {
	LaunchTemplates []templateView
	NextToken       string
}

func describeLaunchTemplates(c *api.Call, in describeTemplatesInput) (out describeTemplatesOutput, err error) {
	l := listing[templateView]{
		action: "DescribeLaunchTemplates", ids: slices.Clone(in.LaunchTemplateIDs), missing: templateKind.missing, minPage: 1, maxPage: 200,
		load: func(c *api.Call) ([]templateView, error) { return viewsOf(c, templates, showTemplate) },
	}
	for _, name := range in.LaunchTemplateNames {
		t, err := templateNamed(c, name)
		if err != nil {
			return out, cmp.Or(in.permitListing(c, l.action), err)
		}
		l.ids = append(l.ids, t.ID)
	}
	out.LaunchTemplates, out.NextToken, err = l.page(c, in.query)
	return out, err
}

type templateVersionView struct {
	LaunchTemplateID, LaunchTemplateName string
	VersionDescription, CreatedBy        string
	CreateTime                           time.Time
	VersionNumber                        int
	DefaultVersion                       bool
	LaunchTemplateData                   dataView
}

func showTemplateVersion(t Template, v versionRow) templateVersionView {
	return templateVersionView{t.ID, t.Name, v.Description, v.CreatedBy, v.Created, v.Version, v.Version == t.Default, v.view()}
}

// key puts the newest version first.
func (v templateVersionView) key() string {
	return fmt.Sprintf("%s %010d", v.LaunchTemplateID, math.MaxInt32-v.VersionNumber)
}

func (v templateVersionView) attributes() filter.Attributes {
	return filter.Attributes{
		"image-id": ifSet(v.LaunchTemplateData.ImageID), "instance-type": ifSet(v.LaunchTemplateData.InstanceType),
		"is-default-version": boolText(v.DefaultVersion),
	}
}

type describeTemplateVersionsInput struct {
	query
	templateRef
	Versions               []string
	MinVersion, MaxVersion string
	ResolveAlias           bool // changes nothing, since no template names its image by an alias
}

type describeTemplateVersionsOutput struct {
	LaunchTemplateVersions []templateVersionView
	NextToken              string
}

func describeLaunchTemplateVersions(c *api.Call, in describeTemplateVersionsInput) (out describeTemplateVersionsOutput, err error) {
	l := listing[templateVersionView]{action: "DescribeLaunchTemplateVersions", minPage: 1, maxPage: 200, load: in.views}
	out.LaunchTemplateVersions, out.NextToken, err = l.page(c, in.query)
	return out, err
}

func (in describeTemplateVersionsInput) views(c *api.Call) ([]templateVersionView, error) {
	named, err := in.templates(c)
	if err != nil {
		return nil, err
	}
	var views []templateVersionView
	for _, t := range named {
		numbers, err := in.versionsOf(c, t)
		if err != nil {
			return nil, err
		}
		for _, number := range numbers {
			v, err := t.version(c.Tx, number)
			if err != nil {
				return nil, err
			}
			views = append(views, showTemplateVersion(t, v))
		}
	}
	return views, nil
}

// templates is the one template that the request names, or all if it asks only for $Latest or $Default.
func (in describeTemplateVersionsInput) templates(c *api.Call) ([]Template, error) {
	switch {
	case in.templateRef != templateRef{}:
		t, err := in.find(c)
		return []Template{t}, err
	case len(in.Versions) == 0 || slices.ContainsFunc(in.Versions, func(v string) bool { return v != LatestVersion && v != DefaultVersion }):
		return nil, missingParameter.Errorf("Specify LaunchTemplateId or LaunchTemplateName, or only the versions $Latest and $Default.")
	}
	return templates.inScope(c)
}

func (in describeTemplateVersionsInput) versionsOf(c *api.Call, t Template) ([]int, error) {
	var invalid error
	number := func(text string) int {
		n, err := t.parseVersion(text)
		invalid = cmp.Or(invalid, err)
		return n
	}
	least, most := number(cmp.Or(in.MinVersion, "1")), math.MaxInt
	if in.MaxVersion != "" {
		most = number(in.MaxVersion)
	}
	numbers := mapped(in.Versions, number)
	if len(numbers) == 0 {
		all, err := t.versionNumbers(c.Tx)
		numbers, invalid = all, cmp.Or(invalid, err)
	}
	slices.Sort(numbers)
	return slices.DeleteFunc(slices.Compact(numbers), func(n int) bool { return n < least || n > most }), invalid
}
