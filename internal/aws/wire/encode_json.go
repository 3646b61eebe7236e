package wire

import (
	"bytes"
	"encoding/json"
	"reflect"
)

type jsonWriter struct{ bytes.Buffer }

func (w *jsonWriter) value(p *plan, v reflect.Value) error {
	switch p.kind {
	case structValue:
		return w.structure(p.structure, v)
	case listValue:
		return w.list(p, v, w.value)
	case mapValue:
		return w.mapping(p, v, w.value)
	}
	text, err := scalarText(p, v, epochSeconds)
	switch {
	case err != nil:
		return err
	case p.kind == boolValue, p.kind == intValue, p.kind == floatValue,
		p.kind == timeValue && p.timeFormat(epochSeconds) == epochSeconds:
		w.WriteString(text)
	default:
		w.quote(text)
	}
	return nil
}

func (w *jsonWriter) structure(sp *structPlan, v reflect.Value) error {
	w.WriteByte('{')
	err := sp.eachField(v, func(p *plan, v reflect.Value) error {
		w.key(p.name)
		return w.value(p, v)
	})
	w.WriteByte('}')
	return err
}

func (w *jsonWriter) list(p *plan, v reflect.Value, element func(*plan, reflect.Value) error) error {
	w.WriteByte('[')
	for i := range v.Len() {
		w.separate()
		if err := element(p.elem, indirect(v.Index(i))); err != nil {
			return err
		}
	}
	return w.WriteByte(']')
}

func (w *jsonWriter) mapping(p *plan, v reflect.Value, element func(*plan, reflect.Value) error) error {
	w.WriteByte('{')
	for _, key := range sortedKeys(v) {
		name, err := scalarText(p.key, key, "")
		if err != nil {
			return err
		}
		w.key(name)
		if err := element(p.elem, indirect(v.MapIndex(key))); err != nil {
			return err
		}
	}
	return w.WriteByte('}')
}

// separate writes a comma unless an object or an array has just begun.
func (w *jsonWriter) separate() {
	if last := w.Bytes()[w.Len()-1]; last != '{' && last != '[' {
		w.WriteByte(',')
	}
}

func (w *jsonWriter) key(name string) {
	w.separate()
	w.quote(name)
	w.WriteByte(':')
}

func (w *jsonWriter) quote(s string) {
	if needsEscapes(s) {
		quoted, _ := json.Marshal(s) // cannot fail for a string
		w.Write(quoted)
		return
	}
	w.WriteByte('"')
	w.WriteString(s)
	w.WriteByte('"')
}

func needsEscapes(s string) bool {
	for i := range len(s) {
		if b := s[i]; b < ' ' || b > '~' || b == '"' || b == '\\' {
			return true
		}
	}
	return false
}
