package wire

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
)

// field is a Go struct field and the member that it stands for.
type field struct {
	reflect.StructField // Index counts from the outermost struct
	*plan
	member                     *smithy.Schema
	required, omitZero, always bool
}

// matchFields pairs each field of t with a member of shape. As in Go itself, a
// field hides one that is embedded more deeply.
func matchFields(shape *smithy.Schema, t reflect.Type) ([]*field, error) {
	flat, err := flatten(t, nil)
	if err != nil {
		return nil, err
	}
	var fields []*field
	for _, sf := range flat {
		f, err := matchField(shape, sf)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", sf.Name, err)
		}
		i := slices.IndexFunc(fields, func(other *field) bool { return other.member == f.member })
		switch {
		case i < 0:
			fields = append(fields, f)
		case len(f.Index) < len(fields[i].Index):
			fields[i] = f
		case len(f.Index) == len(fields[i].Index):
			return nil, fmt.Errorf("fields %s and %s both stand for the member %s", fields[i].Name, f.Name, f.member.MemberName())
		}
	}
	return fields, nil
}

func flatten(t reflect.Type, prefix []int) ([]reflect.StructField, error) {
	var flat []reflect.StructField
	for i := range t.NumField() {
		sf := t.Field(i)
		sf.Index = append(slices.Clip(prefix), i)
		tag := sf.Tag.Get("wire")
		switch {
		case tag == "-":
		case sf.Anonymous && tag == "" && sf.Type.Kind() == reflect.Pointer:
			return nil, fmt.Errorf("field %s: embed the struct, not a pointer to it", sf.Name)
		case sf.Anonymous && tag == "" && sf.Type.Kind() == reflect.Struct:
			inner, err := flatten(sf.Type, sf.Index)
			if err != nil {
				return nil, err
			}
			flat = append(flat, inner...)
		case sf.IsExported():
			flat = append(flat, sf)
		}
	}
	return flat, nil
}

func matchField(shape *smithy.Schema, sf reflect.StructField) (*field, error) {
	name, options, _ := strings.Cut(sf.Tag.Get("wire"), ",")
	if name == "" {
		name = sf.Name
	}
	f := &field{StructField: sf, member: findMember(shape, name)}
	if f.member == nil {
		return nil, fmt.Errorf("%s has no member %s", shapeID(shape).Name, name)
	}
	for option := range strings.SplitSeq(options, ",") {
		switch option {
		case "":
		case "required":
			f.required = true
		case "omitzero":
			f.omitZero = true
		case "always":
			f.always = true
		default:
			return nil, fmt.Errorf("unknown tag option %q", option)
		}
	}
	return f, nil
}

func findMember(shape *smithy.Schema, name string) *smithy.Schema {
	if m := shape.Member(name); m != nil {
		return m
	}
	for other, m := range shape.Members() {
		if strings.EqualFold(other, name) {
			return m
		}
	}
	return nil
}
