package plan

import (
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// Existing is a resource that a stack has.
type Existing struct {
	Spec       Spec
	Ref        string
	Attributes map[string]any
}

// Change is what a deployment does to one resource, as a change set shows it.
type Change struct {
	Action             string // Add, Modify or Remove
	LogicalResourceID  string
	PhysicalResourceID string
	ResourceType       string
	Replacement        string // True, False or Conditional, for Modify
	PolicyAction       string
	Scope              []string `wire:",always"`
	Details            []Detail `wire:",always"`
}

// Detail is one reason for a Modify.
type Detail struct {
	Target     Target
	Evaluation string // Dynamic if the new value is not known yet
}

// Target is the part of a resource that a Detail is about.
type Target struct{ Attribute, Name, RequiresRecreation string }

// Preview is all that can be known of a deployment before it starts.
type Preview struct {
	Changes []Change
	Outputs []template.Result
}

// forecast is the world in which the stack's resources are as they will be, as far as that is known.
type forecast struct {
	template.World
	types   Types
	bound   *template.Bound
	lasting map[string]Existing // those that are not made anew
}

// Ref is known for a resource that lasts.
func (f forecast) Ref(name string) (any, error) {
	if e, ok := f.lasting[name]; ok {
		return e.Ref, nil
	}
	return template.Unknown{}, nil
}

// Attribute is known for a resource whose properties stay as they are.
func (f forecast) Attribute(name, attribute string) (any, error) {
	if value, ok := f.lasting[name].Attributes[attribute]; ok {
		return value, nil
	}
	return template.Unknown{}, checkAttribute(f.types, f.bound.Template, template.Attribute{Resource: name, Name: attribute})
}

// Look checks every resource of a template whose types are known, and says what deploying it would change.
// It asks outside nothing about the stack's own resources.
func Look(types Types, b *template.Bound, tags map[string]string, existing map[string]Existing, outside template.World) (p Preview, err error) {
	f := forecast{World: outside, types: types, bound: b, lasting: map[string]Existing{}}
	for _, name := range b.Active {
		spec, err := SpecOf(b, name, tags, f)
		if err != nil {
			return p, err
		}
		kind, _ := types.Lookup(spec.Type)
		if err := spec.check(kind, name); err != nil {
			return p, err
		}
		e, exists := existing[name]
		if !exists {
			p.Changes = append(p.Changes, Change{Action: "Add", LogicalResourceID: name, ResourceType: spec.Type})
			continue
		}
		if e.Spec.Type != spec.Type {
			return p, api.InvalidParameter.Errorf("Update of resource type is not permitted. The new template modifies resource type of the following resources: [%s]", name)
		}
		d := Compare(kind, e.Spec, spec)
		if len(d.Properties) > 0 {
			e.Attributes = nil // such as a launch template's latest version, which the update changes
		}
		if len(d.Replacing) == 0 {
			f.lasting[name] = e
		}
		if d.Any() {
			p.Changes = append(p.Changes, d.modification(name, e.Ref, spec))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		if e := existing[name]; !b.IsActive(name) {
			p.Changes = append(p.Changes, Change{
				Action: "Remove", LogicalResourceID: name, PhysicalResourceID: e.Ref, ResourceType: e.Spec.Type, PolicyAction: policyAction(e.Spec.DeletionPolicy),
			})
		}
	}
	p.Outputs, err = b.Results(f)
	return p, err
}

func policyAction(p template.Policy) string {
	if p == template.Delete {
		return "Delete"
	}
	return "Retain"
}

func (d Difference) modification(name, ref string, spec Spec) Change {
	c := Change{Action: "Modify", LogicalResourceID: name, PhysicalResourceID: ref, ResourceType: spec.Type, Replacement: "False"}
	for _, property := range d.Properties {
		detail := Detail{Target{"Properties", property, "Never"}, "Static"}
		known := template.Known(spec.Properties[property])
		if !known {
			detail.Evaluation = "Dynamic"
		}
		if slices.Contains(d.Replacing, property) {
			detail.Target.RequiresRecreation = "Always"
			if known {
				c.Replacement = "True"
			}
		}
		if property == "Tags" {
			detail.Target.Attribute, detail.Target.Name = "Tags", ""
		}
		c.Details = append(c.Details, detail)
	}
	if len(d.Replacing) > 0 {
		c.PolicyAction = "ReplaceAnd" + policyAction(spec.UpdateReplacePolicy)
		if c.Replacement != "True" {
			c.Replacement = "Conditional"
		}
	}
	others := d.Others
	if d.Tags {
		others = append(slices.Clip(others), "Tags")
	}
	for _, attribute := range others {
		c.Details = append(c.Details, Detail{Target{attribute, "", "Never"}, "Static"})
	}
	for _, detail := range c.Details {
		if !slices.Contains(c.Scope, detail.Target.Attribute) {
			c.Scope = append(c.Scope, detail.Target.Attribute)
		}
	}
	return c
}
