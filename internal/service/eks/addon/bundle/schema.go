package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	schemakind "github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	schemaURL     = "bundle:///" + schemaFile
	maxViolations = 5
)

// noLoader keeps a schema from reading files or the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

func compileSchema(text string) (*jsonschema.Schema, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, errorAt(lineAt(text, int(syntax.Offset)), "%w", syntax)
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, locateSchemaError(text, err)
	}
	return schema, nil
}

func locateSchemaError(text string, err error) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return errorAt(lineAt(text, strings.Index(text, path.Base(outside.URL))), "a schema cannot refer to another document (%s)", outside.URL)
	}
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		pointer := strings.TrimPrefix(missing.URL, schemaURL)
		return errorAt(lineAt(text, strings.Index(text, pointer+`"`)), "the schema has nothing at %s", pointer)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if found := violations(invalid.Err); len(found) > 0 {
			return errorAt(lineOf(text, found[0].InstanceLocation...), "%s", describeViolation(found[0]))
		}
	}
	return errorAt(1, "%w", err)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }

// violations returns the innermost causes of a failed validation.
func violations(err error) []*jsonschema.ValidationError {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil
	}
	if len(failure.Causes) == 0 {
		return []*jsonschema.ValidationError{failure}
	}
	var found []*jsonschema.ValidationError
	for _, cause := range failure.Causes {
		found = append(found, violations(cause)...)
	}
	return found
}

func describeViolations(err error) string {
	var lines []string
	for _, v := range violations(err) {
		lines = append(lines, describeViolation(v))
	}
	slices.Sort(lines)
	return "[" + strings.Join(lines[:min(len(lines), maxViolations)], ", ") + "]"
}

func describeViolation(v *jsonschema.ValidationError) string {
	field := strings.Join(append([]string{"$"}, v.InstanceLocation...), ".")
	if extra, ok := v.ErrorKind.(*schemakind.AdditionalProperties); ok {
		return fmt.Sprintf("%.200s.%.200s: is not defined in the schema and the schema does not allow additional properties", field, slices.Min(extra.Properties))
	}
	return fmt.Sprintf("%.200s: %.300s", field, v.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
}
