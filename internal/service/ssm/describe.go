package ssm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const maxDescribed = 50

var (
	invalidFilterKey    = api.CodeOf(schemas.InvalidFilterKey)
	invalidFilterOption = api.CodeOf(schemas.InvalidFilterOption)
)

type filter struct {
	Key    string `wire:",required"`
	Option string
	Values []string
}

// comparisons holds each filter option's test of an attribute against one of the filter's values.
var comparisons = map[string]func(attribute, value string) bool{
	"Equals":     func(attribute, value string) bool { return attribute == value },
	"BeginsWith": strings.HasPrefix,
	"Contains":   strings.Contains,
	"OneLevel":   func(name, path string) bool { return inPath(name, path, false) },
	"Recursive":  func(name, path string) bool { return inPath(name, path, true) },
}

// options lists the options that the filter's key takes, the default first.
func (f filter) options() []string {
	switch {
	case f.Key == "Name":
		return []string{"Equals", "BeginsWith", "Contains"}
	case f.Key == "Path":
		return []string{"OneLevel", "Recursive"}
	case slices.Contains([]string{"Type", "KeyId", "Tier", "DataType"}, f.Key), strings.HasPrefix(f.Key, "tag:"):
		return []string{"Equals", "BeginsWith"}
	}
	return nil
}

func (f filter) check() error {
	switch options := f.options(); {
	case options == nil:
		return invalidFilterKey.Errorf("The filter key %.140q is not one of Name, Path, Type, KeyId, Tier, DataType and tag:KEY.", f.Key)
	case f.Option != "" && !slices.Contains(options, f.Option):
		return invalidFilterOption.Errorf("The filter key %.140s takes the options %s.", f.Key, strings.Join(options, ", "))
	}
	return nil
}

// selects takes a filter without values to ask only that the attribute is there.
func (f filter) selects(p parameter) bool {
	attribute, has := map[string]string{"Name": p.Name, "Path": p.Name, "Type": p.Type, "Tier": standardTier, "DataType": textData}[f.Key]
	if key, isTag := strings.CutPrefix(f.Key, "tag:"); isTag {
		attribute, has = p.Tags[key]
	}
	matches := comparisons[cmp.Or(f.Option, f.options()[0])]
	return has && (len(f.Values) == 0 || slices.ContainsFunc(f.Values, func(value string) bool { return matches(attribute, value) }))
}

type describeInput struct {
	ParameterFilters []filter
	MaxResults       *int
	NextToken        string
	Shared           bool
}

type metadata struct {
	Name, ARN, Type, Tier, DataType               string
	Description, AllowedPattern, LastModifiedUser string
	Version                                       int
	LastModifiedDate                              time.Time
	Policies                                      []struct{} `wire:",always"`
}

type describeOutput struct {
	Parameters []metadata `wire:",always"`
	NextToken  string
}

func (in describeInput) selected(c *api.Call) (views []metadata, err error) {
	if in.Shared {
		return nil, api.NotBuilt("parameters that other accounts share")
	}
	all, err := parameters.All(c.Tx, "WHERE scope = $1", c.Scope)
	for _, f := range in.ParameterFilters {
		if err := f.check(); err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(p parameter) bool { return !f.selects(p) })
	}
	for _, p := range all {
		views = append(views, metadata{
			Name: p.Name, ARN: parameterARN(c.Scope, p.Name), Type: p.Type, Tier: standardTier, DataType: textData, Version: p.Version,
			Description: p.Description, AllowedPattern: p.Pattern, LastModifiedUser: p.ModifiedBy, LastModifiedDate: p.Modified,
		})
	}
	return views, err
}

func describeParameters(c *api.Call, in describeInput) (out describeOutput, err error) {
	if err := c.Authorize("ssm:DescribeParameters", c.Scope.ARN("ssm", "*")); err != nil {
		return out, err
	}
	l := api.Listing{Name: fmt.Sprintf("DescribeParameters %q", in.ParameterFilters), Token: in.NextToken, Limit: batch, Invalid: invalidToken}
	if in.MaxResults != nil {
		l.Limit = *in.MaxResults
	}
	if l.Limit < 1 || l.Limit > maxDescribed {
		return out, invalid.Errorf("MaxResults must be from 1 to %d.", maxDescribed)
	}
	views, err := in.selected(c)
	if err != nil {
		return out, err
	}
	out.Parameters, out.NextToken, err = api.Page(c.Scope, l, views, func(v metadata) string { return v.Name })
	return out, err
}
