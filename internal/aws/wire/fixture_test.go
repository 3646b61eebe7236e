package wire

import (
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/prelude"
	"github.com/aws/smithy-go/traits"
)

// A made-up service, with one operation that uses every kind of shape.
var (
	testService = smithy.NewServiceSchema(shape("Test", smithy.ShapeTypeService, &traits.XMLNamespace{URI: "urn:test"}), "1")
	putThing    = shape("PutThing", smithy.ShapeTypeOperation, &traits.HTTP{Method: "POST", URI: "/things", Code: 201})
	thingShape  = newThingShape()
)

func shape(name string, t smithy.ShapeType, ts ...smithy.Trait) *smithy.Schema {
	return smithy.NewSchema(smithy.ShapeID{Namespace: "test", Name: name}, t, 0, ts...)
}

func newThingShape() *smithy.Schema {
	list := shape("Strings", smithy.ShapeTypeList)
	list.AddMember("member", prelude.String)
	labels := shape("Labels", smithy.ShapeTypeMap)
	labels.AddMember("key", prelude.String)
	labels.AddMember("value", prelude.String)
	size := shape("Size", smithy.ShapeTypeEnum)
	size.AddMember("t3_micro", unit)
	choice := shape("Choice", smithy.ShapeTypeUnion)
	choice.AddMember("A", prelude.String)
	choice.AddMember("B", prelude.String)

	s := shape("Thing", smithy.ShapeTypeStructure)
	for name, target := range map[string]*smithy.Schema{
		"Name": prelude.String, "Note": prelude.String, "Cidr": prelude.String, "Unbuilt": prelude.String,
		"On": prelude.Boolean, "Count": prelude.Integer, "Small": prelude.Integer, "Ratio": prelude.Double,
		"At": prelude.Timestamp, "Data": prelude.Blob, "Items": list, "Labels": labels, "Size": size, "Choice": choice, "Child": s,
	} {
		s.AddMember(name, target)
	}
	s.AddMember("VpcId", prelude.String, &traits.XMLName{Name: "vpc"})
	s.AddMember("Flat", list, &traits.XMLFlattened{})
	s.AddMember("Day", prelude.Timestamp, &traits.TimestampFormat{Format: dateTime})
	s.AddMember("Filter", list, &traits.HTTPQuery{Name: "f"})
	s.AddMember("Max", prelude.Integer, &traits.HTTPQuery{Name: "max"})
	return s
}

type named struct{ Name string }

type thing struct {
	named
	Comment      *string `wire:"Note"`
	CIDR         netip.Prefix
	VpcID        string
	On           bool    `wire:",omitzero"`
	Count        int     `wire:",omitzero"`
	Small        uint8   `wire:",omitzero"`
	Ratio        float64 `wire:",omitzero"`
	At, Day      time.Time
	Data         []byte
	Items, Flat  []string
	Filter       []string
	Max          *int32
	Labels       map[string]string
	Size         enumValue
	Choice       *struct{ A, B *string }
	Child        *thing
	NotOnTheWire int `wire:"-"`
}

func bindThing[T any](t testing.TB, p Protocol) (*Service, *Operation) {
	t.Helper()
	s := NewService(testService, p)
	op, err := s.Bind(putThing, thingShape, thingShape, reflect.TypeFor[T](), reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return s, op
}

// decodeThing sends body to PutThing, wherever the protocol expects its name.
func decodeThing[T any](s *Service, query, body string) (T, error) {
	r := &http.Request{Method: http.MethodPost, URL: &url.URL{Path: "/things", RawQuery: query}, Header: http.Header{targetHeader: {"Test.PutThing"}}}
	if s.protocol.isQuery() {
		r.URL.RawQuery += "&Action=PutThing"
	}
	var in T
	req, err := s.Route(r, []byte(body))
	if err == nil {
		err = req.Decode(&in)
	}
	return in, err
}
