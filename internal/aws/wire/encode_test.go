package wire

import (
	"encoding/xml"
	"math"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func encode(t testing.TB, op *Operation, out any) string {
	t.Helper()
	w := httptest.NewRecorder()
	if err := op.Encode(w, "id", out); err != nil {
		t.Fatal(err)
	}
	if got := w.Header().Get("x-amzn-RequestId"); got != "id" {
		t.Errorf("request id header = %q", got)
	}
	return strings.TrimPrefix(w.Body.String(), xml.Header)
}

func checkWellFormed(t *testing.T, op *Operation, out any) {
	if op.service.protocol.isQuery() {
		xmlLeaves(t, encode(t, op, out))
	} else {
		jsonLeaves(t, encode(t, op, out))
	}
}

func TestEncode(t *testing.T) {
	at := time.Date(2026, 1, 2, 4, 4, 5, 678e6, time.FixedZone("", 3600))
	out := thing{
		named: named{"<a>\x00\n\""}, Comment: new(""), CIDR: netip.MustParsePrefix("10.0.0.0/8"), VpcID: "v",
		At: at, Day: at, Items: []string{}, Flat: []string{"a", "b"}, Labels: map[string]string{"b": "", "a": "1"}, Child: &thing{},
	}
	const members = "<Name>&lt;a&gt;\uFFFD&#xA;&#34;</Name><Note></Note><Cidr>10.0.0.0/8</Cidr><vpc>v</vpc>" +
		"<At>2026-01-02T03:04:05.678Z</At><Day>2026-01-02T03:04:05.678Z</Day><Items></Items><Flat>a</Flat><Flat>b</Flat>" +
		"<Labels><entry><key>a</key><value>1</value></entry><entry><key>b</key><value></value></entry></Labels><Child></Child>"
	for p, want := range map[Protocol]string{
		AWSJSON10: `{"Name":"\u003ca\u003e\u0000\n\"","Note":"","Cidr":"10.0.0.0/8","VpcId":"v","At":1767323045.678,` +
			`"Day":"2026-01-02T03:04:05.678Z","Items":[],"Flat":["a","b"],"Labels":{"a":"1","b":""},"Child":{}}`,
		AWSQuery: `<PutThingResponse xmlns="urn:test"><PutThingResult>` + members +
			`</PutThingResult><ResponseMetadata><RequestId>id</RequestId></ResponseMetadata></PutThingResponse>`,
		EC2Query: `<PutThingResponse xmlns="urn:test"><requestId>id</requestId>` + members + `</PutThingResponse>`,
	} {
		_, op := bindThing[thing](t, p)
		if got := encode(t, op, out); got != want {
			t.Errorf("protocol %d:\n got %s\nwant %s", p, got, want)
		}
	}
}

func TestZeroValues(t *testing.T) {
	type out struct {
		On     bool
		Count  int
		Child  named
		Choice struct{ A string } `wire:",omitzero"`
		Name   string             `wire:",always"`
		Items  []string           `wire:",always"`
		Labels map[string]string  `wire:",always"`
	}
	_, op := bindThing[out](t, RestJSON1)
	if got, want := encode(t, op, &out{}), `{"On":false,"Count":0,"Child":{},"Name":"","Items":[],"Labels":{}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFailedEncodeWritesNothing(t *testing.T) {
	for _, p := range []Protocol{RestJSON1, AWSQuery} {
		_, op := bindThing[thing](t, p)
		for _, out := range []any{thing{VpcID: "v", Ratio: math.NaN()}, named{}, (*thing)(nil), nil} {
			w := httptest.NewRecorder()
			if err := op.Encode(w, "id", out); err == nil || w.Body.Len() > 0 || len(w.Header()) > 0 {
				t.Errorf("%#v: error %v, headers %v, body %q", out, err, w.Header(), w.Body)
			}
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	s, op := bindThing[thing](t, AWSJSON11)
	generator := rapid.Custom(func(t *rapid.T) thing {
		return thing{
			Comment: rapid.Ptr(rapid.String(), true).Draw(t, "comment"),
			Count:   int(rapid.Int32().Draw(t, "count")),
			Ratio:   rapid.Float64().Draw(t, "ratio"),
			At:      time.UnixMilli(rapid.Int64Range(0, 1<<42).Draw(t, "at")),
			Data:    rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
			Items:   rapid.SliceOf(rapid.String()).Draw(t, "items"),
			Labels:  rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "labels"),
		}
	})
	for seed := range 200 {
		want := generator.Example(seed)
		got, err := decodeThing[thing](s, "", encode(t, op, want))
		if diff := cmp.Diff(want, got, thingOptions); err != nil || diff != "" {
			t.Fatalf("seed %d: error %v, diff:\n%s", seed, err, diff)
		}
	}
}

func TestWriteFault(t *testing.T) {
	for p, want := range map[Protocol]string{
		RestJSON1: `{"message":"a\u0001b","name":"n"}`,
		AWSJSON11: `{"__type":"Bad","message":"a\u0001b","name":"n"}`,
		AWSQuery:  "<ErrorResponse><Error><Type>Sender</Type><Code>Bad</Code><Message>a\uFFFDb</Message></Error><RequestId>id</RequestId></ErrorResponse>",
		EC2Query:  "<Response><Errors><Error><Code>Bad</Code><Message>a\uFFFDb</Message></Error></Errors><RequestID>id</RequestID></Response>",
	} {
		w := httptest.NewRecorder()
		p.WriteFault(w, "id", Fault{Status: 409, Code: "Bad", Message: "a\x01b", Fields: map[string]string{"name": "n"}})
		if got := strings.TrimPrefix(w.Body.String(), xml.Header); got != want || w.Code != 409 {
			t.Errorf("protocol %d: got %d %s, want 409 %s", p, w.Code, got, want)
		}
	}
}
