package cloudcontrol

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

// maxDocument is AWS's limit on a desired state and on a patch.
const maxDocument = 262_144

// parseModel reads a resource's properties from the request's member of this name.
func parseModel(member, text string) (resource.Properties, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	if len(text) > maxDocument {
		return nil, invalid.Errorf("%s may have at most %d bytes.", member, maxDocument)
	}
	var properties resource.Properties
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if !json.Valid([]byte(text)) || d.Decode(&properties) != nil || properties == nil {
		return nil, invalid.Errorf("%s must be a JSON object.", member)
	}
	return properties, nil
}

// readOnly returns the attributes of a resource that are not also properties, nested at their dots.
func readOnly(state resource.State) resource.Properties {
	extra := resource.Properties{}
	for name, value := range state.Attributes {
		outer, inner, nested := strings.Cut(name, ".")
		if _, isProperty := state.Properties[outer]; isProperty || value == "" {
			continue
		}
		if !nested {
			extra[name] = value
			continue
		}
		object, ok := extra[outer].(map[string]any)
		if !ok {
			object = map[string]any{}
		}
		object[inner], extra[outer] = value, object
	}
	return extra
}

// modelOf is a resource as GetResource shows it.
func modelOf(state resource.State) ([]byte, error) {
	model := readOnly(state)
	maps.Copy(model, state.Properties)
	return json.Marshal(model)
}

// patched applies an RFC 6902 patch to a resource's model, and returns the properties that it then has.
func patched(state resource.State, document string) (resource.Properties, error) {
	document = strings.TrimPrefix(document, "\uFEFF")
	if len(document) > maxDocument {
		return nil, invalid.Errorf("PatchDocument may have at most %d bytes.", maxDocument)
	}
	patch, err := jsonpatch.DecodePatch([]byte(document))
	if err != nil {
		return nil, invalid.Errorf("PatchDocument must be a JSON Patch: %.300v", err)
	}
	model, err := modelOf(state)
	if err != nil {
		return nil, err
	}
	if model, err = apply(patch, model); err != nil {
		return nil, err
	}
	properties, err := parseModel("The patched resource", string(model))
	if err != nil {
		return nil, err
	}
	fixed := readOnly(state)
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		if !template.Equal(properties[name], fixed[name]) {
			return nil, invalid.Errorf("Invalid patch update: readOnlyProperties [/properties/%s] cannot be updated", name)
		}
		delete(properties, name)
	}
	return properties, nil
}

// maxPatchOperations bounds the work of apply, which reads the whole model for each.
const maxPatchOperations = 500

// apply takes one operation at a time, since each "copy" can double the model.
func apply(patch jsonpatch.Patch, model []byte) (_ []byte, err error) {
	if len(patch) > maxPatchOperations {
		return nil, invalid.Errorf("PatchDocument may have at most %d operations.", maxPatchOperations)
	}
	for i, op := range patch {
		if _, hasValue := op["value"]; !hasValue && slices.Contains([]string{"add", "replace", "test"}, op.Kind()) {
			return nil, invalid.Errorf("Operation %d of PatchDocument needs a value.", i+1)
		}
		if model, err = applyOne(op, model); err != nil {
			return nil, invalid.Errorf("Operation %d of PatchDocument cannot be applied: %.300v", i+1, err)
		}
		if len(model) > maxDocument {
			return nil, invalid.Errorf("The patched resource may have at most %d bytes.", maxDocument)
		}
	}
	return model, nil
}

// applyOne turns the library's panics, which some patches with null in them cause, into errors.
func applyOne(op jsonpatch.Operation, model []byte) (_ []byte, err error) {
	defer func() {
		if recover() != nil {
			err = jsonpatch.ErrInvalid
		}
	}()
	return jsonpatch.Patch{op}.Apply(model)
}
