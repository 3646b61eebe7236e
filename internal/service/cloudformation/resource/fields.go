package resource

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is a property of a struct.
type field struct {
	name                        string
	index                       []int
	required, createOnly, names bool
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	spelling := strings.NewReplacer("ID", "Id", "IP", "Ip", "DNS", "Dns", "URL", "Url", "HTTP", "Http", "API", "Api", "CPU", "Cpu", "ACL", "Acl")
	var fields []field
	for _, sf := range reflect.VisibleFields(t) {
		tag := strings.Split(sf.Tag.Get("cfn"), ",")
		if sf.Anonymous || !sf.IsExported() || tag[0] == "-" {
			continue
		}
		has := func(option string) bool { return slices.Contains(tag[1:], option) }
		fields = append(fields, field{
			name: cmp.Or(tag[0], spelling.Replace(sf.Name)), index: sf.Index,
			required: has("required"), createOnly: has("createOnly") || has("name"), names: has("name"),
		})
	}
	fieldsByType.Store(t, fields)
	return fields
}
