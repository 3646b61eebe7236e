package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
)

func (m *manifest) render(data templateData) ([]*apply.Object, error) {
	out, err := m.execute(data)
	if err != nil {
		return nil, inFile(manifestFile, err)
	}
	objects, err := out.objects()
	if err != nil {
		failure := inFile(manifestFile, err)
		if failure.Line > 0 && len(out.lines) > 0 {
			failure.Line = out.lines[min(failure.Line, len(out.lines))-1]
		}
		return nil, failure
	}
	return objects, nil
}

func (out *output) objects() ([]*apply.Object, error) {
	var objects []*apply.Object
	decoder := yaml.NewDecoder(strings.NewReader(out.text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlError(err)
		}
		value, err := (&converter{fill: out.fill}).convert(&document, 0)
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		o, err := toObject(value, objects)
		if err != nil {
			return nil, errorAt(document.Content[0].Line, "%w", err)
		}
		objects = append(objects, o)
	}
	if len(objects) == 0 {
		return nil, errorAt(1, "the manifest has no object")
	}
	return objects, nil
}

// fill gives an unquoted hole that stands alone its value, whatever the type. Any other hole becomes text.
func (out *output) fill(node *yaml.Node) (_ any, err error) {
	valueOf := func(hole string) (value any) {
		i, _ := strconv.Atoi(holePattern.FindStringSubmatch(hole)[1])
		if i >= len(out.holes) {
			return hole
		}
		// The round trip copies the value and leaves only JSON's types in it.
		text, failure := json.Marshal(out.holes[i])
		err = errors.Join(err, failure, kubejson.Unmarshal(text, &value))
		return value
	}
	if hole := holePattern.FindString(node.Value); node.Style == 0 && hole != "" && hole == node.Value {
		value := valueOf(hole)
		return value, err
	}
	text := holePattern.ReplaceAllStringFunc(node.Value, func(hole string) string {
		value := valueOf(hole)
		switch value.(type) {
		case nil, []any, map[string]any:
			err = errorAt(node.Line, "only text, numbers and booleans can be part of a text; pass other values through json")
		}
		return fmt.Sprint(value)
	})
	return text, err
}

func toObject(value any, earlier []*apply.Object) (*apply.Object, error) {
	members, _ := withoutNulls(value).(map[string]any)
	o := &apply.Object{Object: members}
	ref := apply.RefOf(o)
	switch {
	case ref.Version == "" || ref.Kind == "" || ref.Name == "":
		return nil, errors.New("an object needs apiVersion, kind and metadata.name")
	case len(content.IsPathSegmentName(ref.Name)) > 0:
		return nil, fmt.Errorf("%q cannot be an object's name", ref.Name)
	case slices.ContainsFunc(earlier, func(other *apply.Object) bool { return apply.RefOf(other).Same(ref) }):
		return nil, fmt.Errorf("%s appears twice", ref)
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedStringMap(o.Object, "metadata", field); err != nil {
			return nil, fmt.Errorf("the %s of %s must all be text", field, ref)
		}
	}
	return o, ref.CheckScope()
}

// withoutNulls drops null members, so that a value which is not set leaves its field out.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return withoutNulls(member) == nil })
	case []any:
		for _, item := range value {
			withoutNulls(item)
		}
	}
	return value
}
