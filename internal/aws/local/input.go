package local

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
)

// Input is an operation's input, by member. A member that is nil or "" is not sent; a pointer to "" is.
//
// In a struct, every zero field is left out unless it is tagged `wire:",always"`. As in package wire,
// the tag may also rename the field, or skip it with "-", and embedded structs are flattened.
type Input map[string]any

func marshal(input any) ([]byte, error) {
	if object := members(reflect.ValueOf(input)); object != nil {
		return json.Marshal(object)
	}
	return nil, nil
}

// members turns an input into what encoding/json writes as the operation's document.
func members(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return nil
		}
		return members(v.Elem())
	case reflect.Struct:
		object := map[string]any{}
		addFields(object, v)
		return object
	case reflect.Map:
		return entries(v)
	case reflect.Slice:
		if v.IsNil() {
			return nil
		}
		items := make([]any, v.Len())
		for i := range items {
			items[i] = members(v.Index(i))
		}
		return items
	case reflect.String:
		return v.String()
	}
	return v.Interface()
}

func entries(v reflect.Value) any {
	if v.IsNil() {
		return nil
	}
	object := map[string]any{}
	for key, value := range v.Seq2() {
		if value.Kind() != reflect.Interface || value.Elem().Kind() != reflect.String || value.Elem().Len() > 0 {
			object[key.String()] = members(value)
		}
	}
	return object
}

func addFields(object map[string]any, v reflect.Value) {
	for i := range v.NumField() {
		field := v.Type().Field(i)
		name, option, _ := strings.Cut(field.Tag.Get("wire"), ",")
		switch {
		case name == "-":
		case field.Anonymous:
			addFields(object, v.Field(i))
		case field.IsExported() && (option == "always" || !v.Field(i).IsZero()):
			object[cmp.Or(name, field.Name)] = members(v.Field(i))
		}
	}
}
