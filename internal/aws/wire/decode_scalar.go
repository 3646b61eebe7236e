package wire

import (
	"encoding"
	"encoding/base64"
	"errors"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/aws/smithy-go"
)

// is reports whether n can be read as the given JSON type.
func (n *node) is(kind nodeKind) bool { return n.kind == kind || n.kind == textNode }

func decodeScalar(p *plan, n *node, v reflect.Value) error {
	switch p.kind {
	case boolValue:
		return decodeBool(n, v)
	case intValue:
		return decodeInt(p, n, v)
	case floatValue:
		return decodeFloat(n, v)
	case timeValue:
		return decodeTime(n, v)
	case blobValue:
		return decodeBlob(n, v)
	}
	return decodeString(p, n, v)
}

func decodeString(p *plan, n *node, v reflect.Value) error {
	if !n.is(stringNode) {
		return n.refuse(Malformed, "must be a string")
	}
	if !utf8.ValidString(n.text) {
		return n.refuse(Malformed, "is not valid UTF-8")
	}
	if p.schema.Type() == smithy.ShapeTypeEnum {
		if err := checkEnum(p.schema, n); err != nil {
			return err
		}
	}
	if p.kind == stringValue {
		v.SetString(n.text)
		return nil
	}
	if err := v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(n.text)); err != nil {
		return n.refuse(Invalid, "is not valid: %s", clip(err.Error()))
	}
	return nil
}

func decodeBool(n *node, v reflect.Value) error {
	switch {
	case n.is(boolNode) && (n.text == "true" || n.text == "True"):
		v.SetBool(true)
	case n.is(boolNode) && (n.text == "false" || n.text == "False"):
		v.SetBool(false)
	default:
		return n.refuse(Malformed, "must be true or false")
	}
	return nil
}

func decodeInt(p *plan, n *node, v reflect.Value) error {
	bits := 32
	if p.schema.Type() == smithy.ShapeTypeLong {
		bits = 64
	}
	i, err := strconv.ParseInt(n.text, 10, bits)
	switch {
	case !n.is(numberNode) || errors.Is(err, strconv.ErrSyntax):
		return n.refuse(Malformed, "must be an integer")
	case err == nil && v.CanInt() && !v.OverflowInt(i):
		v.SetInt(i)
	case err == nil && v.CanUint() && i >= 0 && !v.OverflowUint(uint64(i)):
		v.SetUint(uint64(i))
	default:
		return n.refuse(Invalid, "is out of range: %s", clip(n.text))
	}
	return nil
}

func decodeFloat(n *node, v reflect.Value) error {
	f, err := strconv.ParseFloat(n.text, v.Type().Bits())
	if !n.is(numberNode) || err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return n.refuse(Malformed, "must be a finite number")
	}
	v.SetFloat(f)
	return nil
}

func decodeBlob(n *node, v reflect.Value) error {
	b, err := base64.StdEncoding.DecodeString(n.text)
	if !n.is(stringNode) || err != nil {
		return n.refuse(Malformed, "must be a base64 string")
	}
	v.SetBytes(b)
	return nil
}

// decodeTime takes all of Smithy's formats, which cannot be mistaken for each other.
func decodeTime(n *node, v reflect.Value) error {
	const year10000 = 253402300800
	if seconds, err := strconv.ParseFloat(n.text, 64); err == nil && seconds >= 0 && seconds < year10000 {
		v.Set(reflect.ValueOf(time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()))
		return nil
	}
	for _, layout := range []string{time.RFC3339, http.TimeFormat} {
		if t, err := time.Parse(layout, n.text); err == nil {
			v.Set(reflect.ValueOf(t.UTC()))
			return nil
		}
	}
	return n.refuse(Malformed, "must be a time, in ISO 8601 or in seconds since 1970")
}
