package resource_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type thing struct {
	Name   string `cfn:",name"`
	VpcID  string `cfn:",required,createOnly"`
	Size   *int   `cfn:",createOnly"`
	On     *bool
	Policy resource.Document `cfn:",createOnly"`
	Labels map[string]string
	Parts  []struct {
		Key string `cfn:",required"`
	}
}

func thingType() resource.Type {
	t, _ := resource.NewRegistry(nil, resource.Declaration[thing]{Name: "Thing", IAM: true}).Lookup("Thing")
	return t
}

func parse(t *testing.T, text string) (p resource.Properties) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

var checks = map[string]string{
	`{"VpcId": 7, "Size": "3", "On": "True", "Labels": {"a": true}, "Policy": {"a": 1}, "Parts": [null]}`: "",
	`{}`:                                   "VpcId is required",
	`{"VpcId": "v", "Colour": 1}`:          "Colour is unknown",
	`{"VPCId": "v"}`:                       "Did you mean VpcId?",
	`{"VpcId": ["v"]}`:                     "VpcId must be a string, not a list",
	`{"VpcId": "v", "Size": "big"}`:        `Size must be an integer, not "big"`,
	`{"VpcId": "v", "On": 1}`:              "On must be true or false",
	`{"VpcId": "v", "Parts": {}}`:          "Parts must be a list, not an object",
	`{"VpcId": "v", "Parts": [{}]}`:        "Parts[0].Key is required",
	`{"VpcId": "v", "Labels": {"a": [1]}}`: "Labels.a must be a string",
}

func TestCheckNamesTheProperty(t *testing.T) {
	for text, want := range checks {
		err := thingType().Check(parse(t, text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if err := thingType().Check(resource.Properties{"VpcId": resource.Unknown{}, "Parts": resource.Unknown{}}); err != nil {
		t.Errorf("values that are not known yet: %v", err)
	}
}

func TestOnlyAChangeOfMeaningReplaces(t *testing.T) {
	old := parse(t, `{"VpcId": "v", "Size": 3, "Policy": {"a": 1, "b": 2}}`)
	for text, want := range map[string][]string{
		`{"VpcId": "v", "Size": "3", "Policy": "{\"b\": 2, \"a\": 1}", "On": true}`: nil,
		`{"VpcId": "w", "Policy": {"a": 1, "b": 2}, "Name": "n"}`:                   {"Name", "Size", "VpcId"},
	} {
		if got := thingType().Replaces(old, parse(t, text)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	if got := thingType().Replaces(nil, resource.Properties{"VpcId": resource.Unknown{}}); !slices.Equal(got, []string{"VpcId"}) {
		t.Errorf("a value that is not known yet: got %v", got)
	}
}

func TestANameNeedsTheNamedCapability(t *testing.T) {
	if plain, named := thingType().Capability(nil), thingType().Capability(resource.Properties{"Name": resource.Unknown{}}); plain != resource.IAM || named != resource.NamedIAM {
		t.Errorf("got %s and %s", plain, named)
	}
}

func TestAGeneratedNameKeepsAPartOfBothNames(t *testing.T) {
	r := resource.Run{Request: resource.Request{StackName: strings.Repeat("s", 100), LogicalID: "Role"}}
	if name := r.NewName(64); len(name) != 64 || !strings.Contains(name, "s-Role-") || name == r.NewName(64) {
		t.Errorf("got %q", name)
	}
}

func FuzzCheck(f *testing.F) {
	for text := range checks {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p resource.Properties
		if json.Unmarshal([]byte(text), &p) != nil {
			return
		}
		err := thingType().Check(p)
		if _, refusal := errors.AsType[*api.Error](err); err != nil && !refusal {
			t.Errorf("%v is no refusal", err)
		}
		if replaced := thingType().Replaces(p, p); len(replaced) > 0 {
			t.Errorf("equal properties replace %v", replaced)
		}
	})
}
