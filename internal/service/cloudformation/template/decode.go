package template

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const maxDepth = 100

var errTooDeep = formatError("Values are nested more than %d levels deep.", maxDepth)

// decode reads JSON or YAML, and spells YAML's short tags out as functions.
func decode(body string) (any, error) {
	body = strings.TrimPrefix(body, "\uFEFF")
	if !utf8.ValidString(body) {
		return nil, formatError("The template is not UTF-8 text.")
	}
	if !strings.HasPrefix(strings.TrimSpace(body), "{") {
		return decodeYAML(body)
	}
	value, err := decodeJSON(body)
	if _, refusal := errors.AsType[*api.Error](err); err == nil || refusal {
		return value, err
	}
	// YAML's flow style also starts with a brace.
	if value, yamlErr := decodeYAML(body); yamlErr == nil {
		return value, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage))); ok {
		return nil, formatError("JSON not well-formed. (line %d: %v)", 1+strings.Count(body[:syntax.Offset], "\n"), syntax)
	}
	return nil, formatError("JSON not well-formed. (%v)", err)
}

func decodeJSON(body string) (any, error) {
	d := json.NewDecoder(strings.NewReader(body))
	d.UseNumber()
	value, err := jsonValue(d, 0)
	if err != nil {
		return nil, err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the template")
	}
	return value, nil
}

// jsonValue reads by tokens, because Unmarshal would silently drop the first of two resources with one name.
func jsonValue(d *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	token, err := d.Token()
	if _, opens := token.(json.Delim); err != nil || !opens {
		return token, err
	}
	list := []any{}
	for d.More() {
		item, err := jsonValue(d, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	if _, err := d.Token(); err != nil || token == json.Delim('[') {
		return list, err
	}
	return objectOf(list)
}

// objectOf pairs up a list of keys and values.
func objectOf(pairs []any) (any, error) {
	object := make(map[string]any, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		key, ok := Text(pairs[i])
		if !ok {
			return nil, formatError("Map keys must be strings.")
		}
		if _, twice := object[key]; twice {
			return nil, formatError("The key %q appears twice in one map.", key)
		}
		object[key] = pairs[i+1]
	}
	return object, nil
}

func decodeYAML(body string) (any, error) {
	var first, second yaml.Node
	d := yaml.NewDecoder(strings.NewReader(body))
	if err := d.Decode(&first); errors.Is(err, io.EOF) {
		return nil, formatError("The template is empty.")
	} else if err != nil {
		return nil, formatError("YAML not well-formed. (%s)", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := d.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, formatError("A template is one YAML document, and more follows it.")
	}
	return yamlValue(first.Content[0], 0)
}

func yamlValue(n *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if n.Kind == yaml.AliasNode || n.Tag == "!!merge" {
		return nil, functionError("YAML aliases and merges are not allowed in CloudFormation templates (line %d).", n.Line)
	}
	value, err := untagged(n, depth)
	if err != nil || !strings.HasPrefix(n.Tag, "!") || strings.HasPrefix(n.Tag, "!!") {
		return value, err
	}
	name := n.Tag[1:]
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	return map[string]any{name: value}, nil
}

func untagged(n *yaml.Node, depth int) (any, error) {
	if n.Kind == yaml.ScalarNode {
		return scalar(n), nil
	}
	list := make([]any, len(n.Content))
	for i, child := range n.Content {
		var err error
		if list[i], err = yamlValue(child, depth+1); err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.SequenceNode {
		return list, nil
	}
	return objectOf(list)
}

// scalar keeps the author's spelling, so a date stays text and an account id keeps its leading zeros.
// CloudFormation reads YAML 1.1, which has more words for the booleans than the library's 1.2.
func scalar(n *yaml.Node) any {
	if n.Style == 0 { // neither quoted nor tagged
		switch n.Value {
		case "yes", "Yes", "YES", "on", "On", "ON":
			return true
		case "no", "No", "NO", "off", "Off", "OFF":
			return false
		}
	}
	switch n.Tag {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		if json.Unmarshal([]byte(n.Value), new(float64)) == nil && strings.ContainsAny(n.Value, "0123456789") {
			return json.Number(n.Value)
		}
	}
	return n.Value
}
