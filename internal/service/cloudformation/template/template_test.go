package template_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

type world struct{}

func (world) Ref(name string) (any, error)                  { return "id-" + name, nil }
func (world) Attribute(name, attribute string) (any, error) { return name + "/" + attribute, nil }
func (world) Import(name string) (any, error)               { return "imported-" + name, nil }
func (world) Zones(region string) (any, error)              { return []any{region + "a", region + "b"}, nil }
func (world) Parameter(name string) (any, error)            { return "ssm" + name, nil }

func bind(body string) (*template.Bound, error) {
	t, err := template.Parse(body)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for name, p := range t.Parameters {
		if p.Default != nil {
			values[name] = *p.Default
		}
		if err := p.Check(name, values[name]); err != nil {
			return nil, err
		}
	}
	return t.Bind(template.Stack{Name: "s", Scope: api.NewScope("111122223333", "eu-west-1"), Parameters: values})
}

// holding is a template whose resource R has this as its property V.
func holding(value string) string {
	return `
Parameters: {Env: {Type: String, Default: prod}, Names: {Type: CommaDelimitedList, Default: "a, b"}}
Mappings: {M: {prod: {size: 3, list: [x, y]}}}
Conditions:
  Prod: !Equals [!Ref Env, prod]
  Never: !And [!Condition Prod, !Not [!Or [{Condition: Prod}, !Equals [1, "2"]]]]
Resources:
  A: {Type: T}
  Idle: {Type: T, Condition: Never}
  R:
    Type: T
    Properties:
      V: ` + value + "\n"
}

var functions = map[string]string{
	`!Ref A`:                `"id-A"`,
	`!Ref Names`:            `["a","b"]`,
	`!GetAtt A.B.C`:         `"A/B.C"`,
	`!GetAtt [A, !Ref Env]`: `"A/prod"`,
	`!Sub "${A} ${A.B} ${!A} ${AWS::Region}"`:           `"id-A A/B ${A} eu-west-1"`,
	`!Sub ["${A}$${x} ${", {A: 1, x: !Ref Env}]`:        `"1$prod ${"`,
	`!Join [":", [a, 1, true, !Ref "AWS::NoValue"]]`:    `"a:1:true"`,
	`!Select ["1", !Split [",", "a,b"]]`:                `"b"`,
	`!FindInMap [M, !Ref Env, list]`:                    `["x","y"]`,
	`!If [Never, !Ref Idle, "no"]`:                      `"no"`,
	`!If [Prod, !Ref "AWS::NoValue", x]`:                `null`,
	`[yes, Off, "on", !!str no, y, !Sub no]`:            `[true,false,"on","no","y","no"]`,
	`!Base64 hi`:                                        `"aGk="`,
	`!Cidr [10.0.0.0/16, 2, 12]`:                        `["10.0.0.0/20","10.0.16.0/20"]`,
	`!Cidr ["2001:db8::/56", 2, 64]`:                    `["2001:db8::/64","2001:db8:0:1::/64"]`,
	`!GetAZs ""`:                                        `["eu-west-1a","eu-west-1b"]`,
	`{"Fn::ImportValue": !Sub "${Env}-x"}`:              `"imported-prod-x"`,
	`!Sub "a{{resolve:ssm:/${Env}}}b"`:                  `"assm/prodb"`,
	`[2012-10-17, 012345678901, 1.30, {Condition: {}}]`: `["2012-10-17","012345678901",1.30,{"Condition":{}}]`,
}

func TestFunctions(t *testing.T) {
	for expression, want := range functions {
		b, err := bind(holding(expression))
		if err != nil {
			t.Errorf("%s: %v", expression, err)
			continue
		}
		r, err := b.Resolve("R", world{})
		if got, _ := json.Marshal(r.Properties["V"]); err != nil || string(got) != want {
			t.Errorf("%s is %s, %v; want %s", expression, got, err, want)
		}
	}
}

func TestOnlyTheChosenBranchIsADependency(t *testing.T) {
	b, err := bind(holding(`!If [Prod, !Sub "${A.X}", !Ref Idle]`))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([][]string{{"A", "R"}, {"A"}}, [][]string{b.Active, b.Needs["R"]}); diff != "" {
		t.Error(diff)
	}
}

func TestTemplatesWorkAsPeopleSaveThem(t *testing.T) {
	for _, body := range []string{
		"\uFEFF# note\r\nAWSTemplateFormatVersion: 2010-09-09\r\nResources:\r\n  A:\r\n    Type: T # why\r\n    Properties:\r\n",
		"\uFEFF{\r\n\t\"Resources\": {\"A\": {\"Type\": \"T\"}}\r\n}\r\n",
		"{Resources: {A: {Type: T}}} # flow style",
		"---\nResources: {A: {Type: T}}\n---\n",
	} {
		if b, err := bind(body); err != nil || b.Resources["A"].Type != "T" {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func refusals() map[string]string {
	const one = "Resources: {A: {Type: T}}\n"
	many, doubling := "Resources:\n", "x"
	for i := range template.MaxResources + 1 {
		many += fmt.Sprintf("  R%d: {Type: T}\n", i)
	}
	for range 12 {
		doubling = `!Sub ["${a}${a}${a}${a}${a}${a}", {a: ` + doubling + `}]`
	}
	return map[string]string{
		"":                           "empty",
		"a: [":                       "YAML not well-formed",
		"{\n\"Resources\": {]}":      "JSON not well-formed. (line 2",
		"\xff\xfe":                   "not UTF-8",
		"Resources: {}":              "At least one",
		one + "Resourcez: 1":         "unknown key Resourcez",
		one + "---\na: 1":            "one YAML document",
		one + "Transform: Macro":     "NotImplemented: Slipway does not support a template's Transform section (Macro)",
		many:                         "501, is greater than maximum allowed, 500",
		strings.Repeat("[", 500_000): "YAML not well-formed",
		strings.Repeat(`{"a":`, 200): "nested more than",
		strings.Repeat("#", 2<<20):   "may not exceed",

		"a: &a [1]\nb: [*a, *a]":                                                                  "aliases",
		`{"Resources": {"A": {}, "A": {}}}`:                                                       `"A" appears twice`,
		"Resources: {a-b: {Type: T}}":                                                             "non alphanumeric",
		"Resources: {N: {Type: AWS::CloudFormation::Stack}}":                                      "nested stacks (/Resources/N)",
		"Resources: {N: {Type: Custom::X}}":                                                       "custom resources (/Resources/N)",
		"Resources: {N: {Type: T, DependsOn: Z}}":                                                 "[Z] (at /Resources/N)",
		"Resources: {A: {Type: T, DependsOn: B}, B: {Type: T, DependsOn: A}}":                     "Circular dependency between resources: [A, B]",
		one + "Parameters: {P: {Type: String, NoEcho: ture}}":                                     "true or false as its NoEcho",
		one + "Conditions: {C: !Not [!Condition C]}":                                              "Circular dependency between conditions: [C]",
		one + "Conditions: {C: !Equals [!Ref A, x]}":                                              "Cannot reference resources",
		one + "Parameters: {P: {Type: Number, Default: 9, MaxValue: 5}}":                          "not greater than 5",
		one + "Parameters: {P: {Type: String, Default: ab, AllowedPattern: a}}":                   "must match pattern a",
		one + "Rules: {R: {Assertions: [{Assert: !Contains [[a], b], AssertDescription: no b}]}}": "assertion error: no b",

		holding(`!Ref Z`):                         "[Z] (at /Resources/R)",
		holding(`!Ref R`):                         "Circular dependency between resources: [R]",
		holding(`!Ref Idle`):                      "[Idle], whose condition is false",
		holding(`!If [Z, a, b]`):                  "no such condition",
		holding(`!Nope x`):                        "unsupported function: Fn::Nope",
		holding(`!Transform {}`):                  "transforms",
		holding(`!Join [a]`):                      "list of 2",
		holding(`!Select [2, [a]]`):               "nonexistent value at index 2",
		holding(`!FindInMap [M, dev, size]`):      "M::dev::size",
		holding(`!Cidr [10.0.0.0/24, 3, 7]`):      "cannot cut 3",
		holding(`!ImportValue {Ref: A}`):          "depends on no resource",
		holding(`"{{resolve:secretsmanager:x}}"`): "secretsmanager",
		holding(`null`):                           "'null' values",
		holding(doubling):                         "produce more than",
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for body, want := range refusals() {
		_, err := bind(body)
		if _, ok := errors.AsType[*api.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q in a refusal", body, err, want)
		}
	}
}

func TestTheOutputsShareOneLimit(t *testing.T) {
	value := "x"
	for range 7 {
		value = `!Sub ["${a}${a}${a}${a}${a}${a}", {a: ` + value + `}]`
	}
	body := "Resources: {A: {Type: T}}\nOutputs:\n"
	for i := range 4 {
		body += fmt.Sprintf("  O%d: {Value: %s}\n", i, value)
	}
	b, err := bind(body)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.Results(world{}); err == nil || !strings.Contains(err.Error(), "produce more than") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func FuzzTemplate(f *testing.F) {
	for expression := range functions {
		f.Add(holding(expression))
	}
	for body := range refusals() {
		f.Add(body[:min(len(body), 2000)])
	}
	f.Fuzz(func(t *testing.T, body string) {
		b, err := bind(body)
		for i := 0; err == nil && i < len(b.Active); i++ {
			_, err = b.Resolve(b.Active[i], world{})
		}
		if err == nil {
			_, err = b.Results(world{})
		}
		if _, ok := errors.AsType[*api.Error](err); err != nil && !ok {
			t.Fatalf("%v is no refusal", err)
		}
	})
}
