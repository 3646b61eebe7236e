// Package eksapi holds what all of EKS's resources share: error codes, tags, Update records,
// paging and client tokens.
package eksapi

import (
	"embed"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds tags and Update records.
var Schema = store.Schema{Name: "eks", Files: migrations}

// ServicePrincipal is EKS in a trust policy.
const ServicePrincipal = "eks.amazonaws.com"

// EKS's error codes. Not every operation's contract has every one.
var (
	BadRequest       = api.CodeOf(schemas.BadRequestException)
	Client           = api.CodeOf(schemas.ClientException)
	InvalidParameter = api.CodeOf(schemas.InvalidParameterException)
	InvalidRequest   = api.CodeOf(schemas.InvalidRequestException)
	LimitExceeded    = api.CodeOf(schemas.ResourceLimitExceededException)
	NotFound         = api.CodeOf(schemas.NotFoundException)
	ResourceInUse    = api.CodeOf(schemas.ResourceInUseException)
	ResourceNotFound = api.CodeOf(schemas.ResourceNotFoundException)
)

var namePattern = regexp.MustCompile(`^[0-9A-Za-z][A-Za-z0-9\-_]*$`)

// CheckName applies AWS's rule for the names of clusters, node groups and profiles.
func CheckName(field, name string, maxLength int) error {
	if len(name) > maxLength {
		return InvalidParameter.Errorf("The %s parameter must be at most %d characters long.", field, maxLength)
	}
	if !namePattern.MatchString(name) {
		return InvalidParameter.Errorf("The %s parameter %q contains invalid characters. It should conform to the regular expression %q", field, name, namePattern)
	}
	return nil
}

// Page returns one page of a listing, with EKS's bounds on maxResults.
// The name must hold the operation and whatever narrows it.
func Page[T any](c *api.Call, name string, p Paging, items []T, key func(T) string) ([]T, string, error) {
	limit := 100
	if p.MaxResults != nil {
		if limit = *p.MaxResults; limit < 1 || limit > 100 {
			return nil, "", InvalidParameter.Errorf("maxResults is %d; it must be between 1 and 100.", limit)
		}
	}
	return api.Page(c.Scope, api.Listing{Name: name, Token: p.NextToken, Limit: limit, Invalid: InvalidParameter}, items, key)
}

// PageOfNames is Page for a listing of names or ids.
func PageOfNames(c *api.Call, name string, p Paging, names []string) ([]string, string, error) {
	return Page(c, name, p, names, func(s string) string { return s })
}

// Paging is embedded in the input of every listing.
type Paging struct {
	MaxResults *int
	NextToken  string
}

// Forget removes the tags and Update records of a cluster and of everything in it.
func Forget(tx *store.Tx, clusterID string) error {
	if err := tagged.DeleteAll(tx, "WHERE cluster_id = $1", clusterID); err != nil {
		return err
	}
	return updates.DeleteAll(tx, "WHERE cluster_id = $1", clusterID)
}
