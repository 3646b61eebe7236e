package resource

import (
	"reflect"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/local"
)

// bound is a Declaration as a Type.
type bound[P any] struct {
	d        Declaration[P]
	services *local.Services
}

func (d Declaration[P]) bind(services *local.Services) Type { return &bound[P]{d, services} }

func (b *bound[P]) Name() string         { return b.d.Name }
func (b *bound[P]) Attributes() []string { return b.d.Attributes }
func (b *bound[P]) StackOnly() bool      { return b.d.StackOnly }

func (b *bound[P]) Check(p Properties) error { return Decode(p, new(P)) }

func (b *bound[P]) Capability(p Properties) Capability {
	f, named := b.nameField()
	switch {
	case !b.d.IAM:
		return ""
	case named && p[f.name] != nil:
		return NamedIAM
	}
	return IAM
}

func (b *bound[P]) CustomName(p Properties) string {
	f, named := b.nameField()
	if !named {
		return ""
	}
	name, _ := scalarText(p[f.name])
	return name
}

func (b *bound[P]) nameField() (field, bool) {
	for _, f := range fieldsOf(reflect.TypeFor[P]()) {
		if f.names {
			return f, true
		}
	}
	return field{}, false
}

func (b *bound[P]) Replaces(previous, next Properties) []string {
	var old, p P
	var names []string
	for _, f := range fieldsOf(reflect.TypeFor[P]()) {
		was, is := reflect.ValueOf(&old).Elem().FieldByIndex(f.index), reflect.ValueOf(&p).Elem().FieldByIndex(f.index)
		// A value that does not decode is for Check and the handlers to refuse.
		_, _ = decode(f.name, previous[f.name], was), decode(f.name, next[f.name], is)
		if f.createOnly && (hasUnknown(next[f.name]) || !reflect.DeepEqual(encode(was), encode(is))) {
			names = append(names, f.name)
		}
	}
	if b.d.Replaces != nil {
		names = append(names, b.d.Replaces(old, p)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
