package resource

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// encode turns a value of properties into plain JSON, and what is empty into nil.
func encode(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return encode(v.Elem())
	case reflect.Struct:
		object := map[string]any{}
		for _, f := range fieldsOf(v.Type()) {
			if value := encode(v.FieldByIndex(f.index)); value != nil {
				object[f.name] = value
			}
		}
		return unlessEmpty(object)
	case reflect.Map:
		object := map[string]any{}
		for key, value := range v.Seq2() {
			object[key.String()] = encodeItem(value)
		}
		return unlessEmpty(object)
	case reflect.Slice:
		var items []any
		for i := range v.Len() {
			items = append(items, encodeItem(v.Index(i)))
		}
		return unlessEmpty(items)
	case reflect.Bool:
		return v.Bool()
	case reflect.Int:
		return json.Number(strconv.FormatInt(v.Int(), 10))
	}
	if v.Type() == reflect.TypeFor[Document]() {
		var object map[string]any
		decoder := json.NewDecoder(strings.NewReader(v.String()))
		decoder.UseNumber()
		if decoder.Decode(&object) == nil {
			return object
		}
	}
	return unlessEmpty(v.String())
}

// encodeItem keeps an empty string, which in a list or a map is a value.
func encodeItem(v reflect.Value) any {
	if v.Kind() == reflect.String {
		return v.String()
	}
	return encode(v)
}

func unlessEmpty[T string | []any | map[string]any](value T) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

func (a Attributes) plain() map[string]any {
	plain := make(map[string]any, len(a))
	for name, value := range a {
		list, isList := value.([]string)
		if !isList {
			plain[name] = fmt.Sprint(value)
			continue
		}
		items := make([]any, len(list))
		for i, item := range list {
			items[i] = item
		}
		plain[name] = items
	}
	return plain
}
