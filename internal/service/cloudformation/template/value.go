package template

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// Unknown stands for a value that depends on a resource which does not exist yet.
type Unknown = resource.Unknown

// noValue is AWS::NoValue. The object or list that holds it leaves it out.
type noValue struct{}

// Text returns a string, number or boolean as the string that CloudFormation takes it for.
func Text(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

func textList(value any) ([]string, bool) {
	list, ok := value.([]any)
	if !ok {
		return nil, false
	}
	texts := make([]string, len(list))
	for i, item := range list {
		if texts[i], ok = Text(item); !ok {
			return nil, false
		}
	}
	return texts, true
}

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// Known reports whether a value holds no Unknown at any depth.
func Known(value any) bool {
	switch value := value.(type) {
	case Unknown:
		return false
	case []any:
		for _, item := range value {
			if !Known(item) {
				return false
			}
		}
	case map[string]any:
		for _, member := range value {
			if !Known(member) {
				return false
			}
		}
	}
	return true
}

// Equal compares values as CloudFormation does, for which 1 and "1" are the same. Unknown equals nothing.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case nil:
		return b == nil
	case []any:
		b, ok := b.([]any)
		for i := 0; ok && i < min(len(a), len(b)); i++ {
			ok = Equal(a[i], b[i])
		}
		return ok && len(a) == len(b)
	case map[string]any:
		b, ok := b.(map[string]any)
		for key := range a {
			ok = ok && Equal(a[key], b[key])
		}
		return ok && len(a) == len(b)
	}
	x, aIsText := Text(a)
	y, bIsText := Text(b)
	return aIsText && bIsText && x == y
}

// callOf takes a function's call apart. Condition is a function only within a condition, since policies have such a key.
func callOf(value any, inCondition bool) (name string, argument any, ok bool) {
	if object, isObject := value.(map[string]any); isObject && len(object) == 1 {
		for name, argument := range object {
			return name, argument, name == "Ref" || strings.HasPrefix(name, "Fn::") || inCondition && name == "Condition"
		}
	}
	return "", nil, false
}
