package bundle

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	return text
}

func TestBadValuesAreRefusedWithTheirCause(t *testing.T) {
	b := builtinNamed(t, "coredns")
	for _, c := range []struct{ values, want string }{
		{`{"replicaCount": "two"}`, "$.replicaCount: got string, want integer"},
		{`{"replicaCount": -1}`, "$.replicaCount"},
		{`{"replicas": 2}`, "$.replicas: is not defined in the schema"},
		{"tolerations: [{}, {effect: Sometimes}]", "$.tolerations.1.effect"},
		{"resources: {limits: {memory: lots}}", "$.resources.limits.memory"},
		{"podLabels: {k8s-app: mine}", "$.podLabels.k8s-app"},
		{`{"replicaCount": 2`, "not valid JSON or YAML"},
		{"a: 1\nb: 2\na: 3", `line 3: the key "a" appears twice`},
		{"[1]", "must be a JSON object"},
		{"replicaCount: 1\n---\nreplicaCount: 2", "more after the first document"},
		{"replicaCount: .inf", "not a finite number"},
		{"corefile: !!binary aGk=", "!!binary"},
		{"corefile: " + strings.Repeat("x", MaxValues), "longer than 65536 bytes"},
		{strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100), "nested more than 64 deep"},
		{"a: &a [*a]", "nested more than 64 deep"},
		{aliasBomb(), "aliases"},
		{"a: &a " + strings.Repeat("x", 30_000) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases"},
	} {
		_, err := renderDefault(b, c.values)
		if _, ok := errors.AsType[*ValuesError](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.values, err, c.want)
		}
	}
}

func TestAValueIsNeverReadAsYAML(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	catalog, refused := loadDir(t, map[string]string{"a/" + manifestFile: configMap + `data:
  whole: {{ .Values.text }}
  plain: <{{ .Values.text }}>
  double: "{{ .Values.text }}"
  single: '{{ print .Values.text }}'
  block: |-
    {{ .Values.text }}
  key-{{ .Values.text }}: x
  # {{ .Values.text }}
`})
	if len(refused) > 0 {
		t.Fatal(refused)
	}
	pieces := rapid.SampledFrom([]string{"\n", "\n---\n", "\r\n", "\x00", ": ", "kind: Secret", " #", `"`, "'", `\`, "{{ .Vars }}", "}", "- ", "*a", "!!int", "null", "1", holeFunc + "0_"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		values, _ := json.Marshal(map[string]string{"text": text})
		objects, err := renderDefault(catalog["a"], string(values))
		if err != nil || len(objects) != 1 {
			t.Fatalf("got %d objects, %v", len(objects), err)
		}
		want := map[string]any{"whole": text, "plain": "<" + text + ">", "double": text, "single": text, "block": text, "key-" + text: "x"}
		if diff := cmp.Diff(want, objects[0].Object["data"]); diff != "" {
			t.Fatal(diff)
		}
	})
}
