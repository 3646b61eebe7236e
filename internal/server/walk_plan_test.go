package server

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const planFile = "testdata/operations.yaml"

// document is an operation's input, by member. Its texts may hold $variables.
type document = map[string]any

// walkPlan is planFile, which explains its parts.
type walkPlan struct {
	Names    []string
	Setup    []setupStep
	Services map[string]struct {
		Members    document
		Public     []string
		Operations map[string]treatment
	}
}

type setupStep struct {
	Call   string
	With   document
	Keep   map[string]string
	Run    string
	Until  string
	SQL    string
	Set    map[string]string
	Base64 map[string]string
	Token  string
	S3     []string
}

type treatment struct {
	With    document
	Accepts []string
	Tells   []string
	Ends    string
	Asks    string
	Open    bool
}

func readPlan(t testing.TB) (plan walkPlan) {
	text, err := os.ReadFile(planFile)
	check.OK(t, err)
	decoder := yaml.NewDecoder(strings.NewReader(string(text)))
	decoder.KnownFields(true)
	check.OK(t, decoder.Decode(&plan))
	return plan
}

// target is a registered operation, with what the plan says of it.
type target struct {
	api.Operation
	treatment
	name    string // such as "ec2:CreateVpc"
	service api.Service
	public  bool
	aimed   document // names every resource that it can
	bare    document // names only those that it must
	unknown []string // required members for which the plan has no value
}

func (p walkPlan) target(key string, service api.Service, op api.Operation) target {
	section := p.Services[key]
	g := target{
		Operation: op, treatment: section.Operations[op.Name()], name: key + ":" + op.Name(), service: service,
		public: slices.Contains(section.Public, op.Name()), aimed: document{}, bare: document{},
	}
	for _, field := range reflect.VisibleFields(op.InType) {
		name, options, _ := strings.Cut(field.Tag.Get("wire"), ",")
		if name == "" {
			name = field.Name
		}
		if !field.IsExported() || memberOf(op.Input, name) == nil {
			continue
		}
		value, special := lookUp(g.With, name)
		if !special {
			value, _ = lookUp(section.Members, name)
		}
		required := strings.Contains(options, "required")
		switch {
		case value == nil && required:
			g.unknown = append(g.unknown, name)
		case value == nil:
		case required, special && len(variablesOf(value)) == 0:
			g.aimed[name], g.bare[name] = value, value
		case len(variablesOf(value)) > 0:
			g.aimed[name] = value
		}
	}
	for name, value := range g.With {
		if _, taken := lookUp(g.aimed, name); !taken && value != nil {
			g.aimed[name] = value // for the operation to refuse
		}
	}
	return g
}

func lookUp[V any](members map[string]V, name string) (value V, found bool) {
	for other, value := range members {
		if strings.EqualFold(other, name) {
			return value, true
		}
	}
	return value, false
}

func memberOf(shape *smithy.Schema, name string) *smithy.Schema {
	if shape == nil {
		return nil
	}
	member, _ := lookUp(shape.Members(), name)
	return member
}

var variable = regexp.MustCompile(`\$[a-z][a-zA-Z0-9]*`)

func variablesOf(value any) []string {
	return slices.Compact(slices.Sorted(slices.Values(variable.FindAllString(fmt.Sprint(value), -1))))
}

// values are one account's variables, each with its dollar sign.
type values map[string]string

func (v values) expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(name string) string { return v[name] })
}

func (v values) fill(in document) document {
	return mapTexts(in, func(text string) any {
		if text == "$millis" {
			return time.Now().UnixMilli()
		}
		return v.expand(text)
	}).(document)
}

// mapTexts copies a value with each of its texts changed, always in the same order.
func mapTexts(value any, change func(string) any) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapTexts(item, change)
		}
		return items
	case document:
		members := document{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			members[name] = mapTexts(value[name], change)
		}
		return members
	}
	return value
}
