package wire

import (
	"reflect"

	"github.com/aws/smithy-go"
)

// decoder copies a parsed request into Go values, refusing what does not fit.
type decoder struct{ protocol Protocol }

func (d decoder) value(p *plan, n *node, v reflect.Value) error {
	if n.kind == nullNode {
		return n.refuse(Malformed, "must not be null")
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch p.kind {
	case structValue:
		return d.structure(p.structure, n, v)
	case listValue:
		return d.list(p, n, v)
	case mapValue:
		return d.mapping(p, n, v)
	}
	return decodeScalar(p, n, v)
}

func (d decoder) structure(sp *structPlan, n *node, v reflect.Value) error {
	if n.kind != objectNode && !n.isBlank() {
		return n.refuse(Malformed, "must be a structure")
	}
	set := 0
	for _, child := range n.children {
		if child.kind == nullNode {
			continue
		}
		set++
		if err := d.field(sp, child, v); err != nil {
			return err
		}
	}
	if sp.schema.Type() == smithy.ShapeTypeUnion && set != 1 {
		return n.refuse(Invalid, "must have exactly one member, not %d", set)
	}
	for _, f := range sp.fields {
		if child := n.byName[f.name]; f.required && (child == nil || child.kind == nullNode) {
			return refuse(Missing, n.childPath(f.name), "is required")
		}
	}
	return nil
}

func (d decoder) field(sp *structPlan, n *node, parent reflect.Value) error {
	f := sp.byName[n.name]
	switch {
	case f == nil && sp.member(d.protocol, n.name) != nil:
		return n.refuse(Unsupported, "is not supported by Slipway")
	case f == nil:
		return n.refuse(Unsupported, "is not a parameter of this operation")
	case f.required && f.kind != structValue && n.isEmpty():
		return n.refuse(Missing, "is required and must not be empty")
	}
	return d.value(f.plan, n, parent.FieldByIndex(f.Index))
}

func (d decoder) list(p *plan, n *node, v reflect.Value) error {
	items := n.children
	if d.protocol.isQuery() {
		wrapper := p.elem.name
		if d.protocol == EC2Query || p.flattened {
			wrapper = ""
		}
		var err error
		if items, err = formItems(n, wrapper); err != nil {
			return err
		}
	} else if n.kind != arrayNode {
		return n.refuse(Malformed, "must be a list")
	}
	if len(items) > maxItems {
		return n.refuse(Invalid, "has more than %d items", maxItems)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.value(p.elem, item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

type entry struct{ key, value *node }

func (d decoder) mapping(p *plan, n *node, v reflect.Value) error {
	entries, err := d.entries(p, n)
	if err != nil {
		return err
	}
	if len(entries) > maxItems {
		return n.refuse(Invalid, "has more than %d entries", maxItems)
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(entries)))
	for _, e := range entries {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := d.value(p.key, e.key, key); err != nil {
			return err
		}
		if v.MapIndex(key).IsValid() {
			return e.key.refuse(Invalid, "repeats the key %q", clip(e.key.text))
		}
		if err := d.value(p.elem, e.value, value); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

func (d decoder) entries(p *plan, n *node) ([]entry, error) {
	if d.protocol.isQuery() {
		return formEntries(p, n)
	}
	if n.kind != objectNode {
		return nil, n.refuse(Malformed, "must be a map")
	}
	entries := make([]entry, len(n.children))
	for i, child := range n.children {
		entries[i] = entry{key: &node{kind: stringNode, text: child.name, name: child.name, parent: n}, value: child}
	}
	return entries, nil
}
