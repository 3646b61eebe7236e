package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/rolling"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// Types finds resource types by name.
type Types interface {
	// Lookup reports false for a type that is not built.
	Lookup(name string) (resource.Type, bool)
}

// CheckTypes refuses a template that names a type or an attribute that there is not.
func CheckTypes(types Types, t *template.Template) error {
	var unknown []string
	for _, name := range t.Order {
		if _, ok := types.Lookup(t.Resources[name].Type); !ok {
			unknown = append(unknown, t.Resources[name].Type+" ("+name+")")
		}
	}
	if len(unknown) > 0 {
		return api.InvalidParameter.Errorf("Template format error: Unrecognized resource types: [%.2000s]. They do not exist, or Slipway does not support them.", strings.Join(unknown, ", "))
	}
	for _, a := range t.Attributes {
		if err := checkAttribute(types, t, a); err != nil {
			return err
		}
	}
	return nil
}

func checkAttribute(types Types, t *template.Template, a template.Attribute) error {
	if kind, _ := types.Lookup(t.Resources[a.Resource].Type); !slices.Contains(kind.Attributes(), a.Name) {
		return api.InvalidParameter.Errorf("Template error: resource %s does not support attribute type %.200s in Fn::GetAtt. An %s has %v.",
			a.Resource, a.Name, kind.Name(), kind.Attributes())
	}
	return nil
}

// Capability returns what a template whose types are known must acknowledge, if anything, and for which resources.
func Capability(types Types, t *template.Template) (needed resource.Capability, resources []string) {
	by := map[resource.Capability][]string{}
	for _, name := range t.Order {
		kind, _ := types.Lookup(t.Resources[name].Type)
		c := capabilityOf(kind, t.Resources[name].Properties)
		by[c] = append(by[c], name)
	}
	for _, c := range []resource.Capability{resource.NamedIAM, resource.IAM} {
		if len(by[c]) > 0 {
			return c, by[c]
		}
	}
	return "", nil
}

// capabilityOf looks into both branches where the properties as a whole are an Fn::If.
func capabilityOf(t resource.Type, expression any) resource.Capability {
	properties, _ := expression.(resource.Properties)
	choice, _ := properties["Fn::If"].([]any)
	if slices.ContainsFunc(choice, func(branch any) bool { return capabilityOf(t, branch) == resource.NamedIAM }) {
		return resource.NamedIAM
	}
	return t.Capability(properties)
}

// check refuses what no later value can make right.
func (s Spec) check(t resource.Type, name string) error {
	err := t.Check(s.Properties)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != api.NotImplemented {
		return api.InvalidParameter.Errorf("Properties validation failed for resource %s with message: %s", name, refusal.Message)
	}
	if err == nil {
		_, err = rolling.Parse(s.Type, s.UpdatePolicy)
	}
	return template.Within("/Resources/"+name, err)
}
