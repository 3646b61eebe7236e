// Package filter evaluates the filters of EC2's Describe calls.
package filter

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// AWS's limits on one request.
const (
	maxFilters     = 50
	maxValues      = 200
	maxValueLength = 255
)

// Filter selects what has an attribute of this name that matches one of the values.
// In a value, * stands for any text, ? for at most one character, and \ escapes.
type Filter struct {
	Name   string
	Values []string
}

// Attributes is what filters see of one resource, by filter name.
type Attributes map[string][]string

// Check refuses filters past AWS's limits, and names that known lacks.
// Where tag-key is known, so is every tag:KEY.
func Check(filters []Filter, known Attributes) error {
	if len(filters) > maxFilters {
		return fmt.Errorf("a request takes at most %d filters", maxFilters)
	}
	_, taggable := known["tag-key"]
	values := 0
	for _, f := range filters {
		if _, ok := known[f.Name]; !ok && (!taggable || !strings.HasPrefix(f.Name, "tag:")) {
			return fmt.Errorf("the filter '%.100s' is invalid or not supported by Slipway; this call takes %s",
				f.Name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if values += len(f.Values); values > maxValues {
			return fmt.Errorf("a request takes at most %d filter values", maxValues)
		}
		if slices.ContainsFunc(f.Values, func(v string) bool { return len([]rune(v)) > maxValueLength }) {
			return fmt.Errorf("a value of the filter '%.100s' is longer than %d characters", f.Name, maxValueLength)
		}
	}
	return nil
}

// Match reports whether every filter selects the resource.
func Match(filters []Filter, resource Attributes) bool {
	return !slices.ContainsFunc(filters, func(f Filter) bool { return !f.selects(resource[f.Name]) })
}

func (f Filter) selects(attribute []string) bool {
	for _, pattern := range f.Values {
		if slices.ContainsFunc(attribute, func(text string) bool { return matches(pattern, text) }) {
			return true
		}
	}
	return false
}

// matches takes time in proportion to the product of the lengths, whatever the pattern.
func matches(pattern, text string) bool {
	if !strings.ContainsAny(pattern, `*?\`) {
		return pattern == text
	}
	chars := []rune(text)
	reached := make([]bool, len(chars)+1) // reached[n]: the pattern so far matches the first n characters
	reached[0] = true
	escaped := false
	for at, p := range pattern {
		switch {
		case !escaped && p == '\\' && at < len(pattern)-1:
			escaped = true
			continue
		case !escaped && p == '*':
			for n := 1; n <= len(chars); n++ {
				reached[n] = reached[n] || reached[n-1]
			}
		case !escaped && p == '?':
			for n := len(chars); n > 0; n-- {
				reached[n] = reached[n] || reached[n-1]
			}
		default:
			for n := len(chars); n > 0; n-- {
				reached[n] = reached[n-1] && chars[n-1] == p
			}
			reached[0] = false
		}
		escaped = false
	}
	return reached[len(chars)]
}
