package template

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

// The most bytes that the functions of one resource or the outputs, and of all resources, may make, since nested ones multiply.
const (
	maxProduced      = 1 << 20
	maxProducedInAll = 8 << 20
)

// evaluator evaluates one entry of a linked template, so the shapes of its functions' arguments are right.
type evaluator struct {
	*Bound
	world       World // nil in a condition
	inCondition bool
	used        []string
	produced    int
	noEcho      bool
}

func (e *evaluator) object(expression any) (map[string]any, error) {
	value, err := e.value(expression)
	if err != nil || value == nil || value == (noValue{}) {
		return nil, err
	}
	if _, ok := value.(map[string]any); !ok {
		return nil, formatError("An object is expected")
	}
	value, err = e.dereference(value)
	object, _ := value.(map[string]any)
	return object, err
}

func (e *evaluator) value(expression any) (any, error) {
	if name, argument, ok := callOf(expression, e.inCondition); ok {
		return e.call(name, argument)
	}
	return rebuild(expression, func(member any) (any, error) {
		if member == nil {
			return nil, formatError("'null' values are not allowed in templates")
		}
		return e.value(member)
	})
}

// rebuild copies a list or an object with each of its members changed, and without those that have no value.
func rebuild(value any, change func(any) (any, error)) (any, error) {
	switch value := value.(type) {
	case []any:
		list := make([]any, 0, len(value))
		for _, item := range value {
			if item, err := change(item); err != nil {
				return nil, err
			} else if item != (noValue{}) {
				list = append(list, item)
			}
		}
		return list, nil
	case map[string]any:
		object := make(map[string]any, len(value))
		for _, key := range keys(value) {
			if member, err := change(value[key]); err != nil {
				return nil, err
			} else if member != (noValue{}) {
				object[key] = member
			}
		}
		return object, nil
	}
	return value, nil
}

func (e *evaluator) call(name string, argument any) (any, error) {
	switch name {
	case "Ref":
		target, _ := Text(argument)
		return e.ref(target)
	case "Fn::GetAtt":
		return e.getAtt(argument)
	case "Fn::Sub":
		return e.sub(argument)
	case "Fn::If":
		return e.choose(argument.([]any))
	case "Fn::ImportValue":
		export, err := e.fixedText("The name in Fn::ImportValue", argument)
		if err != nil {
			return nil, err
		}
		return e.world.Import(export)
	case "Condition":
		return e.condition(argument)
	}
	arguments, takesList := argument.([]any)
	if _, ok := arity[name]; !ok || !takesList {
		arguments = []any{argument}
	}
	values := make([]any, len(arguments))
	for i := range arguments {
		var err error
		if values[i], err = e.value(arguments[i]); err != nil {
			return nil, err
		}
	}
	return e.apply(name, values)
}

// apply calls a function whose arguments are evaluated.
func (e *evaluator) apply(name string, values []any) (any, error) {
	if name == "Fn::Select" {
		return selectItem(values[0], values[1])
	}
	if !Known(values) {
		return Unknown{}, nil
	}
	if decide, ok := predicates[name]; ok {
		return decide(values)
	}
	if name == "Fn::Join" {
		return e.join(values[0], values[1])
	}
	texts, ok := textList(values)
	if !ok {
		return nil, functionError("%s takes strings, or functions that return strings.", name)
	}
	switch name {
	case "Fn::Base64":
		return base64.StdEncoding.EncodeToString([]byte(texts[0])), e.produce(base64.StdEncoding.EncodedLen(len(texts[0])))
	case "Fn::Cidr":
		blocks, err := cidr(texts)
		if err != nil {
			return nil, err
		}
		return listOf(blocks), e.produce(16 * len(blocks))
	case "Fn::FindInMap":
		return e.findInMap(texts)
	case "Fn::GetAZs":
		return e.zones(texts[0])
	}
	if texts[0] == "" {
		return nil, functionError("The delimiter of Fn::Split cannot be empty.")
	}
	return listOf(strings.Split(texts[1], texts[0])), e.produce(len(texts[1]))
}

func (e *evaluator) produce(bytes int) error {
	if e.produced += bytes; e.produced > maxProduced {
		return functionError("The functions of one resource, or of the outputs, produce more than %d bytes.", maxProduced)
	}
	return nil
}

func (e *evaluator) ref(name string) (any, error) {
	if value, ok := e.stack.pseudo(name); ok {
		return value, nil
	}
	if p, ok := e.Parameters[name]; ok {
		value := e.stack.Parameters[name]
		e.noEcho = e.noEcho || p.NoEcho
		if p.List {
			return listOf(p.Items(value)), e.produce(len(value))
		}
		return value, e.produce(len(value))
	}
	if err := e.use(name); err != nil {
		return nil, err
	}
	return e.world.Ref(name)
}

func (e *evaluator) use(resource string) error {
	if !e.IsActive(resource) {
		return formatError("Unresolved resource dependencies [%s], whose condition is false", resource)
	}
	e.used = append(e.used, resource)
	return nil
}

func (e *evaluator) getAtt(argument any) (any, error) {
	resource, attribute, _ := attributeOf(argument)
	name, err := e.fixedText("The attribute in Fn::GetAtt", attribute)
	if err != nil {
		return nil, err
	}
	if err := e.use(resource); err != nil {
		return nil, err
	}
	return e.world.Attribute(resource, name)
}

// fixedText evaluates what must be known before any resource exists.
func (e *evaluator) fixedText(what string, expression any) (string, error) {
	used := len(e.used)
	value, err := e.value(expression)
	if err != nil {
		return "", err
	}
	text, ok := Text(value)
	if !ok || len(e.used) > used {
		return "", functionError("%s must be a string that depends on no resource, imported value or Fn::GetAZs.", what)
	}
	return text, nil
}

func (e *evaluator) choose(arguments []any) (any, error) {
	holds, err := e.condition(arguments[0])
	if err != nil {
		return nil, err
	}
	if holds {
		return e.value(arguments[1])
	}
	return e.value(arguments[2])
}

func selectItem(index, from any) (any, error) {
	if index == (Unknown{}) || from == (Unknown{}) {
		return Unknown{}, nil
	}
	text, _ := Text(index)
	i, err := strconv.Atoi(text)
	list, isList := from.([]any)
	if err != nil || !isList {
		return nil, functionError("Fn::Select requires a list argument with two elements: an integer index and a list")
	}
	if i < 0 || i >= len(list) {
		return nil, functionError("Fn::Select cannot select nonexistent value at index %d", i)
	}
	return list[i], nil
}

func (e *evaluator) join(delimiter, list any) (any, error) {
	between, isText := Text(delimiter)
	texts, isList := textList(list)
	if !isText || !isList {
		return nil, functionError("every Fn::Join object requires two parameters, (1) a string delimiter and (2) a list of strings")
	}
	for _, text := range texts {
		if err := e.produce(len(text) + len(between)); err != nil {
			return nil, err
		}
	}
	return strings.Join(texts, between), nil
}

func (e *evaluator) findInMap(path []string) (any, error) {
	var value any = e.mappings
	for _, key := range path {
		object, _ := value.(map[string]any)
		if value = object[key]; value == nil {
			return nil, functionError("Unable to get mapping for %s", strings.Join(path, "::"))
		}
	}
	if list, ok := textList(value); ok {
		return value, e.produce(len(list) + len(strings.Join(list, "")))
	}
	text, _ := Text(value)
	return value, e.produce(len(text))
}

func (e *evaluator) zones(region string) (any, error) {
	if region == "" {
		region = e.stack.Scope.Region
	}
	if !api.IsRegion(region) {
		return nil, functionError("Fn::GetAZs does not know the Region %s.", region)
	}
	return e.world.Zones(region)
}

var dynamicReference = lazy.Regexp(`\{\{resolve:([a-z-]+):([^{}]+)\}\}`)

// dereference replaces the dynamic references in an evaluated value.
func (e *evaluator) dereference(value any) (any, error) {
	text, ok := value.(string)
	if !ok {
		return rebuild(value, e.dereference)
	}
	if !strings.Contains(text, "{{resolve:") {
		return text, nil
	}
	var pieces []any
	end := 0
	for _, at := range dynamicReference().FindAllStringSubmatchIndex(text, -1) {
		if service := text[at[2]:at[3]]; service != "ssm" {
			return nil, api.NotBuilt("dynamic references to %.100s", service)
		}
		found, err := e.world.Parameter(text[at[4]:at[5]])
		if err != nil || found == (Unknown{}) {
			return found, err
		}
		pieces, end = append(pieces, text[end:at[0]], found), at[1]
	}
	return e.join("", append(pieces, text[end:]))
}
