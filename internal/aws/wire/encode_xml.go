package wire

import (
	"bytes"
	"encoding/xml"
	"reflect"
)

type xmlWriter struct{ bytes.Buffer }

func (w *xmlWriter) response(o *Operation, requestID string, v reflect.Value) error {
	w.WriteString(xml.Header + "<" + o.name + `Response xmlns="`)
	w.escape(o.service.namespace)
	w.WriteString(`">`)
	defer w.close(o.name + "Response")

	if o.service.protocol == EC2Query {
		w.leaf("requestId", requestID)
		if !o.hasOutput {
			w.leaf("return", "true")
		}
		return o.out.eachField(v, w.member)
	}
	if o.hasOutput {
		w.open(o.name + "Result")
		if err := o.out.eachField(v, w.member); err != nil {
			return err
		}
		w.close(o.name + "Result")
	}
	w.open("ResponseMetadata")
	w.leaf("RequestId", requestID)
	w.close("ResponseMetadata")
	return nil
}

func (w *xmlWriter) member(p *plan, v reflect.Value) error {
	switch {
	case p.flattened && p.kind == listValue:
		return w.items(p.name, p, v)
	case p.flattened && p.kind == mapValue:
		return w.entries(p.name, p, v)
	}
	return w.element(p.name, p, v)
}

func (w *xmlWriter) element(name string, p *plan, v reflect.Value) error {
	w.open(name)
	defer w.close(name)
	switch p.kind {
	case structValue:
		return p.structure.eachField(v, w.member)
	case listValue:
		return w.items(p.elem.name, p, v)
	case mapValue:
		return w.entries("entry", p, v)
	}
	text, err := scalarText(p, v, dateTime)
	w.escape(text)
	return err
}

func (w *xmlWriter) items(name string, p *plan, v reflect.Value) error {
	for i := range v.Len() {
		if err := w.element(name, p.elem, indirect(v.Index(i))); err != nil {
			return err
		}
	}
	return nil
}

func (w *xmlWriter) entries(name string, p *plan, v reflect.Value) error {
	for _, key := range sortedKeys(v) {
		w.open(name)
		if err := w.member(p.key, key); err != nil {
			return err
		}
		if err := w.member(p.elem, indirect(v.MapIndex(key))); err != nil {
			return err
		}
		w.close(name)
	}
	return nil
}

func (w *xmlWriter) open(name string)  { w.WriteString("<" + name + ">") }
func (w *xmlWriter) close(name string) { w.WriteString("</" + name + ">") }

func (w *xmlWriter) leaf(name, text string) {
	w.open(name)
	w.escape(text)
	w.close(name)
}

// escape writes U+FFFD for the control characters that XML 1.0 cannot hold.
func (w *xmlWriter) escape(text string) {
	_ = xml.EscapeText(&w.Buffer, []byte(text)) // a bytes.Buffer does not fail
}
