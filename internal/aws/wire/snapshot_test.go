package wire

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go"
)

type shapes struct{ op, in, out *smithy.Schema }

type snapshotService struct {
	module     string
	schema     *smithy.ServiceSchema
	protocol   Protocol
	operations []shapes
}

func (s snapshotService) dir(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/aws/aws-sdk-go-v2/service/"+s.module).Output()
	if err != nil {
		t.Fatalf("finding the %s module: %v", s.module, err)
	}
	return strings.TrimSpace(string(out))
}

// bind binds every operation to types that have a field for every member.
func (s snapshotService) bind(t testing.TB) *Service {
	t.Helper()
	service := NewService(s.schema, s.protocol)
	for _, o := range s.operations {
		if _, err := service.Bind(o.op, o.in, o.out, typeOf(o.in, nil), typeOf(o.out, nil)); err != nil {
			t.Fatal(err)
		}
	}
	return service
}

type enumValue string

// typeOf derives a Go type from a shape. reflect cannot make a recursive type,
// so a shape that contains itself is unrolled a few times.
func typeOf(s *smithy.Schema, outer []smithy.ShapeID) reflect.Type {
	if s == nil {
		return nil
	}
	switch s.Type() {
	case smithy.ShapeTypeList:
		return reflect.SliceOf(typeOf(s.ListMember(), outer))
	case smithy.ShapeTypeMap:
		return reflect.MapOf(typeOf(s.MapKey(), outer), typeOf(s.MapValue(), outer))
	case smithy.ShapeTypeStructure, smithy.ShapeTypeUnion:
		if i := slices.Index(outer, shapeID(s)); i >= 0 && slices.Contains(outer[i+1:], shapeID(s)) {
			return reflect.TypeFor[struct{}]()
		}
		var fields []reflect.StructField
		for _, name := range slices.Sorted(maps.Keys(s.Members())) {
			t := typeOf(s.Member(name), append(slices.Clip(outer), shapeID(s)))
			fields = append(fields, reflect.StructField{Name: strings.ToUpper(name[:1]) + name[1:], Type: reflect.PointerTo(t)})
		}
		return reflect.StructOf(fields)
	}
	return reflect.TypeOf(sampleValues[s.Type()])
}

// sampleValues are what the SDK puts in its snapshots.
var sampleValues = map[smithy.ShapeType]any{
	smithy.ShapeTypeString:    "",
	smithy.ShapeTypeEnum:      enumValue("ENUM"),
	smithy.ShapeTypeBoolean:   true,
	smithy.ShapeTypeInteger:   int32(1),
	smithy.ShapeTypeLong:      int64(1),
	smithy.ShapeTypeFloat:     float32(1),
	smithy.ShapeTypeDouble:    float64(1),
	smithy.ShapeTypeBlob:      []byte("blob"),
	smithy.ShapeTypeTimestamp: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
}

func sampleOf(t reflect.Type) (any, bool) {
	for _, sample := range sampleValues {
		if reflect.TypeOf(sample) == t {
			return sample, true
		}
	}
	return nil, false
}

// fill gives every member below v the value that a snapshot has there.
func fill(v reflect.Value, name string) {
	sample, scalar := sampleOf(v.Type())
	switch {
	case sample == "":
		v.SetString("__" + name + "__")
	case scalar:
		v.Set(reflect.ValueOf(sample))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), name)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), "Member")
		fill(v.Index(1), "Member")
	case v.Kind() == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, "Value")
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key0").Convert(v.Type().Key()), value)
	default:
		for i := range v.NumField() {
			fill(v.Field(i), v.Type().Field(i).Name)
		}
	}
}

// checkScalars compares each scalar set below v with a snapshot's, and counts them.
func checkScalars(t *testing.T, v reflect.Value, name string) (count int) {
	if want, scalar := sampleOf(v.Type()); scalar {
		if want == "" {
			want = "__" + name + "__"
		}
		if _, enum := want.(enumValue); !enum && !reflect.DeepEqual(v.Interface(), want) {
			t.Errorf("%s = %v, want %v", name, v, want)
		}
		return 1
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			count = checkScalars(t, v.Elem(), name)
		}
	case reflect.Slice:
		for i := range v.Len() {
			count += checkScalars(t, v.Index(i), "Member")
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			count += checkScalars(t, v.MapIndex(key), "Value")
		}
	default:
		for i := range v.NumField() {
			count += checkScalars(t, v.Field(i), v.Type().Field(i).Name)
		}
	}
	return count
}

// readSnapshot returns a snapshot's first line and its body.
func readSnapshot(t testing.TB, path ...string) (first, body string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(data), "\n")
	return lines[0], lines[len(lines)-1]
}

func eachSnapshot(t *testing.T, check func(t *testing.T, service *Service, o shapes, dir string)) {
	for _, s := range snapshotServices {
		service, dir := s.bind(t), s.dir(t)
		for _, o := range s.operations {
			t.Run(s.module+"/"+o.op.ID().Name, func(t *testing.T) { check(t, service, o, dir) })
		}
	}
}

func TestDecodesTheSDKsRequestSnapshots(t *testing.T) {
	eachSnapshot(t, func(t *testing.T, service *Service, o shapes, dir string) {
		name := o.op.ID().Name
		first, body := readSnapshot(t, dir, "request_snapshot", name+".request.snap")
		method, target, _ := strings.Cut(first, " ")
		r := httptest.NewRequest(method, target, nil)
		req, err := service.Route(r, []byte(body))
		if err != nil || req.Operation.Name() != name {
			t.Fatalf("routed to %+v, %v", req, err)
		}
		in := reflect.New(req.Operation.in.typ)
		if err := req.Decode(in.Interface()); err != nil {
			t.Fatal(err)
		}
		if got, want := checkScalars(t, in, ""), countValues(t, service.protocol, r.URL, body); got != want {
			t.Errorf("decoded %d values, but the request has %d", got, want)
		}
	})
}

func countValues(t *testing.T, p Protocol, u *url.URL, body string) int {
	if p.isQuery() {
		const actionAndVersion = 2
		return strings.Count(body, "=") - strings.Count(body, ".key=key0") - actionAndVersion
	}
	return len(jsonLeaves(t, body)) + strings.Count(u.RawQuery, "=") + strings.Count(u.Path, "/__")
}

func TestEncodesTheSDKsResponseSnapshots(t *testing.T) {
	eachSnapshot(t, func(t *testing.T, service *Service, o shapes, dir string) {
		op := service.operations[o.op.ID().Name]
		status, body := readSnapshot(t, dir, "response_snapshot", op.Name()+".response.snap")
		out := reflect.New(op.out.typ)
		fill(out.Elem(), "")
		w := httptest.NewRecorder()
		if err := op.Encode(w, "id", out.Interface()); err != nil {
			t.Fatal(err)
		}
		if strconv.Itoa(w.Code) != status {
			t.Errorf("status %d, want %s", w.Code, status)
		}
		leaves := jsonLeaves
		if service.protocol.isQuery() {
			leaves = xmlLeaves
		}
		// Ours has more: the request id, and every member of a union.
		got := leaves(t, w.Body.String())
		for path, want := range leaves(t, body) {
			if got[path] != want && !strings.Contains(got[path], "ENUM") {
				t.Errorf("%s = %q, want %q", path, got[path], want)
			}
		}
	})
}

func jsonLeaves(t *testing.T, body string) map[string]string {
	leaves := map[string]string{}
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for name, child := range v {
				walk(path+"/"+name, child)
			}
		case []any:
			for i, child := range v {
				walk(path+"/"+strconv.Itoa(i), child)
			}
		default:
			leaves[path] = fmt.Sprintf("%#v", v)
		}
	}
	if body != "" {
		var v any
		if err := json.Unmarshal([]byte(body), &v); err != nil {
			t.Fatalf("%v in %s", err, body)
		}
		walk("", v)
	}
	return leaves
}

func xmlLeaves(t *testing.T, body string) map[string]string {
	leaves := map[string]string{}
	var path []string
	for d := xml.NewDecoder(strings.NewReader(body)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return leaves
		}
		if err != nil {
			t.Fatalf("%v in %s", err, body)
		}
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.CharData:
			leaves[strings.Join(path, "/")] += string(token) + ";"
		}
	}
}

// The schemas lack enum values, so an SDK upgrade can bring one that checkEnum refuses.
func TestAcceptsEveryEnumValueOfTheSDK(t *testing.T) {
	constant := regexp.MustCompile(`(?m)^\t\w+ +(\w+) = "(.*)"$`)
	for _, s := range snapshotServices {
		source, err := os.ReadFile(filepath.Join(s.dir(t), "types", "enums.go"))
		if err != nil {
			t.Fatal(err)
		}
		values := map[string][]string{}
		for _, m := range constant.FindAllStringSubmatch(string(source), -1) {
			values[strings.ToLower(m[1])] = append(values[strings.ToLower(m[1])], m[2])
		}
		reached := map[smithy.ShapeID]*smithy.Schema{}
		for _, o := range s.operations {
			reach(o.in, reached)
		}
		for id, shape := range reached {
			if shape.Type() == smithy.ShapeTypeEnum {
				checkEnumValues(t, shape, values[strings.ToLower(id.Name)])
			}
		}
	}
}

func checkEnumValues(t *testing.T, enum *smithy.Schema, values []string) {
	if len(values) == 0 {
		t.Errorf("the SDK has no values for %s", shapeID(enum))
	}
	for _, value := range values {
		if err := checkEnum(enum, &node{text: value}); err != nil {
			t.Errorf("%s: %v", shapeID(enum), err)
		}
	}
	if checkEnum(enum, &node{text: "no-such-value"}) == nil {
		t.Errorf("%s takes any value", shapeID(enum))
	}
}

func reach(s *smithy.Schema, reached map[smithy.ShapeID]*smithy.Schema) {
	if s == nil || reached[shapeID(s)] != nil {
		return
	}
	reached[shapeID(s)] = s
	for _, m := range s.Members() {
		reach(m, reached)
	}
}

// BenchmarkBind binds every member of every listed operation, which is far more
// than a real command has.
func BenchmarkBind(b *testing.B) {
	for _, s := range snapshotServices {
		bound := s.bind(b).operations
		b.Run(fmt.Sprintf("%s/%d", s.module, len(bound)), func(b *testing.B) {
			for b.Loop() {
				service := NewService(s.schema, s.protocol)
				for _, o := range s.operations {
					op := bound[o.op.ID().Name]
					if _, err := service.Bind(o.op, o.in, o.out, op.in.typ, op.out.typ); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
