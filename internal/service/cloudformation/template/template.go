// Package template reads CloudFormation templates and evaluates their functions. It has no effects.
//
// Values are plain JSON: map[string]any, []any, string, bool and json.Number.
package template

import (
	"fmt"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// AWS's limits on a template.
const (
	MaxInlineBytes = 51_200
	MaxBytes       = 1 << 20
	MaxResources   = 500

	maxEntries     = 200 // parameters, mappings, a mapping's keys, and outputs
	maxName        = 255
	maxDescription = 1024
)

// Template is a well-formed template: all that it refers to is declared, and nothing depends on itself.
type Template struct {
	Description string
	Metadata    any
	Parameters  map[string]Parameter
	Resources   map[string]Resource
	Outputs     map[string]Output

	// Order lists the resources, each after all that it may depend on.
	Order []string
	// Attributes lists what the template asks of its resources through Fn::GetAtt and Fn::Sub.
	Attributes []Attribute

	mappings   map[string]any
	conditions map[string]any
	rules      map[string]rule
}

// Policy says what becomes of a resource that leaves its stack.
type Policy string

// The values of DeletionPolicy and UpdateReplacePolicy.
const (
	Delete               Policy = "Delete"
	Retain               Policy = "Retain"
	RetainExceptOnCreate Policy = "RetainExceptOnCreate"
)

// Resource is one entry of the Resources section, with its functions not yet evaluated.
type Resource struct {
	Type                string
	Condition           string
	DependsOn           []string
	DeletionPolicy      Policy
	UpdateReplacePolicy Policy
	Properties          any
	Metadata            any
	UpdatePolicy        any
}

// Output is one entry of the Outputs section.
type Output struct {
	Description string
	Condition   string
	Value       any
	ExportName  any // nil if it is not exported
}

// Attribute names an attribute of a resource.
type Attribute struct{ Resource, Name string }

// Parse reads a template in JSON or YAML. Its errors, like all of this package's, are *api.Error.
func Parse(body string) (*Template, error) {
	if len(body) > MaxBytes {
		return nil, formatError("Template may not exceed %d bytes in size.", MaxBytes)
	}
	document, err := decode(body)
	if err != nil {
		return nil, err
	}
	t := &Template{}
	if err := t.readSections(document); err != nil {
		return nil, err
	}
	if err := t.link(); err != nil {
		return nil, err
	}
	return t, nil
}

func formatError(format string, args ...any) error {
	return api.InvalidParameter.Errorf("Template format error: %.2000s", fmt.Sprintf(format, args...))
}

func functionError(format string, args ...any) error {
	return api.InvalidParameter.Errorf("Template error: %.2000s", fmt.Sprintf(format, args...))
}

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
