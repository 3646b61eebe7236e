package wire

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

type direction int

const (
	input direction = iota
	output
)

type valueKind int

const (
	stringValue valueKind = iota
	textValue             // a string member, through encoding.TextMarshaler or TextUnmarshaler
	boolValue
	intValue
	floatValue
	timeValue
	blobValue
	listValue
	mapValue
	structValue
)

// plan says how one member maps to one Go type.
type plan struct {
	kind      valueKind
	schema    *smithy.Schema
	name      string // on the wire, in the plan's direction
	flattened bool
	key, elem *plan
	structure *structPlan
}

// structPlan says how a structure or a union maps to a Go struct.
type structPlan struct {
	schema *smithy.Schema
	typ    reflect.Type
	fields []*field
	byName map[string]*field // by name on the wire
}

type planKey struct {
	shape smithy.ShapeID
	typ   reflect.Type
	dir   direction
}

// member finds the shape's member that a request calls name, or returns nil.
func (sp *structPlan) member(p Protocol, name string) *smithy.Schema {
	if f := sp.byName[name]; f != nil {
		return f.schema
	}
	for _, m := range sp.schema.Members() {
		if p.inputName(m) == name {
			return m
		}
	}
	return nil
}

var unit = smithy.NewSchema(smithy.ShapeID{Namespace: "smithy.api", Name: "Unit"}, smithy.ShapeTypeStructure, 0)

func (s *Service) plan(shape *smithy.Schema, t reflect.Type, dir direction) (*structPlan, error) {
	if shape == nil {
		shape = unit
	}
	if t == nil {
		t = reflect.TypeFor[struct{}]()
	}
	if t = pointee(t); t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	b := planner{protocol: s.protocol, dir: dir, cached: s.plans, fresh: map[planKey]*structPlan{}}
	sp, err := b.structure(shape, t)
	if err != nil {
		return nil, err
	}
	maps.Copy(s.plans, b.fresh)
	return sp, nil
}

// planner keeps its plans apart until all are complete, so that a failed Bind
// leaves no half-made plan in the cache.
type planner struct {
	protocol      Protocol
	dir           direction
	cached, fresh map[planKey]*structPlan
}

func (b planner) structure(shape *smithy.Schema, t reflect.Type) (*structPlan, error) {
	key := planKey{shapeID(shape), t, b.dir}
	if sp := b.cached[key]; sp != nil {
		return sp, nil
	}
	if sp := b.fresh[key]; sp != nil {
		return sp, nil
	}
	fields, err := matchFields(shape, t)
	if err != nil {
		return nil, err
	}
	sp := &structPlan{schema: shape, typ: t, fields: fields, byName: make(map[string]*field, len(fields))}
	b.fresh[key] = sp // before its fields, since a shape may contain itself
	for _, f := range fields {
		if f.plan, err = b.value(f.member, f.Type); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		sp.byName[f.name] = f
	}
	return sp, nil
}

func (b planner) value(member *smithy.Schema, t reflect.Type) (*plan, error) {
	t = pointee(t)
	kind, ok := b.kindOf(member, t)
	if !ok {
		return nil, fmt.Errorf("%s cannot hold the shape %s", t, shapeID(member).Name)
	}
	p := &plan{kind: kind, schema: member, flattened: has[*traits.XMLFlattened](member)}
	if b.dir == input {
		p.name = b.protocol.inputName(member)
	} else {
		p.name = b.protocol.outputName(member)
	}
	var err error
	switch kind {
	case structValue:
		p.structure, err = b.structure(member, t)
	case listValue:
		p.elem, err = b.value(member.ListMember(), t.Elem())
	case mapValue:
		if p.key, err = b.value(member.MapKey(), t.Key()); err == nil {
			p.elem, err = b.value(member.MapValue(), t.Elem())
		}
	}
	return p, err
}

func (b planner) kindOf(member *smithy.Schema, t reflect.Type) (kind valueKind, fits bool) {
	k := t.Kind()
	switch member.Type() {
	case smithy.ShapeTypeString, smithy.ShapeTypeEnum:
		if b.isText(t) {
			return textValue, true
		}
		return stringValue, k == reflect.String
	case smithy.ShapeTypeBoolean:
		return boolValue, k == reflect.Bool
	case smithy.ShapeTypeByte, smithy.ShapeTypeShort, smithy.ShapeTypeInteger, smithy.ShapeTypeLong, smithy.ShapeTypeIntEnum:
		return intValue, k >= reflect.Int && k <= reflect.Uint64
	case smithy.ShapeTypeFloat, smithy.ShapeTypeDouble:
		return floatValue, k == reflect.Float32 || k == reflect.Float64
	case smithy.ShapeTypeTimestamp:
		return timeValue, t == timeType
	case smithy.ShapeTypeBlob:
		return blobValue, k == reflect.Slice && t.Elem().Kind() == reflect.Uint8
	case smithy.ShapeTypeList, smithy.ShapeTypeSet:
		return listValue, k == reflect.Slice
	case smithy.ShapeTypeMap:
		return mapValue, k == reflect.Map && t.Key().Kind() == reflect.String
	case smithy.ShapeTypeStructure, smithy.ShapeTypeUnion:
		return structValue, k == reflect.Struct && t != timeType
	}
	return 0, false
}

var timeType = reflect.TypeFor[time.Time]()

func (b planner) isText(t reflect.Type) bool {
	if t.Name() == "" || t.PkgPath() == "" {
		return false
	}
	if b.dir == input {
		return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// shapeID names a shape, or a member's target.
func shapeID(s *smithy.Schema) smithy.ShapeID {
	if s.MemberName() != "" {
		return s.TargetID()
	}
	return s.ID()
}
