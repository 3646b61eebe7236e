package store

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

func encodeAll(args []any) ([]any, error) {
	values := make([]any, len(args))
	for i, arg := range args {
		var err error
		if values[i], err = encode(reflect.ValueOf(arg)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// encode turns a Go value into a column's value. The Table type documents the mapping.
func encode(v reflect.Value) (any, error) {
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, nil
	}
	v = reflect.Indirect(v)
	switch x := v.Interface().(type) {
	case time.Time:
		if x.IsZero() {
			return int64(0), nil
		}
		return x.UnixMicro(), nil
	case []byte:
		return append([]byte{}, x...), nil
	case encoding.TextMarshaler:
		text, err := x.MarshalText()
		return string(text), err
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		if s := v.String(); strings.ContainsRune(s, 0) || !utf8.ValidString(s) {
			return nil, ErrBadText
		}
		return v.String(), nil
	case kind == reflect.Bool:
		return v.Bool(), nil
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint():
		return int64(v.Uint()), nil
	case kind == reflect.Slice || kind == reflect.Map:
		text, err := json.Marshal(v.Interface())
		return string(text), err
	}
	return nil, fmt.Errorf("a column cannot hold a %s", v.Type())
}

// field scans a column into the Go value that it was encoded from.
type field struct{ value reflect.Value }

func scannerFor(pointer any) sql.Scanner { return field{reflect.ValueOf(pointer).Elem()} }

func (f field) Scan(column any) error {
	v := f.value
	if column == nil {
		v.SetZero()
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch column := column.(type) {
	case int64:
		return decodeNumber(v, column)
	case string:
		return decodeText(v, column)
	case []byte:
		return decodeText(v, string(column))
	case bool:
		if v.Kind() == reflect.Bool {
			v.SetBool(column)
			return nil
		}
	}
	return fmt.Errorf("a %s cannot hold a %T", v.Type(), column)
}

func decodeNumber(v reflect.Value, n int64) error {
	switch t, isTime := v.Addr().Interface().(*time.Time); {
	case isTime && n == 0:
		*t = time.Time{}
	case isTime:
		*t = time.UnixMicro(n).UTC()
	case v.Kind() == reflect.Bool:
		v.SetBool(n != 0)
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		return fmt.Errorf("a %s cannot hold a number", v.Type())
	}
	return nil
}

func decodeText(v reflect.Value, text string) error {
	switch target := v.Addr().Interface().(type) {
	case *[]byte:
		*target = []byte(text)
		return nil
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	}
	if v.Kind() == reflect.String {
		v.SetString(text)
		return nil
	}
	if text == "null" {
		v.SetZero()
		return nil
	}
	return json.Unmarshal([]byte(text), v.Addr().Interface())
}
