package iam

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

var pathPrefixRule = param.NewText(1, 512, `/[\x21-\x7F]*`)

type pageInput struct {
	Marker   string
	MaxItems *int
}

func (in pageInput) args() pageInput { return in }

// prefixInput asks for a page of the things whose paths have a prefix.
type prefixInput struct {
	pageInput
	PathPrefix string
}

func (in prefixInput) args() prefixInput { return in }

type pageOutput struct {
	IsTruncated bool
	Marker      string
}

func (in pageInput) listing(name string) (api.Listing, error) {
	l := api.Listing{Name: name, Token: in.Marker, Limit: defaultPageSize, Invalid: api.InvalidParameter}
	if in.MaxItems != nil {
		l.Limit = *in.MaxItems
	}
	return l, param.Range("maxItems", l.Limit, 1, maxPageSize)
}

// page cuts the requested page out of the items, in the order of their keys.
func page[T any](c *api.Call, listing string, in pageInput, items []T, key func(T) string) ([]T, pageOutput, error) {
	l, err := in.listing(listing)
	if err != nil {
		return nil, pageOutput{}, err
	}
	items, next, err := api.Page(c.Scope.Global(), l, items, key)
	return items, pageOutput{next != "", next}, err
}

// pageEntities returns a page of those entities that have the path prefix, sorted by name.
func pageEntities(c *api.Call, listing string, in prefixInput, all []entity) ([]entity, pageOutput, error) {
	if err := pathPrefixRule.CheckIfSet("pathPrefix", in.PathPrefix); err != nil {
		return nil, pageOutput{}, err
	}
	all = slices.DeleteFunc(all, func(e entity) bool { return !strings.HasPrefix(e.Path, in.PathPrefix) })
	return page(c, listing+in.PathPrefix, in.pageInput, all, func(e entity) string { return e.Folded + " " + e.ID })
}

// viewPage is pageEntities, with each entity described for the reply.
func viewPage[V any](c *api.Call, listing string, in prefixInput, all []entity, view func(*store.Tx, entity) (V, error)) ([]V, pageOutput, error) {
	all, out, err := pageEntities(c, listing, in, all)
	if err != nil {
		return nil, out, err
	}
	views := make([]V, len(all))
	for i, e := range all {
		if views[i], err = view(c.Tx, e); err != nil {
			return nil, out, err
		}
	}
	return views, out, nil
}

// list returns a page of the account's entities of one kind, if the caller may see them.
func list[V any](c *api.Call, k kind, in prefixInput, view func(*store.Tx, entity) (V, error)) ([]V, pageOutput, error) {
	action := k.action("List*s")
	if err := c.Authorize(action, k.arn(c.Scope.Account, cmp.Or(in.PathPrefix, "/"), "")); err != nil {
		return nil, pageOutput{}, err
	}
	all, err := entitiesAround(c, k, action, in)
	if err != nil {
		return nil, pageOutput{}, err
	}
	return viewPage(c, action, in, all, view)
}

// entitiesAround reads no more than pageEntities needs: the page, and its neighbour on either side.
func entitiesAround(c *api.Call, k kind, listing string, in prefixInput) ([]entity, error) {
	l, err := in.listing(listing + in.PathPrefix)
	if err := cmp.Or(pathPrefixRule.CheckIfSet("pathPrefix", in.PathPrefix), err); err != nil {
		return nil, err
	}
	after, err := l.After(c.Scope.Global())
	if err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(after, " ")
	return entities.All(c.Tx, `WHERE account = $1 AND kind = $2 AND folded_name >= $3 AND substr(path, 1, length(CAST($4 AS TEXT))) = $4
		ORDER BY folded_name LIMIT $5`, c.Scope.Account, k, name, in.PathPrefix, l.Limit+2)
}

func entitiesOf(c *api.Call, k kind) ([]entity, error) {
	return entities.All(c.Tx, "WHERE account = $1 AND kind = $2 ORDER BY folded_name", c.Scope.Account, k)
}
