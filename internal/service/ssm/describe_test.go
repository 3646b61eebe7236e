package ssm_test

import (
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
)

func mustPut(t *testing.T, c *sdk.Client, in sdk.PutParameterInput) {
	t.Helper()
	in.Type = types.ParameterTypeString
	if _, err := c.PutParameter(t.Context(), &in); err != nil {
		t.Fatal(err)
	}
}

func tags(key, value string) []types.Tag { return []types.Tag{{Key: &key, Value: &value}} }

func TestDescribeParametersFilters(t *testing.T) {
	_, c := start(t)
	mustPut(t, c, sdk.PutParameterInput{Name: new("/a/one"), Value: new("1"), Tags: tags("team", "blue")})
	mustPut(t, c, sdk.PutParameterInput{Name: new("/a/b/two"), Value: new("2"), Tags: tags("team", "red")})
	mustPut(t, c, sdk.PutParameterInput{Name: new("three"), Value: new("3")})
	describe := func(key, option string, values ...string) (string, error) {
		f := types.ParameterStringFilter{Key: &key, Values: values}
		if option != "" {
			f.Option = &option
		}
		var names []string
		pages := sdk.NewDescribeParametersPaginator(c, &sdk.DescribeParametersInput{ParameterFilters: []types.ParameterStringFilter{f}, MaxResults: new(int32(1))})
		for pages.HasMorePages() {
			page, err := pages.NextPage(t.Context())
			if err != nil {
				return "", err
			}
			for _, p := range page.Parameters {
				names = append(names, *p.Name)
			}
		}
		return strings.Join(names, " "), nil
	}
	for _, q := range []struct{ key, option, values, want string }{
		{"Name", "Equals", "three /a/one", "/a/one three"},
		{"Name", "Contains", "t", "/a/b/two three"},
		{"Path", "", "/a", "/a/one"},
		{"Path", "Recursive", "/a/", "/a/b/two /a/one"},
		{"tag:team", "", "", "/a/b/two /a/one"},
		{"tag:team", "BeginsWith", "bl", "/a/one"},
		{"Type", "", "StringList", ""},
	} {
		if got, err := describe(q.key, q.option, strings.Fields(q.values)...); got != q.want || err != nil {
			t.Errorf("%+v: got %q, %v", q, got, err)
		}
	}
	_, err := describe("Label", "", "x")
	gatewaytest.Refused(t, err, "InvalidFilterKey")
	_, err = describe("Type", "Contains", "x")
	gatewaytest.Refused(t, err, "InvalidFilterOption", "Equals")
}

func TestAnOverwriteKeepsDescriptionPatternAndTags(t *testing.T) {
	s, c := start(t)
	name := new("/team/port")
	mustPut(t, c, sdk.PutParameterInput{Name: name, Value: new("80"), Description: new("a port"), AllowedPattern: new(`\d+`), Tags: tags("team", "blue")})
	_, err := c.PutParameter(t.Context(), &sdk.PutParameterInput{Name: name, Value: new("8o"), Overwrite: new(true)})
	gatewaytest.Refused(t, err, "ParameterPatternMismatchException", `\d+`)
	_, err = c.PutParameter(t.Context(), &sdk.PutParameterInput{Name: name, Value: new("81"), Overwrite: new(true), Tags: tags("a", "b")})
	gatewaytest.Refused(t, err, "ValidationException", "AddTagsToResource")
	mustPut(t, c, sdk.PutParameterInput{Name: name, Value: new("81"), Overwrite: new(true)})
	described, err := c.DescribeParameters(t.Context(), &sdk.DescribeParametersInput{})
	if err != nil || *described.Parameters[0].Description != "a port" || described.Parameters[0].Version != 2 {
		t.Fatalf("got %+v, %v", described, err)
	}

	blue := sdk.NewFromConfig(s.User(t, "blue", `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"ssm:*","Resource":"*",
		"Condition":{"StringEquals":{"aws:ResourceTag/team":"blue"}}}]}`))
	if _, err := blue.AddTagsToResource(t.Context(), &sdk.AddTagsToResourceInput{ResourceType: "Parameter", ResourceId: name, Tags: tags("stage", "")}); err != nil {
		t.Fatal(err)
	}
	if _, err := blue.RemoveTagsFromResource(t.Context(), &sdk.RemoveTagsFromResourceInput{ResourceType: "Parameter", ResourceId: name, TagKeys: []string{"team"}}); err != nil {
		t.Fatal(err)
	}
	_, err = get(t, blue, *name)
	gatewaytest.Refused(t, err, "AccessDeniedException")
	listed, err := c.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceType: "Parameter", ResourceId: described.Parameters[0].ARN})
	if err != nil || len(listed.TagList) != 1 || *listed.TagList[0].Key != "stage" {
		t.Errorf("got %+v, %v", listed, err)
	}
	_, err = c.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceType: "Parameter", ResourceId: new("/absent")})
	gatewaytest.Refused(t, err, "InvalidResourceId")
}
