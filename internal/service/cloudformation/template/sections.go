package template

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

// FormatVersion is the only version of the template language.
const FormatVersion = "2010-09-09"

var logicalID = lazy.Regexp(`^[A-Za-z0-9]+$`)

// reader takes the members of one object, and keeps the first mistake that it meets.
type reader struct {
	path    string
	members map[string]any
	err     error
}

func newReader(path string, value any, allowed ...string) *reader {
	members, ok := value.(map[string]any)
	r := &reader{path: path, members: members}
	if !ok {
		r.fail("must be an object")
	}
	for _, key := range keys(members) {
		if !slices.Contains(allowed, key) {
			r.fail("has the unknown key " + key)
		}
	}
	return r
}

func (r *reader) fail(reason string) { r.keep(formatError("[%s] %s.", r.path, reason)) }

func (r *reader) keep(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) text(key string) string {
	text, ok := Text(r.members[key])
	if !ok && r.members[key] != nil {
		r.fail("needs a string as its " + key)
	}
	return text
}

// texts reads a list of strings, or one string.
func (r *reader) texts(key string) []string {
	if text, ok := Text(r.members[key]); ok {
		return []string{text}
	}
	texts, ok := textList(r.members[key])
	if !ok && r.members[key] != nil {
		r.fail("needs a list of strings as its " + key)
	}
	return texts
}

func (r *reader) description(limit int) string {
	text := r.text("Description")
	if len(text) > limit || strings.ContainsRune(text, 0) {
		r.keep(formatError("[%s] The Description must be text of at most %d bytes.", r.path, limit))
	}
	return text
}

// section reads the entries of one of the template's sections.
func section[T any](r *reader, name string, limit int, read func(path string, value any) (T, error)) map[string]T {
	entries, ok := r.members[name].(map[string]any)
	if !ok && r.members[name] != nil {
		r.fail("needs an object as its " + name)
	}
	if len(entries) > limit {
		r.keep(formatError("Number of %s, %d, is greater than maximum allowed, %d.", strings.ToLower(name), len(entries), limit))
	}
	all := make(map[string]T, len(entries))
	for _, key := range keys(entries) {
		// AWS lets only these two sections use other characters.
		if len(key) > maxName || name != "Conditions" && name != "Rules" && !logicalID().MatchString(key) {
			r.keep(formatError("The name %.300q in %s is non alphanumeric, or longer than %d characters.", key, name, maxName))
		}
		if r.err != nil {
			return nil
		}
		all[key], r.err = read("/"+name+"/"+key, entries[key])
	}
	return all
}

func (t *Template) readSections(document any) error {
	top, _ := document.(map[string]any)
	for _, name := range []string{"Transform", "Hooks"} {
		if value, has := top[name]; has {
			return api.NotBuilt("a template's %s section (%.200v)", name, value)
		}
	}
	r := newReader("/", document, "AWSTemplateFormatVersion", "Description", "Metadata", "Parameters", "Rules", "Mappings", "Conditions", "Resources", "Outputs")
	version := r.text("AWSTemplateFormatVersion")
	t.Description, t.Metadata = r.description(maxDescription), top["Metadata"]
	if version != "" && version != FormatVersion {
		r.keep(formatError("%s is not a supported value for AWSTemplateFormatVersion; it must be %s.", version, FormatVersion))
	}
	t.Parameters = section(r, "Parameters", maxEntries, readParameter)
	t.mappings = section(r, "Mappings", maxEntries, readMapping)
	t.conditions = section(r, "Conditions", maxEntries, func(_ string, value any) (any, error) { return value, nil })
	t.rules = section(r, "Rules", maxEntries, readRule)
	t.Resources = section(r, "Resources", MaxResources, readResource)
	t.Outputs = section(r, "Outputs", maxEntries, readOutput)
	if len(t.Resources) == 0 {
		r.keep(formatError("At least one Resources member must be defined."))
	}
	return r.err
}

func readMapping(path string, value any) (any, error) {
	rows, ok := value.(map[string]any)
	if !ok || len(rows) > maxEntries {
		return nil, formatError("[%s] must be an object with at most %d keys.", path, maxEntries)
	}
	for _, key := range keys(rows) {
		row, ok := rows[key].(map[string]any)
		if !ok {
			return nil, formatError("[%s/%s] must be an object.", path, key)
		}
		for _, name := range keys(row) {
			_, isText := Text(row[name])
			if _, isList := textList(row[name]); !isText && !isList {
				return nil, formatError("[%s/%s/%s] Every Mappings attribute must be a String or a List.", path, key, name)
			}
		}
	}
	return value, nil
}

func readResource(path string, value any) (Resource, error) {
	r := newReader(path, value, "Type", "Properties", "Condition", "DependsOn", "DeletionPolicy", "UpdateReplacePolicy", "UpdatePolicy", "CreationPolicy", "Metadata")
	resource := Resource{
		Type: r.text("Type"), Condition: r.text("Condition"), DependsOn: r.texts("DependsOn"),
		DeletionPolicy: r.policy("DeletionPolicy", Delete, Retain, RetainExceptOnCreate), UpdateReplacePolicy: r.policy("UpdateReplacePolicy", Delete, Retain),
		Properties: r.members["Properties"], Metadata: r.members["Metadata"], UpdatePolicy: r.members["UpdatePolicy"],
	}
	switch kind := resource.Type; {
	case kind == "":
		r.fail("Every Resources object must contain a Type member")
	case kind == "AWS::CloudFormation::Stack":
		r.keep(api.NotBuilt("nested stacks (%s)", path))
	case kind == "AWS::CloudFormation::CustomResource", strings.HasPrefix(kind, "Custom::"):
		r.keep(api.NotBuilt("custom resources (%s)", path))
	case r.members["CreationPolicy"] != nil:
		r.keep(api.NotBuilt("a CreationPolicy, since its machines run no cfn-signal (%s)", path))
	}
	return resource, r.err
}

func (r *reader) policy(key string, allowed ...Policy) Policy {
	policy := Policy(r.text(key))
	if policy == "" {
		return Delete
	}
	if !slices.Contains(allowed, policy) {
		r.keep(formatError("[%s] The %s of this resource type must be one of %v, not %s.", r.path, key, allowed, policy))
	}
	return policy
}

func readOutput(path string, value any) (Output, error) {
	r := newReader(path, value, "Description", "Condition", "Value", "Export")
	output := Output{Description: r.description(maxDescription), Condition: r.text("Condition"), Value: r.members["Value"]}
	if output.Value == nil {
		r.fail("Every Outputs member must contain a Value object")
	}
	if r.members["Export"] != nil {
		export := newReader(path+"/Export", r.members["Export"], "Name")
		if output.ExportName = export.members["Name"]; output.ExportName == nil {
			export.fail("needs a Name")
		}
		r.keep(export.err)
	}
	return output, r.err
}
