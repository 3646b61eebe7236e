package iam

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy/managed"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// awsAccount owns AWS's managed policies, which have no rows.
const awsAccount = "aws"

var (
	policyPathRule        = param.NewText(1, 512, `((/[A-Za-z0-9\.,\+@=_-]+)*)/`)
	policyDescriptionRule = param.NewText(0, 1000, "")
)

// managedPolicy is what a managed policy has beyond its entity.
type managedPolicy struct {
	EntityID       string    `db:"entity_id"`
	Description    string    `db:"description"`
	DefaultVersion int       `db:"default_version"`
	LastVersion    int       `db:"last_version"` // a deleted version's number is not given out again
	Updated        time.Time `db:"updated"`
}

var managedPolicies = store.NewTable[managedPolicy]("iam_policies", "entity_id")

func isAWSPolicy(arn string) bool { return strings.HasPrefix(arn, policyKind.arn(awsAccount, "/", "")) }

func awsEntity(p managed.Policy) entity {
	return entity{ID: p.ID, Account: awsAccount, Kind: policyKind, Name: p.Name, Folded: strings.ToLower(p.Name), Path: p.Path, ARN: p.ARN, Created: p.Created}
}

// policyByARN returns one of the account's policies or of AWS's, or store.ErrNotFound.
func policyByARN(tx *store.Tx, account, arn string) (entity, error) {
	if p, ok := managed.Find(arn); ok {
		return awsEntity(p), nil
	}
	return entities.One(tx, "WHERE arn = $1 AND account = $2 AND kind = $3", arn, account, policyKind)
}

func policyOf(tx *store.Tx, e entity) (managedPolicy, error) {
	if p, ok := managed.Find(e.ARN); ok {
		return managedPolicy{EntityID: p.ID, Description: p.Description, DefaultVersion: versionNumber(p.VersionID), Updated: p.Updated}, nil
	}
	return managedPolicies.Get(tx, e.ID)
}

// findOwn is find for a change, which nobody may make to a policy of AWS's.
func (s *Service) findOwn(c *api.Call, pattern string, target ref, keys ...api.Key) (entity, error) {
	e, err := s.find(c, pattern, target, keys...)
	if err == nil && e.Account == awsAccount {
		err = api.Denied("Cannot change policies outside your own account: "+e.ARN,
			e.ARN+" is managed by AWS, and no policy can allow a change to it. Copy its document into a policy of your own.")
	}
	return e, err
}

type policyView struct {
	PolicyName, PolicyID, ARN, Path, DefaultVersionID string
	AttachmentCount, PermissionsBoundaryUsageCount    int
	IsAttachable                                      bool
	CreateDate, UpdateDate                            time.Time
	Description                                       string
	Tags                                              []param.Tag
}

type policyOutput struct{ Policy policyView }

// describePolicy counts the policy's uses in one account.
func describePolicy(tx *store.Tx, account string, e entity) (policyOutput, error) {
	p, err := policyOf(tx, e)
	if err != nil {
		return policyOutput{}, err
	}
	v := policyView{
		PolicyName: e.Name, PolicyID: e.ID, ARN: e.ARN, Path: e.Path, DefaultVersionID: versionID(p.DefaultVersion),
		IsAttachable: true, CreateDate: e.Created, UpdateDate: p.Updated, Description: p.Description, Tags: param.TagList(e.Tags),
	}
	uses, err := attachments.All(tx, "WHERE account = $1 AND policy_arn = $2", account, e.ARN)
	for _, use := range uses {
		if use.Purpose == bounds {
			v.PermissionsBoundaryUsageCount++
		} else {
			v.AttachmentCount++
		}
	}
	return policyOutput{v}, err
}

type createPolicyInput struct {
	inlineDocument
	Path, Description string
	Tags              []param.Tag
}

func (s *Service) createPolicy(c *api.Call, in createPolicyInput) (policyOutput, error) {
	e, err := newEntity(c, policyKind, in.Path, in.PolicyName)
	if err := cmp.Or(err, policyPathRule.Check("path", e.Path), policyDescriptionRule.Check("description", in.Description)); err != nil {
		return policyOutput{}, err
	}
	if e, err = create(c, e, in.Tags); err != nil {
		return policyOutput{}, err
	}
	if _, err := s.addVersion(c, managedPolicy{EntityID: e.ID, Description: in.Description}, in.PolicyDocument, true); err != nil {
		return policyOutput{}, err
	}
	out, err := describePolicy(c.Tx, e.Account, e)
	out.Policy.Description = "" // only GetPolicy returns it
	return out, err
}

func (s *Service) getPolicy(c *api.Call, in policyRef) (policyOutput, error) {
	e, err := s.find(c, "GetPolicy", in.target())
	if err != nil {
		return policyOutput{}, err
	}
	return describePolicy(c.Tx, c.Scope.Account, e)
}

type listPoliciesInput struct {
	prefixInput
	Scope             string
	OnlyAttached      bool
	PolicyUsageFilter purpose
}

type listPoliciesOutput struct {
	pageOutput
	Policies []policyView
}

func listPolicies(c *api.Call, in listPoliciesInput) (out listPoliciesOutput, err error) {
	if err := c.Authorize("iam:ListPolicies", policyKind.arn(c.Scope.Account, cmp.Or(in.PathPrefix, "/"), "")); err != nil {
		return out, err
	}
	all, err := policiesIn(c, in.Scope)
	if err != nil {
		return out, err
	}
	listing := "policies/" + in.Scope
	if in.OnlyAttached || in.PolicyUsageFilter != "" {
		used, err := store.Values[string](c.Tx, "SELECT DISTINCT policy_arn FROM iam_attachments WHERE account = $1 AND $2 IN ('', purpose)",
			c.Scope.Account, in.PolicyUsageFilter)
		if err != nil {
			return out, err
		}
		all = slices.DeleteFunc(all, func(e entity) bool { return !slices.Contains(used, e.ARN) })
		listing += "/used/" + string(in.PolicyUsageFilter)
	}
	out.Policies, out.pageOutput, err = viewPage(c, listing, in.prefixInput, all, func(tx *store.Tx, e entity) (policyView, error) {
		described, err := describePolicy(tx, c.Scope.Account, e)
		described.Policy.Description, described.Policy.Tags = "", nil
		return described.Policy, err
	})
	return out, err
}

func policiesIn(c *api.Call, scope string) (all []entity, err error) {
	if scope != "AWS" {
		all, err = entitiesOf(c, policyKind)
	}
	if scope != "Local" {
		for _, p := range managed.All() {
			all = append(all, awsEntity(p))
		}
	}
	return all, err
}

// defaultDocument returns the current text of a policy that the account can see, if there is such a policy.
func defaultDocument(tx *store.Tx, account, arn string) (text string, found bool, err error) {
	if p, ok := managed.Find(arn); ok {
		return p.Document(), true, nil
	}
	text, err = store.Value[string](tx, `
		SELECT document FROM iam_entities JOIN iam_policies ON entity_id = id
		JOIN iam_policy_versions ON policy_id = id AND number = default_version
		WHERE arn = $1 AND account = $2`, arn, account)
	if errors.Is(err, store.ErrNotFound) {
		return "", false, nil
	}
	return text, err == nil, err
}
