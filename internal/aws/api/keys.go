package api

import (
	"maps"
	"slices"
)

// NewKey makes a condition key.
func NewKey(name string, values ...string) Key { return Key{name, values} }

// RequestTagKeys is aws:RequestTag/* and aws:TagKeys for the tags that a request sets.
func RequestTagKeys(tags map[string]string) []Key {
	if len(tags) == 0 {
		return nil
	}
	return append(TagKeys("aws:RequestTag/", tags), NewKey("aws:TagKeys", slices.Sorted(maps.Keys(tags))...))
}

// ResourceTagKeys is aws:ResourceTag/* for a resource's current tags.
func ResourceTagKeys(tags map[string]string) []Key { return TagKeys("aws:ResourceTag/", tags) }

// TagKeys is one key for each tag, named by the prefix and the tag's key.
func TagKeys(prefix string, tags map[string]string) []Key {
	keys := make([]Key, 0, len(tags))
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		keys = append(keys, NewKey(prefix+name, tags[name]))
	}
	return keys
}
