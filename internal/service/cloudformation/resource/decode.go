package resource

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Document is a property that holds JSON, such as a policy. A template gives it as an object or as text.
type Document string

// Decode fills the struct that into points to. Unknown values are left zero.
func Decode(p Properties, into any) error {
	return decodeStruct("", p, reflect.ValueOf(into).Elem())
}

func decode(path string, value any, v reflect.Value) error {
	if _, unknown := value.(Unknown); unknown || value == nil {
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	object, isObject := value.(map[string]any)
	switch {
	case v.Type() == reflect.TypeFor[Document]() && isObject:
		text, err := json.Marshal(object)
		v.SetString(string(text))
		return err
	case v.Kind() == reflect.Slice:
		return decodeList(path, value, v)
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		return decodeScalar(path, value, v)
	case !isObject:
		return mismatch(path, "an object", value)
	case v.Kind() == reflect.Map:
		return decodeMap(path, object, v)
	}
	return decodeStruct(path+".", object, v)
}

func decodeStruct(prefix string, object map[string]any, v reflect.Value) error {
	fields := fieldsOf(v.Type())
	for _, name := range slices.Sorted(maps.Keys(object)) {
		i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
		switch {
		case object[name] == nil:
		case i < 0:
			return InvalidRequest.Errorf("The property %s%.200s is unknown, or Slipway does not support it.", prefix, name)
		case fields[i].name != name:
			return InvalidRequest.Errorf("The property %s%s is unknown. Did you mean %s?", prefix, name, fields[i].name)
		}
	}
	for _, f := range fields {
		if f.required && object[f.name] == nil {
			return InvalidRequest.Errorf("The property %s%s is required.", prefix, f.name)
		}
		if err := decode(prefix+f.name, object[f.name], v.FieldByIndex(f.index)); err != nil {
			return err
		}
	}
	return nil
}

func decodeList(path string, value any, v reflect.Value) error {
	items, ok := value.([]any)
	if !ok {
		return mismatch(path, "a list", value)
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, len(items)))
	for i, item := range items {
		if item == nil {
			continue
		}
		decoded := reflect.New(v.Type().Elem()).Elem()
		if err := decode(fmt.Sprintf("%s[%d]", path, i), item, decoded); err != nil {
			return err
		}
		v.Set(reflect.Append(v, decoded))
	}
	return nil
}

func decodeMap(path string, object map[string]any, v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if object[key] == nil {
			continue
		}
		decoded := reflect.New(v.Type().Elem()).Elem()
		if err := decode(path+"."+key, object[key], decoded); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(key), decoded)
	}
	return nil
}

func decodeScalar(path string, value any, v reflect.Value) error {
	text, isScalar := scalarText(value)
	switch v.Kind() {
	case reflect.Bool:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return mismatch(path, "true or false", value)
		}
		v.SetBool(strings.EqualFold(text, "true"))
	case reflect.Int:
		n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
		if err != nil {
			return mismatch(path, "an integer", value)
		}
		v.SetInt(n)
	default:
		if !isScalar {
			return mismatch(path, "a string", value)
		}
		v.SetString(text)
	}
	return nil
}

func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string, json.Number, bool, int, int64:
		return fmt.Sprint(value), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	}
	return "", false
}

func mismatch(path, want string, got any) error {
	text, isScalar := scalarText(got)
	text = fmt.Sprintf("%.100q", text)
	if _, isList := got.([]any); isList {
		text = "a list"
	} else if !isScalar {
		text = "an object"
	}
	return InvalidRequest.Errorf("The property %s must be %s, not %s.", path, want, text)
}

func hasUnknown(value any) bool {
	switch value := value.(type) {
	case Unknown:
		return true
	case []any:
		return slices.ContainsFunc(value, hasUnknown)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasUnknown)
	}
	return false
}
