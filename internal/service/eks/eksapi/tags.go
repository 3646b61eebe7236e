package eksapi

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxTags = 50

// A resource can be tagged for exactly as long as it has a row here.
type tagRow struct {
	ARN       string            `db:"arn"`
	Scope     api.Scope         `db:"scope"`
	ClusterID string            `db:"cluster_id"`
	Tags      map[string]string `db:"tags"`
}

var (
	tagged     = store.NewTable[tagRow]("eks_tags", "arn")
	tagPattern = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)
)

// Authorize checks an action on a resource against its current tags. The resource need not exist.
func Authorize(c *api.Call, action, arn string, keys ...api.Key) error {
	row, err := tagged.Get(c.Tx, arn)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return c.Authorize(action, arn, append(api.ResourceTagKeys(row.Tags), keys...)...)
}

// AddResource makes a new resource taggable and gives it its first tags, for which the caller
// needs eks:TagResource. Every create calls it, with tags or without.
func AddResource(c *api.Call, clusterID, arn string, tags map[string]string) error {
	if len(tags) > 0 {
		if err := c.Authorize("eks:TagResource", arn, api.RequestTagKeys(tags)...); err != nil {
			return err
		}
	}
	if err := checkTags(tags, InvalidParameter); err != nil {
		return err
	}
	return tagged.Insert(c.Tx, tagRow{arn, c.Scope, clusterID, tags})
}

// RemoveResource forgets a deleted resource's tags.
func RemoveResource(tx *store.Tx, arn string) error { return tagged.Delete(tx, arn) }

// RestoreResource brings back a removed resource with the tags that it had.
func RestoreResource(tx *store.Tx, scope api.Scope, clusterID, arn string, tags map[string]string) error {
	return tagged.Insert(tx, tagRow{arn, scope, clusterID, tags})
}

// Tags returns a resource's tags. The map is never nil.
func Tags(tx *store.Tx, arn string) (map[string]string, error) {
	row, err := tagged.Get(tx, arn)
	if row.Tags == nil {
		row.Tags = map[string]string{}
	}
	return row.Tags, err
}

func checkTags(tags map[string]string, invalid api.Code) error {
	if len(tags) > maxTags {
		return invalid.Errorf("A resource can have at most %d tags; this one would have %d.", maxTags, len(tags))
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch value := tags[key]; {
		case key == "" || utf8.RuneCountInString(key) > 128:
			return invalid.Errorf("The tag key %.140q must be between 1 and 128 characters long.", key)
		case utf8.RuneCountInString(value) > 256:
			return invalid.Errorf("The value of the tag %q is longer than 256 characters.", key)
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return invalid.Errorf("The tag key %q is invalid: the prefix aws: is reserved.", key)
		case !tagPattern.MatchString(key) || !tagPattern.MatchString(value):
			return invalid.Errorf("The tag %q may hold only letters, numbers, spaces and _ . : / = + - @ in its key and value.", key)
		}
	}
	return nil
}
