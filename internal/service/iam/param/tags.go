package param

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// MaxTags is the most tags that a request, a resource or a session may have.
const MaxTags = 50

var (
	tagKey   = NewText(1, 128, `[\p{L}\p{Z}\p{N}_.:/=+\-@]+`)
	tagValue = NewText(0, 256, `[\p{L}\p{Z}\p{N}_.:/=+\-@]*`)
)

// Tag is a tag on the wire.
type Tag struct {
	Key   string
	Value string `wire:",always"`
}

// TagMap checks a request's tags. Keys that repeat, in any letter case, or that are reserved are refused with the given code.
func TagMap(tags []Tag, invalid api.Code) (map[string]string, error) {
	if err := Count("tags", len(tags), MaxTags); err != nil {
		return nil, err
	}
	byKey := make(map[string]string, len(tags))
	for i, tag := range tags {
		member := fmt.Sprintf("tags.%d.member.", i+1)
		if err := cmp.Or(tagKey.Check(member+"key", tag.Key), tagValue.Check(member+"value", tag.Value)); err != nil {
			return nil, err
		}
		if strings.HasPrefix(strings.ToLower(tag.Key), "aws:") {
			return nil, invalid.Errorf("Tag keys beginning with 'aws:' are reserved for system use: %s", tag.Key)
		}
		if _, found := FindKey(byKey, tag.Key); found {
			return nil, invalid.Errorf("Duplicate tag keys found. Please note that Tag keys are case insensitive: %s", tag.Key)
		}
		byKey[tag.Key] = tag.Value
	}
	return byKey, nil
}

// TagKeys checks a list of tag keys.
func TagKeys(member string, keys []string) error {
	err := Count(member, len(keys), MaxTags)
	for _, key := range keys {
		err = cmp.Or(err, tagKey.Check(member, key))
	}
	return err
}

// TagList sorts tags by key. It is nil if there are none.
func TagList(tags map[string]string) []Tag {
	var list []Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, Tag{key, tags[key]})
	}
	return list
}

// FindKey returns a key as the tags spell it, ignoring letter case.
func FindKey(tags map[string]string, key string) (string, bool) {
	for other := range tags {
		if strings.EqualFold(other, key) {
			return other, true
		}
	}
	return "", false
}

// Overlay returns both sets of tags. Where keys differ at most in letter case, top's wins.
func Overlay(base, top map[string]string) map[string]string {
	merged := make(map[string]string, len(base)+len(top))
	for key, value := range base {
		if _, hidden := FindKey(top, key); !hidden {
			merged[key] = value
		}
	}
	maps.Copy(merged, top)
	return merged
}
