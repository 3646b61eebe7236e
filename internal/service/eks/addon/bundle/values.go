package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxValues is the most bytes of configuration values that an add-on takes.
const MaxValues = 64 << 10

// ValuesError reports configuration values that do not parse or that break the schema.
type ValuesError struct{ Problem string }

func (e *ValuesError) Error() string { return e.Problem }

// UnsupportedError reports a setting whose effect is not built.
type UnsupportedError struct{ Path, Feature string }

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("%s (the configuration value %s)", e.Feature, e.Path)
}

func (b *Bundle) checkValues(text string) (map[string]any, error) {
	values, err := parseValues(text)
	if err != nil {
		return nil, &ValuesError{err.Error()}
	}
	if err := b.schema.Validate(values); err != nil {
		return nil, &ValuesError{"Json schema validation failed with error: " + describeViolations(err)}
	}
	for _, u := range b.Unsupported {
		if value := lookup(values, u.Path); value != nil && !slices.Contains(u.Except, fmt.Sprint(value)) {
			return nil, &UnsupportedError{u.Path, u.Feature}
		}
	}
	return values, nil
}

func parseValues(text string) (map[string]any, error) {
	if len(text) > MaxValues {
		return nil, fmt.Errorf("the values are longer than %d bytes", MaxValues)
	}
	value, err := parseDocument(cleanText(text))
	if err != nil {
		return nil, fmt.Errorf("the values are not valid JSON or YAML: %w", err)
	}
	values, ok := value.(map[string]any)
	switch {
	case value == nil:
		return map[string]any{}, nil
	case !ok:
		return nil, errors.New("the values must be a JSON object or a YAML mapping")
	}
	// Aliases must not carry a document past the limit on its size.
	if expanded, err := json.Marshal(values); err != nil || len(expanded) > 8*MaxValues {
		return nil, errors.New("the values are too large once their aliases are expanded")
	}
	return values, nil
}

func parseDocument(text string) (any, error) {
	var document yaml.Node
	// YAML lacks some of JSON's escapes, so JSON has its own parser.
	if json.Valid([]byte(text)) {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			return nil, err
		}
		return fromJSON(value, 0)
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, yamlError(err)
	}
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the first document")
	}
	return (&converter{}).convert(&document, 0)
}

// fromJSON gives decoded JSON the bound on depth and the whole numbers that a converter gives YAML.
func fromJSON(value any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the document is nested more than %d deep", maxDepth)
	}
	switch value := value.(type) {
	case float64:
		return wholeIfPossible(value), nil
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = fromJSON(value[i], depth+1)
		}
	case map[string]any:
		for key, member := range value {
			if value[key], err = fromJSON(member, depth+1); err != nil {
				break
			}
		}
	}
	return value, err
}

func lookup(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	return value
}

// overlay merges mappings key by key, and lets any other value replace its default. It changes neither argument.
func overlay(defaults, values map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, defaults)
	for key, value := range values {
		under, _ := merged[key].(map[string]any)
		if over, ok := value.(map[string]any); ok {
			value = overlay(under, over)
		}
		merged[key] = value
	}
	return merged
}
