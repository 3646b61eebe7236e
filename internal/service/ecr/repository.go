package ecr

import (
	"cmp"
	"errors"
	"regexp"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

type repository struct {
	ID      string    `db:"id"` // never reused, unlike the name
	Scope   api.Scope `db:"scope"`
	Name    string    `db:"name"`
	Created time.Time `db:"created"`
	tagRule
	ScanOnPush bool              `db:"scan_on_push"`
	Tags       map[string]string `db:"tags"`

	Policy         string            `db:"policy"`
	PolicyBindings map[string]string `db:"policy_bindings"`

	Lifecycle          string    `db:"lifecycle"`
	LifecycleEvaluated time.Time `db:"lifecycle_evaluated"`
}

var repositories = store.NewTable[repository]("ecr_repositories", "id")

const arnPrefix = "repository/"

func (r repository) arn() string { return r.Scope.ARN(serviceName, arnPrefix+r.Name) }

func (r repository) ref() repositoryRef { return repositoryRef{r.Scope.Account, r.Name} }

// repositoryRef names a repository in a request or a reply.
type repositoryRef struct {
	RegistryID     string
	RepositoryName string `wire:",required"`
}

const namePattern = `[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*(\/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*`

var (
	nameSyntax    = regexp.MustCompile("^" + namePattern + "$")
	accountSyntax = regexp.MustCompile(`^[0-9]{12}$`)
)

// invalid words a refusal as ECR does.
func invalid(member, constraint string) error {
	return invalidParameter.Errorf("Invalid parameter at '%s' failed to satisfy constraint: '%s'", member, constraint)
}

func registryScope(c *api.Call, registryID string) (api.Scope, error) {
	if registryID != "" && !accountSyntax.MatchString(registryID) {
		return api.Scope{}, invalid("registryId", "must be an account's 12 digits")
	}
	return api.NewScope(cmp.Or(registryID, c.Scope.Account), c.Scope.Region), nil
}

// find returns a repository with no ID, and no error, if the name is free.
func find(c *api.Call, ref repositoryRef) (repository, error) {
	scope, err := registryScope(c, ref.RegistryID)
	if err != nil {
		return repository{}, err
	}
	if n := len(ref.RepositoryName); n < 2 || n > 256 || !nameSyntax.MatchString(ref.RepositoryName) {
		return repository{}, invalid("repositoryName", "must have 2 to 256 characters and satisfy the regular expression "+namePattern)
	}
	r, err := repositories.One(c.Tx, "WHERE scope = $1 AND name = $2", scope, ref.RepositoryName)
	if errors.Is(err, store.ErrNotFound) {
		return repository{Scope: scope, Name: ref.RepositoryName}, nil
	}
	return r, err
}

// access describes an action on the repository, which need not exist.
func (r repository) access(action string, keys ...api.Key) iam.ResourceAccess {
	keys = append(append(keys, api.ResourceTagKeys(r.Tags)...), api.TagKeys("ecr:ResourceTag/", r.Tags)...)
	return iam.ResourceAccess{
		Access:     api.Access{Action: serviceName + ":" + action, Resource: r.arn(), Keys: keys},
		PolicyName: "policy of repository " + r.Name, Policy: r.Policy, Bindings: r.PolicyBindings,
	}
}

// permit is the one check of a repository. Only a caller who has the access learns that it is missing.
func (s *Service) permit(c *api.Call, r repository, access iam.ResourceAccess) error {
	c.NeedsNoPermission()
	if err := s.config.IAM.AuthorizeResource(c, access); err != nil {
		return err
	}
	if r.ID == "" {
		return repositoryNotFound.Errorf("The repository with name '%s' does not exist in the registry with id '%s'", r.Name, r.Scope.Account)
	}
	return nil
}

// open returns a repository on which the caller may take an action.
func (s *Service) open(c *api.Call, action string, ref repositoryRef, keys ...api.Key) (repository, error) {
	r, err := find(c, ref)
	if err != nil {
		return r, err
	}
	return r, s.permit(c, r, r.access(action, keys...))
}

// paging is the part of a request that chooses a page.
type paging struct {
	MaxResults *int
	NextToken  string
}

func (p paging) listing(name string) (api.Listing, error) {
	l := api.Listing{Name: name, Token: p.NextToken, Limit: 100, Invalid: invalidParameter}
	if p.MaxResults != nil {
		l.Limit = *p.MaxResults
	}
	if l.Limit < 1 || l.Limit > 1000 {
		return l, invalid("maxResults", "must be between 1 and 1000")
	}
	return l, nil
}

// maxBatch is how many repositories or images one request may name.
const maxBatch = 100

// checkBatch refuses a list that is too long, or that comes with paging, which is for whole listings.
func (p paging) checkBatch(member string, n int) error {
	if p != (paging{}) {
		return invalid(member, "cannot be combined with maxResults or nextToken")
	}
	return checkBatch(member, n)
}

func checkBatch(member string, n int) error {
	if n < 1 || n > maxBatch {
		return invalid(member, "must have 1 to 100 members")
	}
	return nil
}
