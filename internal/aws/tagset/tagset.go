// Package tagset converts between the lists of tags in requests and the maps in rows.
package tagset

import (
	"maps"
	"slices"
)

// Tag is a tag in a request or a reply that lists them.
type Tag struct {
	Key   string `wire:",required"`
	Value string `wire:",always"`
}

// Map keys tags by name. Of two with one key, the later counts.
func Map(tags []Tag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[tag.Key] = tag.Value
	}
	return byKey
}

// List sorts tags by key.
func List(tags map[string]string) []Tag {
	list := make([]Tag, 0, len(tags))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, Tag{key, tags[key]})
	}
	return list
}

// Without returns the tags that have none of these keys.
func Without(current map[string]string, keys []string) map[string]string {
	left := maps.Clone(current)
	for _, key := range keys {
		delete(left, key)
	}
	return left
}
