package wire

import (
	"reflect"
	"strings"

	"github.com/aws/smithy-go"
)

// Document is an operation bound for callers inside the server. Whatever its service's protocol,
// its input and output are JSON objects of the members' own names.
//
// An output struct whose resource has a reusable name and no id in AWS's API may have a string field
// Incarnation, tagged `wire:"-"`, with an id that is never reused. A Document shows it, and no response does.
type Document struct{ in, out *structPlan }

// BindDocument checks the struct types against an operation's shapes.
func BindDocument(in, out *smithy.Schema, inType, outType reflect.Type) (d Document, err error) {
	s := &Service{protocol: AWSJSON11, plans: map[planKey]*structPlan{}}
	if d.in, err = s.plan(in, inType, input); err != nil {
		return d, err
	}
	d.out, err = s.plan(out, outType, output)
	for key, sp := range s.plans {
		if sf, ok := key.typ.FieldByName("Incarnation"); ok && key.dir == output {
			sp.fields = append(sp.fields, &field{StructField: sf, plan: &plan{kind: stringValue, name: sf.Name}})
		}
	}
	return d, err
}

// Decode fills in, a pointer to the bound input type, by the rules that hold for a request,
// except that the case of a member's name does not matter.
func (d Document) Decode(body []byte, in any) error {
	root, err := parseJSON(body)
	if err != nil {
		return err
	}
	respell(&plan{kind: structValue, structure: d.in}, root)
	return decoder{AWSJSON11}.structure(d.in, root, reflect.ValueOf(in).Elem())
}

// Encode renders out, a pointer to the bound output type.
func (d Document) Encode(out any) ([]byte, error) {
	var w jsonWriter
	err := w.structure(d.out, reflect.ValueOf(out).Elem())
	return w.Bytes(), err
}

// respell gives the members below n the schema's spelling, and leaves the keys of maps alone.
func respell(p *plan, n *node) {
	for _, child := range n.children {
		if p.elem != nil {
			respell(p.elem, child)
			continue
		}
		if p.kind != structValue || n.kind != objectNode {
			return
		}
		for _, f := range p.structure.fields {
			if strings.EqualFold(f.name, child.name) {
				child.name, n.byName[f.name] = f.name, child
				respell(f.plan, child)
			}
		}
	}
}
