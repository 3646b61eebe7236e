package wire

import (
	"encoding"
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

// Smithy's names for the formats of a time.
const (
	dateTime     = "date-time"
	epochSeconds = "epoch-seconds"
	httpDate     = "http-date"
)

// eachField calls write for the fields of v that belong in a response.
func (sp *structPlan) eachField(v reflect.Value, write func(*plan, reflect.Value) error) error {
	for _, f := range sp.fields {
		fv := v.FieldByIndex(f.Index)
		if f.omits(fv) {
			continue
		}
		if err := write(f.plan, indirect(fv)); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

func (f *field) omits(v reflect.Value) bool {
	switch {
	case f.always && f.kind != timeValue:
		return false
	case v.Kind() == reflect.Pointer:
		return v.IsNil()
	case f.kind == timeValue, f.kind == textValue && v.Type() == timeType:
		return v.Interface().(time.Time).IsZero()
	case f.omitZero && v.IsZero():
		return true
	}
	switch f.kind {
	case textValue:
		text, err := marshalText(v)
		return err == nil && text == "" // an error is reported when the field is written
	case stringValue, blobValue, listValue, mapValue:
		return v.IsZero()
	}
	return false
}

// indirect follows a pointer, and takes a nil one for the zero value.
func indirect(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return reflect.Zero(v.Type().Elem())
	}
	return reflect.Indirect(v)
}

func sortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// timeFormat returns the member's own format if it has one.
func (p *plan) timeFormat(otherwise string) string {
	if t, ok := smithy.SchemaTrait[*traits.TimestampFormat](p.schema); ok {
		return t.Format
	}
	return otherwise
}

// scalarText renders a scalar, not yet quoted or escaped.
func scalarText(p *plan, v reflect.Value, defaultTimeFormat string) (string, error) {
	switch p.kind {
	case textValue:
		return marshalText(v)
	case boolValue:
		return strconv.FormatBool(v.Bool()), nil
	case intValue:
		if v.CanUint() {
			return strconv.FormatUint(v.Uint(), 10), nil
		}
		return strconv.FormatInt(v.Int(), 10), nil
	case floatValue:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return "", fmt.Errorf("%v is not a finite number", f)
		}
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	case timeValue:
		return formatTime(v.Interface().(time.Time), p.timeFormat(defaultTimeFormat)), nil
	case blobValue:
		return base64.StdEncoding.EncodeToString(v.Bytes()), nil
	}
	return v.String(), nil
}

func formatTime(t time.Time, format string) string {
	switch format {
	case epochSeconds:
		return strconv.FormatFloat(float64(t.UnixMilli())/1000, 'f', -1, 64)
	case httpDate:
		return t.UTC().Format(http.TimeFormat)
	}
	return t.UTC().Format("2006-01-02T15:04:05.999Z")
}

func marshalText(v reflect.Value) (string, error) {
	// The copy has an address, which a method with a pointer receiver needs.
	ptr := reflect.New(v.Type())
	ptr.Elem().Set(v)
	text, err := ptr.Interface().(encoding.TextMarshaler).MarshalText()
	return string(text), err
}

func (p Protocol) respond(w http.ResponseWriter, requestID string, status int, body []byte) {
	h := w.Header()
	h.Set("X-Amzn-Requestid", requestID)
	h.Set("Content-Type", p.contentType())
	h.Set("Content-Length", strconv.Itoa(len(body)))
	if p == RPCv2CBOR {
		h.Set(protocolHeader, cborProtocol)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the client has gone, and then nobody is left to tell
}
