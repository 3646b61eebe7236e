package wire

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	eks "github.com/aws/aws-sdk-go-v2/service/eks/schemas"
)

func TestBindRefusesTypesThatDoNotFit(t *testing.T) {
	type unknownOption struct {
		Name string `wire:",omitempty"`
	}
	type twice struct {
		Name  string
		Alias string `wire:"Name"`
	}
	for want, value := range map[string]any{
		"field Nope: Thing has no member Nope":     struct{ Nope string }{},
		"field Child: field Count: string cannot":  struct{ Child struct{ Count string } }{},
		"field Items: int cannot hold":             struct{ Items []int }{},
		"field At: string cannot hold":             struct{ At string }{},
		`unknown tag option "omitempty"`:           unknownOption{},
		"Name and Alias both stand for the member": twice{},
		"embed the struct":                         struct{ *named }{},
		"string is not a struct":                   "",
	} {
		s := NewService(testService, AWSJSON11)
		for range 2 { // the first failure must leave nothing in the cache
			if _, err := s.Bind(putThing, thingShape, nil, reflect.TypeOf(value), nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestOuterFieldHidesEmbeddedOne(t *testing.T) {
	type outer struct {
		named
		Name string
	}
	_, op := bindThing[outer](t, AWSJSON11)
	if got := encode(t, op, outer{named{"inner"}, "outer"}); got != `{"Name":"outer"}` {
		t.Errorf("got %s", got)
	}
}

func TestBindNeedsAFieldForEachLabel(t *testing.T) {
	_, err := NewService(eks.AWSWesleyFrontend, RestJSON1).Bind(eks.DescribeCluster, eks.DescribeClusterRequest, nil, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "path label name") {
		t.Errorf("got %v", err)
	}
}

func TestRouteRefusals(t *testing.T) {
	rest := NewService(eks.AWSWesleyFrontend, RestJSON1)
	rest.Declare(eks.DescribeCluster)
	query, _ := bindThing[thing](t, AWSQuery)
	rpc, _ := bindThing[thing](t, AWSJSON11)
	for _, c := range []struct {
		service              *Service
		method, path, target string
		kind                 ErrorKind
		message              string
	}{
		{rest, "GET", "/clusters/a%2Fb", "", NotBuilt, "DescribeCluster is not supported"},
		{rest, "PUT", "/clusters/a", "", UnknownOperation, "PUT /clusters/a names no operation"},
		{rest, "GET", "/clusters/", "", UnknownOperation, "GET /clusters/ names no operation"},
		{query, "GET", "/?Action=GetThing", "", NotBuilt, "GetThing is not supported"},
		{query, "GET", "/?Action=PutThing&Version=2", "", UnknownOperation, `PutThing is served in API version 1, not "2"`},
		{query, "POST", "/", "", UnknownOperation, "POST / names no operation"},
		{rpc, "POST", "/", "a.b.Test.GetThing", NotBuilt, "GetThing is not supported"},
		{rpc, "POST", "/", "", UnknownOperation, "POST / names no operation"},
	} {
		r := httptest.NewRequest(c.method, c.path, nil)
		r.Header.Set(targetHeader, c.target)
		_, err := c.service.Route(r, nil)
		wantRefusal(t, err, c.kind, c.message)
	}
}

func TestGuess(t *testing.T) {
	const form = "application/x-www-form-urlencoded; charset=utf-8"
	for _, c := range []struct {
		target string
		header http.Header
		want   Protocol
	}{
		{"/clusters", http.Header{"Content-Type": {"application/json"}}, RestJSON1},
		{"/", http.Header{"Content-Type": {form}}, AWSQuery},
		{"/?Action=GetCallerIdentity", nil, AWSQuery},
		{"/", http.Header{"Content-Type": {form}, "Authorization": {"Credential=k/d/r/ec2/aws4_request"}}, EC2Query},
		{"/", http.Header{"Content-Type": {"application/x-amz-json-1.0"}, targetHeader: {"A.B"}}, AWSJSON10},
		{"/", http.Header{"Content-Type": {"application/x-amz-json-1.1"}, targetHeader: {"A.B"}}, AWSJSON11},
	} {
		r := httptest.NewRequest(http.MethodPost, c.target, nil)
		r.Header = c.header
		if got := Guess(r); got != c.want {
			t.Errorf("%s %v: got %d, want %d", c.target, c.header, got, c.want)
		}
	}
}
