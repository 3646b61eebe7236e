package api

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/lazy"
)

// MaxTags is the most tags that a resource can have.
const MaxTags = 50

var (
	tagKeySyntax   = lazy.Regexp(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,128}$`)
	tagValueSyntax = lazy.Regexp(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$`)
)

// MergeTags returns a resource's tags with a request's added, under the rules that most services share.
// It refuses a malformed or reserved tag with one code, and too many tags with the other.
func MergeTags(current, added map[string]string, invalid, tooMany Code) (map[string]string, error) {
	merged := make(map[string]string, len(current)+len(added))
	maps.Copy(merged, current)
	maps.Copy(merged, added)
	if len(merged) > MaxTags {
		return nil, tooMany.Errorf("A resource can have at most %d tags.", MaxTags)
	}
	for _, key := range slices.Sorted(maps.Keys(added)) {
		if !tagKeySyntax.MatchString(key) || !tagValueSyntax.MatchString(added[key]) {
			return nil, invalid.Errorf("The tag %.128q is invalid: a key has 1 to 128 letters, digits, spaces or _.:/=+-@, and a value up to 256.", key)
		}
		if strings.HasPrefix(strings.ToLower(key), "aws:") {
			return nil, invalid.Errorf("The tag key %q starts with aws:, which is reserved.", key)
		}
	}
	return merged, nil
}

// AuthorizeTagging asks for the second permission that creating a resource with tags takes. Without tags it asks nothing.
func (c *Call) AuthorizeTagging(action, resource string, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	return c.Authorize(action, resource, RequestTagKeys(tags)...)
}
