package ec2

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxTagKey   = 128
	maxTagValue = 256
)

type tagRow struct {
	ResourceID string    `db:"resource_id"`
	Key        string    `db:"name"`
	Value      string    `db:"value"`
	Scope      api.Scope `db:"scope"`
}

var tagRows = store.NewTable[tagRow]("ec2_tags", "resource_id", "name")

type (
	tagSet   = map[string]string
	tagIndex map[string]tagSet // by resource id
)

type tag struct {
	Key   string
	Value string `wire:",always"`
}

func setOf(tags []tag) tagSet {
	set := tagSet{}
	for _, t := range tags {
		set[t.Key] = t.Value
	}
	return set
}

func listOf(set tagSet) []tag {
	var tags []tag
	for _, key := range slices.Sorted(maps.Keys(set)) {
		tags = append(tags, tag{key, set[key]})
	}
	return tags
}

func isReserved(key string) bool { return strings.HasPrefix(strings.ToLower(key), "aws:") }

// checkTags judges the tags that a user sets.
func checkTags(tags []tag) error {
	seen := map[string]bool{}
	for _, t := range tags {
		switch {
		case t.Key == "":
			return invalidValue.Errorf("A tag key must not be empty.")
		case utf8.RuneCountInString(t.Key) > maxTagKey:
			return invalidValue.Errorf("Tag key '%.40s...' exceeds the maximum length of %d characters.", t.Key, maxTagKey)
		case utf8.RuneCountInString(t.Value) > maxTagValue:
			return invalidValue.Errorf("The value of tag '%s' exceeds the maximum length of %d characters.", t.Key, maxTagValue)
		case isReserved(t.Key):
			return invalidValue.Errorf("Value ( %s ) for parameter key is invalid. Tag keys starting with 'aws:' are reserved for internal use", t.Key)
		case seen[t.Key]:
			return invalidValue.Errorf("Duplicate tag key '%s' specified.", t.Key)
		}
		seen[t.Key] = true
	}
	return nil
}

// putTags adds or overwrites tags. Reserved ones do not count towards the quota.
func putTags(c *api.Call, id string, tags tagSet) error {
	if len(tags) == 0 {
		return nil
	}
	counted, err := tagsOf(c, id)
	if err != nil {
		return err
	}
	maps.Copy(counted, tags)
	maps.DeleteFunc(counted, func(key, _ string) bool { return isReserved(key) })
	if err := tagQuota.Check(c.Tx, len(counted), code("TagLimitExceeded")); err != nil {
		return err
	}
	for _, t := range listOf(tags) {
		if err := tagRows.Put(c.Tx, tagRow{id, t.Key, t.Value, c.Scope}); err != nil {
			return err
		}
	}
	return nil
}

func tagsOf(c *api.Call, id string) (tagSet, error) {
	rows, err := tagRows.All(c.Tx, "WHERE resource_id = $1 AND scope = $2", id, c.Scope)
	return setOf(mapped(rows, func(r tagRow) tag { return tag{r.Key, r.Value} })), err
}

func indexTags(rows []tagRow, err error) (tagIndex, error) {
	index := tagIndex{}
	for _, r := range rows {
		if index[r.ResourceID] == nil {
			index[r.ResourceID] = tagSet{}
		}
		index[r.ResourceID][r.Key] = r.Value
	}
	return index, err
}

// withTags adds the attributes that every taggable resource has.
func withTags(tags []tag, a filter.Attributes) filter.Attributes {
	a["tag-key"] = mapped(tags, func(t tag) string { return t.Key })
	a["tag-value"] = mapped(tags, func(t tag) string { return t.Value })
	for _, t := range tags {
		a["tag:"+t.Key] = []string{t.Value}
	}
	return a
}
