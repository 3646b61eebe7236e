package balancing

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
)

// MaxNamed is how many resources one request can name.
const MaxNamed = 20

// Permit authorizes an action on a resource that has these tags. A missing resource has none.
func Permit(c *api.Call, action, arn string, tags map[string]string, keys ...api.Key) error {
	return c.Authorize(Name+":"+action, arn, slices.Concat(keys, api.ResourceTagKeys(tags), api.TagKeys(Name+":ResourceTag/", tags))...)
}

// PermitCreation authorizes an action that makes a resource, and returns the resource's tags.
func PermitCreation(c *api.Call, action, arn string, asked []tagset.Tag) (map[string]string, error) {
	if err := Permit(c, action, arn, nil, api.RequestTagKeys(tagset.Map(asked))...); err != nil {
		return nil, err
	}
	return PermitFirstTags(c, action, arn, asked)
}

// PermitFirstTags authorizes and returns the tags that an action gives a new resource.
func PermitFirstTags(c *api.Call, action, arn string, asked []tagset.Tag) (map[string]string, error) {
	if len(asked) > 0 {
		keys := append(api.RequestTagKeys(tagset.Map(asked)), api.NewKey(Name+":CreateAction", action))
		if err := Permit(c, "AddTags", arn, nil, keys...); err != nil {
			return nil, err
		}
	}
	return AddTags(nil, asked)
}

// AddTags returns a resource's tags with a request's added.
func AddTags(current map[string]string, asked []tagset.Tag) (map[string]string, error) {
	added := tagset.Map(asked)
	if len(added) < len(asked) {
		return nil, duplicateTags.Errorf("A tag key was specified more than once.")
	}
	return api.MergeTags(current, added, api.InvalidParameter, tooManyTags)
}

// Paging is the members of a listing that choose its page.
type Paging struct {
	Marker   string
	PageSize *int
}

// Page returns the requested page of a listing, and the marker of the next.
func Page[T any](c *api.Call, listing string, p Paging, items []T, key func(T) string) ([]T, string, error) {
	const most = 400
	l := api.Listing{Name: listing, Token: p.Marker, Limit: most, Invalid: api.InvalidParameter}
	if p.PageSize != nil {
		l.Limit = *p.PageSize
	}
	if err := Between("PageSize", l.Limit, 1, most); err != nil {
		return nil, "", err
	}
	return api.Page(c.Scope, l, items, key)
}
