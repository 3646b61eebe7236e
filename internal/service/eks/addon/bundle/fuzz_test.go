package bundle

import (
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"reflect"
	"testing"
	"testing/fstest"
)

// FuzzValues checks that values mean the same as JSON, and that CoreDNS renders whatever its schema admits.
func FuzzValues(f *testing.F) {
	catalog, err := Builtin()
	if err != nil {
		f.Fatal(err)
	}
	b := catalog["coredns"]
	for _, seed := range []string{
		"", "replicaCount: 3", `{"corefile":"a\n\"b\": {{c}}"}`, "podLabels: &a {b: c}\npodAnnotations: *a", "tolerations: [{key: a, operator: Exists}]",
		"resources: {limits: {memory: 1Gi}}\nnodeSelector: {a: b}", "a: [1e3, 0x10, .inf, ~, 2020-01-01, !!binary YQ==]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseValues(text)
		if err != nil {
			return
		}
		first, _ := json.Marshal(values)
		again, err := parseValues(string(first))
		if second, _ := json.Marshal(again); len(first) <= MaxValues && (err != nil || !equalJSON(first, second)) {
			t.Errorf("%q is %s, and then %s, %v", text, first, second, err)
		}
		_, err = b.Render(Input{Version: b.Versions[0], Namespace: b.Namespace, Values: text, Cluster: Cluster{"a", "us-east-1", "1.34", "a", netip.MustParseAddr("10.100.0.10")}})
		if err != nil && !errors.As(err, new(*ValuesError)) && !errors.As(err, new(*UnsupportedError)) {
			t.Errorf("%q breaks the manifest: %v", text, err)
		}
	})
}

func equalJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// FuzzLoad changes the metadata and the manifest of the example bundle.
func FuzzLoad(f *testing.F) {
	example := map[string][]byte{}
	for _, name := range []string{metadataFile, schemaFile, manifestFile} {
		var err error
		if example[name], err = os.ReadFile("../../../../../examples/addon/static-dns/" + name); err != nil {
			f.Fatal(err)
		}
	}
	f.Add(example[metadataFile], example[manifestFile])
	f.Fuzz(func(t *testing.T, metadata, manifest []byte) {
		_, err := load(fstest.MapFS{metadataFile: {Data: metadata}, schemaFile: {Data: example[schemaFile]}, manifestFile: {Data: manifest}})
		if err != nil && !errors.As(err, new(*FileError)) {
			t.Errorf("%v names no file", err)
		}
	})
}
