package wire

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var thingOptions = cmp.Options{cmp.AllowUnexported(thing{}), cmpopts.EquateComparable(netip.Prefix{})}

func TestDecode(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC)
	for name, c := range map[string]struct {
		protocol    Protocol
		query, body string
		want        thing
	}{
		"empty body":     {AWSJSON11, "", " \r\n", thing{}},
		"JSON with BOM":  {RestJSON1, "", "\uFEFF{\"Name\":\"a\"}\r\n", thing{named: named{"a"}}},
		"form with BOM":  {AWSQuery, "", "\uFEFFName=a+b%2B\r\n", thing{named: named{"a b+"}}},
		"null is unset":  {AWSJSON10, "", `{"Unbuilt":null,"Child":null}`, thing{}},
		"U+FFFD as text": {AWSJSON10, "", "{\"Name\":\"\\uFFFD\uFFFD\"}", thing{named: named{"\uFFFD\uFFFD"}}},
		"JSON scalars": {AWSJSON11, "", `{"Note":"","Cidr":"10.0.0.0/8","On":true,"Count":-3,"Ratio":0.5,"At":1767323045.678,"Data":"aGk=","Size":"t3.micro"}`,
			thing{Comment: new(""), CIDR: netip.MustParsePrefix("10.0.0.0/8"), On: true, Count: -3, Ratio: 0.5, At: at, Data: []byte("hi"), Size: "t3.micro"}},
		"form time":         {AWSQuery, "", "At=2026-01-02T04:04:05.678%2B01:00", thing{At: at}},
		"repeated in query": {RestJSON1, "f=b&max=2&f=a&X-Amz-Date=x", "", thing{Filter: []string{"b", "a"}, Max: new(int32(2))}},
		"form in the URL":   {AWSQuery, "vpc=v&Version=1&X-Amz-Signature=x", "", thing{VpcID: "v"}},
		"empty collections": {AWSQuery, "", "Items=&Labels=", thing{Items: []string{}, Labels: map[string]string{}}},
		"numeric order":     {AWSQuery, "", "Items.member.10=c&Items.member.2=b&Items.member.1=a&Flat.1=d", thing{Items: []string{"a", "b", "c"}, Flat: []string{"d"}}},
		"form map":          {AWSQuery, "", "Labels.entry.1.key=a.b&Labels.entry.1.value=", thing{Labels: map[string]string{"a.b": ""}}},
		"EC2 names":         {EC2Query, "", "Vpc=v&Child.Items.1=a", thing{VpcID: "v", Child: &thing{Items: []string{"a"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := bindThing[thing](t, c.protocol)
			got, err := decodeThing[thing](s, c.query, c.body)
			if diff := cmp.Diff(c.want, got, thingOptions); err != nil || diff != "" {
				t.Errorf("error %v, diff:\n%s", err, diff)
			}
		})
	}
}

var refusals = []struct {
	protocol    Protocol
	query, body string
	kind        ErrorKind
	message     string
}{
	{RestJSON1, "", `{"Child":{"Unbuilt":"x"}}`, Unsupported, "Child.Unbuilt is not supported"},
	{RestJSON1, "", `{"name":"x"}`, Unsupported, "name is not a parameter"},
	{RestJSON1, "Name=x", ``, Unsupported, "Name is not a query parameter"},
	{RestJSON1, "max=1&max=2", ``, Malformed, "max is given more than once"},
	{RestJSON1, "max=x", ``, Malformed, "max must be an integer"},
	{RestJSON1, "f=%zz", ``, Malformed, "f has a broken percent escape"},
	{RestJSON1, "", `{"max":1}`, Malformed, "max belongs in the URL"},
	{AWSJSON11, "", `[]`, Malformed, "The request body must be a JSON object"},
	{AWSJSON11, "", `{}{}`, Malformed, "goes on after the end"},
	{AWSJSON11, "", `{"Name":"a`, Malformed, "Name is not valid JSON"},
	{AWSJSON11, "", `{"Name":"a",}`, Malformed, "is not valid JSON"},
	{AWSJSON11, "", `{"Name":"a"`, Malformed, "is not valid JSON"},
	{AWSJSON11, "", `{"Name":"a","Name":"b"}`, Malformed, "Name is given more than once"},
	{AWSJSON11, "", `{"Name":1}`, Malformed, "Name must be a string"},
	{AWSJSON11, "", "{\"Items\":[\"a\",\"\xff\"]}", Malformed, "Items[1] is not valid UTF-8"},
	{AWSJSON11, "", `{"Name":"\ud800"}`, Malformed, "Name is not valid UTF-8"},
	{AWSJSON11, "", `{"Items":[null]}`, Malformed, "Items[0] must not be null"},
	{AWSJSON11, "", `{"Items":"a"}`, Malformed, "Items must be a list"},
	{AWSJSON11, "", `{"Labels":[]}`, Malformed, "Labels must be a map"},
	{AWSJSON11, "", `{"Child":""}`, Malformed, "Child must be a structure"},
	{AWSJSON11, "", `{"On":"true"}`, Malformed, "On must be true or false"},
	{AWSJSON11, "", `{"Count":"1"}`, Malformed, "Count must be an integer"},
	{AWSJSON11, "", `{"Count":1.5}`, Malformed, "Count must be an integer"},
	{AWSJSON11, "", `{"Count":2147483648}`, Invalid, "Count is out of range"},
	{AWSJSON11, "", `{"Small":256}`, Invalid, "Small is out of range"},
	{AWSJSON11, "", `{"Small":-1}`, Invalid, "Small is out of range"},
	{AWSJSON11, "", `{"Ratio":1e999}`, Malformed, "Ratio must be a finite number"},
	{AWSJSON11, "", `{"At":1e30}`, Malformed, "At must be a time"},
	{AWSJSON11, "", `{"Data":"*"}`, Malformed, "Data must be a base64 string"},
	{AWSJSON11, "", `{"Cidr":"10.0.0.0"}`, Invalid, "Cidr is not valid"},
	{AWSJSON11, "", `{"Size":"huge"}`, Invalid, `Size has the unknown value "huge"`},
	{AWSJSON11, "", `{"Choice":{"A":"a","B":"b"}}`, Invalid, "Choice must have exactly one member"},
	{AWSJSON11, "", strings.Repeat(`{"On":`, 1000), Malformed, "is nested more than 32 deep"},
	{AWSJSON11, "", `{"Items":[` + strings.Repeat(`"",`, maxItems) + `""]}`, Invalid, "Items has more than 10000 items"},
	{AWSJSON11, "", `{"Items":[` + strings.Repeat(`"",`, maxValues) + `""]}`, Malformed, "limit of 100000 values"},
	{AWSQuery, "", "Child.Unbuilt=", Unsupported, "Child.Unbuilt is not supported"},
	{AWSQuery, "", "Items.member.999999999=a", Malformed, "Items.member.999999999 must end in an index"},
	{AWSQuery, "", "Items.member.1=a&Items.member.01=b", Malformed, "Items.member.01 must end in an index"},
	{AWSQuery, "", "Items.1=a", Malformed, "Items must be a list, written as Items.member.N"},
	{AWSQuery, "", "Items.member.1=a&Items.x=b", Malformed, "Items must be a list"},
	{AWSQuery, "", "Items=&Items.member.1=a", Malformed, "Items is given both a value and members"},
	{AWSQuery, "Name=a", "Name=b", Malformed, "Name is given more than once"},
	{AWSQuery, "Action=Other", "", Malformed, "Action is given more than once"},
	{AWSQuery, "", "Name=%ff", Malformed, "Name is not valid UTF-8"},
	{AWSQuery, "", "Name.x=a", Malformed, "Name must be a string"},
	{AWSQuery, "", "Ratio=NaN", Malformed, "Ratio must be a finite number"},
	{AWSQuery, "", "Labels.entry.1.key=a", Malformed, "Labels.entry.1 must have just the members key and value"},
	{AWSQuery, "", "Labels.entry.1.key=a&Labels.entry.1.value=&Labels.entry.2.key=a&Labels.entry.2.value=", Invalid, "repeats the key"},
	{AWSQuery, "", strings.Repeat("Child.", 1000) + "Name=a", Malformed, "is nested more than 32 deep"},
	{AWSQuery, "", strings.Repeat("a=&", maxValues+1), Malformed, "limit of 100000 values"},
	{EC2Query, "", "VpcId=v", Unsupported, "VpcId is not a parameter"},
	{EC2Query, "", "Items.0=a", Malformed, "Items.0 must end in an index"},
}

func wantRefusal(t *testing.T, err error, kind ErrorKind, message string) {
	t.Helper()
	if e, ok := errors.AsType[*RequestError](err); !ok || e.Kind != kind || !strings.Contains(e.Error(), message) {
		t.Errorf("got %#v, want kind %d and %q", err, kind, message)
	}
}

func TestRefusalsNameTheMember(t *testing.T) {
	for _, c := range refusals {
		s, _ := bindThing[thing](t, c.protocol)
		_, err := decodeThing[thing](s, c.query, c.body)
		wantRefusal(t, err, c.kind, c.message)
	}
}

func TestRequired(t *testing.T) {
	type child struct {
		Count int `wire:",required"`
	}
	type in struct {
		Name  string   `wire:",required"`
		Items []string `wire:",required"`
		Child *child
	}
	s, _ := bindThing[in](t, AWSJSON11)
	for body, message := range map[string]string{
		`{"Items":["a"]}`:                       "Name is required",
		`{"Items":["a"],"Name":null}`:           "Name is required",
		`{"Items":["a"],"Name":""}`:             "Name is required",
		`{"Items":[],"Name":"a"}`:               "Items is required",
		`{"Items":["a"],"Name":"a","Child":{}}`: "Child.Count is required",
	} {
		_, err := decodeThing[in](s, "", body)
		wantRefusal(t, err, Missing, message)
	}
	if _, err := decodeThing[in](s, "", `{"Items":[""],"Name":"a","Child":{"Count":0}}`); err != nil {
		t.Error(err)
	}
}

func FuzzDecodeJSON(f *testing.F) { fuzzDecode(f, RestJSON1, AWSJSON11) }
func FuzzDecodeForm(f *testing.F) { fuzzDecode(f, AWSQuery, EC2Query) }

// fuzzDecode checks that a request is refused briefly, or gives a value that can be sent back.
func fuzzDecode(f *testing.F, protocols ...Protocol) {
	f.Add("f=a&max=1", `{"Name":"a","Items":["b"],"Labels":{"c":"d"},"Child":{"At":1.5,"Choice":{"A":""}}}`)
	f.Add("Version=1", "Name=a&Flat.1=b&Labels.entry.1.key=c&Labels.entry.1.value=d&Child.On=true")
	for _, c := range refusals {
		f.Add(c.query, c.body[:min(len(c.body), 300)])
	}
	f.Fuzz(func(t *testing.T, query, body string) {
		for _, p := range protocols {
			s, op := bindThing[thing](t, p)
			in, err := decodeThing[thing](s, query, body)
			if err == nil {
				checkWellFormed(t, op, in)
			} else if _, ok := errors.AsType[*RequestError](err); !ok || len(err.Error()) > 2048 {
				t.Errorf("got %T: %v", err, err)
			}
		}
	})
}
