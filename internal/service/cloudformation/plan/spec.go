// Package plan decides what deploying a template does to a stack's resources, and in which order. It has no effects.
package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/rolling"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// Spec is all that a stack wants of one resource. It is stored as one TEXT column.
type Spec struct {
	Type                string
	Properties          resource.Properties `json:",omitempty"`
	Metadata            map[string]any      `json:",omitempty"`
	UpdatePolicy        map[string]any      `json:",omitempty"`
	Tags                map[string]string   `json:",omitempty"` // the stack's
	Uses                []string            `json:",omitempty"`
	Needs               []string            `json:",omitempty"`
	NoEcho              bool                `json:",omitempty"` // it takes the value of such a parameter
	DeletionPolicy      template.Policy
	UpdateReplacePolicy template.Policy
}

// SpecOf evaluates one resource of a template.
func SpecOf(b *template.Bound, name string, tags map[string]string, world template.World) (Spec, error) {
	r := b.Resources[name]
	resolved, err := b.Resolve(name, world)
	return Spec{
		Type: r.Type, Properties: resolved.Properties, Metadata: resolved.Metadata, UpdatePolicy: resolved.UpdatePolicy, Tags: tags,
		Uses: resolved.Uses, Needs: b.Needs[name], NoEcho: resolved.NoEcho, DeletionPolicy: r.DeletionPolicy, UpdateReplacePolicy: r.UpdateReplacePolicy,
	}, err
}

type storedSpec Spec

// MarshalText writes JSON.
func (s Spec) MarshalText() ([]byte, error) { return json.Marshal(storedSpec(s)) }

// UnmarshalText reads JSON, and keeps the spelling of numbers.
func (s *Spec) UnmarshalText(text []byte) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return d.Decode((*storedSpec)(s))
}

// Difference is how two specs of one resource differ.
type Difference struct {
	Properties []string // those that differ, or may
	Replacing  []string // those of them that need a new resource
	Tags       bool
	Others     []string // of Metadata, UpdatePolicy, DeletionPolicy and UpdateReplacePolicy, which no service sees
}

// Compare finds what takes a resource from one spec to the next.
func Compare(t resource.Type, from, to Spec) Difference {
	d := Difference{Properties: differing(from.Properties, to.Properties), Tags: !maps.Equal(from.Tags, to.Tags)}
	if len(d.Properties) > 0 {
		d.Replacing = t.Replaces(from.Properties, to.Properties)
	}
	// Preview has refused a policy that does not parse.
	if policy, _ := rolling.Parse(to.Type, to.UpdatePolicy); policy.Replace {
		d.Replacing = append(d.Replacing, rolling.Triggers(d.Properties)...)
	}
	for name, same := range map[string]bool{
		"Metadata": template.Equal(from.Metadata, to.Metadata), "UpdatePolicy": template.Equal(from.UpdatePolicy, to.UpdatePolicy),
		"DeletionPolicy": from.DeletionPolicy == to.DeletionPolicy, "UpdateReplacePolicy": from.UpdateReplacePolicy == to.UpdateReplacePolicy,
	} {
		if !same {
			d.Others = append(d.Others, name)
		}
	}
	slices.Sort(d.Others)
	return d
}

// Touches reports whether the resource itself changes.
func (d Difference) Touches() bool { return len(d.Properties) > 0 || d.Tags }

// Any reports whether anything differs.
func (d Difference) Any() bool { return d.Touches() || len(d.Others) > 0 }

func differing(a, b resource.Properties) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return template.Equal(a[name], b[name]) })
}

// Reached says where an update that failed half-way has left a resource: as assumed,
// but for each property that is seen to have the value of the update's other end.
func Reached(assumed, other Spec, seen resource.Properties) Spec {
	properties := resource.Properties{}
	maps.Copy(properties, assumed.Properties)
	for _, name := range differing(assumed.Properties, other.Properties) {
		if template.Equal(seen[name], other.Properties[name]) {
			if properties[name] = other.Properties[name]; properties[name] == nil {
				delete(properties, name)
			}
		}
	}
	assumed.Properties = properties
	return assumed
}

// Order lists each name after those that it needs. Resources of two versions of a template can form
// a cycle, which is broken anywhere.
func Order(needs map[string][]string) []string {
	var order []string
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if _, listed := needs[name]; !listed || seen[name] {
			return
		}
		seen[name] = true
		for _, needed := range needs[name] {
			visit(needed)
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		visit(name)
	}
	return order
}
