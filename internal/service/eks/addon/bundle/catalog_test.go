package bundle

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: {{ .Namespace }}}\n"
	metadata  = "type: t\npublisher: p\nowner: o\ndefaults: {text: x, list: [1, 2, 3]}\nversions:\n  - name: v1.0.0-eksbuild.1\n"
	noFile    = "(no file)"
)

// loadDir loads the sound bundles a and b, with some of their files replaced.
func loadDir(t *testing.T, replaced map[string]string) (Catalog, []error) {
	t.Helper()
	files := map[string]string{}
	for _, name := range []string{"a", "b"} {
		files[name+"/"+metadataFile], files[name+"/"+schemaFile], files[name+"/"+manifestFile] = "name: "+name+"\n"+metadata, "{}", configMap
	}
	maps.Copy(files, replaced)
	dir := t.TempDir()
	for name, text := range files {
		if path := filepath.Join(dir, name); text != noFile {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
	catalog := Catalog{}
	refused, err := catalog.AddDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return catalog, refused
}

func TestABrokenBundleIsRefusedWithItsFileAndLine(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{metadataFile, "name: b\n" + metadata + "colour: red\n", ":8: field colour not found"},
		{metadataFile, "name: b\n" + metadata + "  - name: two\n", `:8: version "two"`},
		{metadataFile, metadata + "name: B\n", `:7: name "B"`},
		{metadataFile, metadata + "name: a\n", ":7: there is already an add-on named a"},
		{metadataFile, "", ":1: the file is empty"},
		{schemaFile, noFile, ": no such file"},
		{schemaFile, "{\n\"type\": \"object\",\n}", ":3: invalid character"},
		{schemaFile, "{\"properties\": {\n\"a\": {\n\"type\": 7}}}", ":3: $.properties.a.type"},
		{schemaFile, "{\n\"$ref\": \"https://example.test/other.json\"}", ":2: a schema cannot refer to another document"},
		{schemaFile, "{\n\"$ref\": \"../a/schema.json\"}", ":2: a schema cannot refer to another document"},
		{schemaFile, "{\n\"$ref\": \"#/definitions/none\"}", ":2: the schema has nothing at"},
		{manifestFile, configMap + "data: {{ nonsense }}\n", `:4: function "nonsense" not defined`},
		{manifestFile, configMap + "data:\n  a: {{ .Values.typo }}\n", `:5: at <.Values.typo>: map has no entry for key "typo"`},
		{manifestFile, configMap + "data:\n  a: {{ systemImage \"nginx\" }}\n", ":5: at <systemImage"},
		{manifestFile, configMap + "data:\n{{- range .Values.list }}\n  k{{ . }}: v\n{{- end }}\n  a: b: c\n", ":8: mapping values are not allowed"},
		{manifestFile, configMap + "data:\n  a: \"{{ .Values.list }}\"\n", ":5: only text, numbers and booleans"},
		{manifestFile, configMap + "{{- if false }}\n\n\n{{- end }}\n---\nkind: Secret\n", ":9: an object needs apiVersion"},
		{manifestFile, configMap + "---\n" + configMap, ":5: ConfigMap kube-system/a appears twice"},
		{manifestFile, "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n", ":1: Secret a needs metadata.namespace"},
		{manifestFile, "# nothing\n", ":1: the manifest has no object"},
		{manifestFile, strings.Repeat("#", maxFile+1), ": larger than 4 MiB"},
	} {
		catalog, refused := loadDir(t, map[string]string{"b/" + c.file: c.text})
		if want := "/b/" + c.file + c.want; len(refused) != 1 || !strings.Contains(refused[0].Error(), want) {
			t.Errorf("got %v, want %q", refused, want)
		}
		if len(catalog) != 1 || catalog["a"] == nil {
			t.Errorf("with %q the catalog is %v", c.want, catalog)
		}
	}
}

func TestWindowsFilesReadLikeCleanOnes(t *testing.T) {
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	catalog, refused := loadDir(t, map[string]string{
		"b/" + metadataFile: windows("name: b\n" + metadata),
		"b/" + schemaFile:   windows("{\n}\n"),
		"b/" + manifestFile: windows(configMap + "data:\n  a: |\n    one\n    {{ .Values.text }}\n"),
	})
	if len(refused) > 0 {
		t.Fatal(refused)
	}
	objects, err := renderDefault(catalog["b"], "")
	if got := fieldOf(objects, "ConfigMap", "data", "a"); err != nil || got != `"one\nx\n"` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAMissingDirectoryIsAnError(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "none")
	if _, err := (Catalog{}).AddDir(dir); err == nil || !strings.Contains(err.Error(), dir+": no such file") {
		t.Errorf("got %v", err)
	}
}
