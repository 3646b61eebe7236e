package kms

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type (
	// Constraints limit a grant to some encryption contexts.
	Constraints struct{ EncryptionContextEquals, EncryptionContextSubset map[string]string }
	// CreateGrantInput is CreateGrant's request.
	CreateGrantInput struct {
		KeyRef
		GranteePrincipal  string   `wire:",required"`
		Operations        []string `wire:",required"`
		RetiringPrincipal string
		Name              string
		Constraints       Constraints
		GrantTokens
		DryRun
	}
	// CreateGrantOutput is CreateGrant's reply.
	CreateGrantOutput struct{ GrantID, GrantToken string }
)

func (in CreateGrantInput) check() error {
	for _, operation := range in.Operations {
		if !slices.Contains(grantOperations, operation) {
			return invalid.Errorf("The grant operation %s does not apply to a symmetric encryption key.", operation)
		}
	}
	switch c := in.Constraints; {
	case len(c.EncryptionContextEquals) > 0 && len(c.EncryptionContextSubset) > 0:
		return invalid.Errorf("Constraints may have EncryptionContextEquals or EncryptionContextSubset, not both.")
	case len(c.EncryptionContextEquals)+len(c.EncryptionContextSubset) > 8:
		return invalid.Errorf("Constraints may have at most 8 encryption context pairs.")
	case len(in.Name) > 256:
		return invalid.Errorf("Name is longer than 256 characters.")
	}
	return in.GrantTokens.check()
}

// CreateGrant lets a principal use a key.
func (s *Service) CreateGrant(c *api.Call, in CreateGrantInput) (out CreateGrantOutput, err error) {
	g := grant{
		ID: api.RandomHex(64), Name: in.Name, CreatedAt: c.Now, IssuingAccount: c.Caller.Account, Grantee: in.GranteePrincipal, Retiree: in.RetiringPrincipal,
		Operations: in.Operations, ContextEquals: in.Constraints.EncryptionContextEquals, ContextSubset: in.Constraints.EncryptionContextSubset,
	}
	k, err := s.open(c, in.KeyID, use{action: "CreateGrant", delegated: &g, keys: []api.Key{
		api.NewKey("kms:GrantOperations", in.Operations...), api.NewKey("kms:GranteePrincipal", in.GranteePrincipal),
		api.NewKey("kms:RetiringPrincipal", strings.Fields(in.RetiringPrincipal)...), api.NewKey("kms:GrantIsForAWSResource", "false"),
	}})
	if err := cmp.Or(err, in.check(), k.checkUsable()); err != nil {
		return out, err
	}
	g.KeyID = k.ID
	if g.GranteeID, err = s.principalID(c.Tx, g.Grantee); err != nil {
		return out, err
	}
	if g.RetireeID, err = s.principalID(c.Tx, g.Retiree); err != nil {
		return out, err
	}
	older, err := grants.All(c.Tx, "WHERE key_id = $1 AND name = $2 AND name <> ''", k.ID, g.Name)
	if err := cmp.Or(err, in.refusal()); err != nil {
		return out, err
	}
	if i := slices.IndexFunc(older, g.repeats); i >= 0 {
		return CreateGrantOutput{older[i].ID, older[i].token()}, nil
	}
	count, err := grants.Count(c.Tx, "WHERE key_id = $1", k.ID)
	if err := cmp.Or(err, grantQuota.Check(c.Tx, count+1, limitExceeded)); err != nil {
		return out, err
	}
	return CreateGrantOutput{g.ID, g.token()}, grants.Insert(c.Tx, g)
}

func (s *Service) principalID(tx *store.Tx, principal string) (string, error) {
	if principal == "" {
		return "", nil
	}
	parsed, err := arn.Parse(principal)
	if err != nil || parsed.Service != "iam" && parsed.Service != "sts" {
		return "", invalidARN.Errorf("ARN does not refer to a valid principal: %.300s", principal)
	}
	id, err := s.iam.PrincipalID(tx, principal)
	if errors.Is(err, store.ErrNotFound) {
		return "", invalidARN.Errorf("ARN does not refer to a valid principal: %.300s", principal)
	}
	if id == "" || parsed.Service == "sts" { // an account, or one session and not its whole role
		return principal, err
	}
	return id, err
}

type (
	listGrantsInput struct {
		KeyListing
		GrantID, GranteePrincipal string
	}
	listedGrant struct {
		KeyID, GrantID, IssuingAccount      string
		Name                                string `wire:",always"`
		CreationDate                        time.Time
		GranteePrincipal, RetiringPrincipal string
		Operations                          []string
		Constraints                         *Constraints
	}
	listGrantsOutput struct {
		Grants []listedGrant
		Continuation
	}
)

func (s *Service) listGrants(c *api.Call, in listGrantsInput) (out listGrantsOutput, err error) {
	k, err := s.manage(c, "ListGrants", in.KeyRef)
	if err != nil {
		return out, err
	}
	all, err := grants.All(c.Tx, "WHERE key_id = $1 AND $2 IN ('', id) AND $3 IN ('', grantee)", k.ID, in.GrantID, in.GranteePrincipal)
	if err != nil {
		return out, err
	}
	for _, g := range all {
		listed := listedGrant{k.arn(), g.ID, "arn:aws:iam::" + g.IssuingAccount + ":root", g.Name, g.CreatedAt, g.Grantee, g.Retiree, g.Operations, nil}
		if len(g.ContextEquals)+len(g.ContextSubset) > 0 {
			listed.Constraints = &Constraints{g.ContextEquals, g.ContextSubset}
		}
		out.Grants = append(out.Grants, listed)
	}
	name := strings.Join([]string{"ListGrants", k.ID, in.GrantID, in.GranteePrincipal}, "/")
	out.Grants, out.Continuation, err = page(c, name, in.Paging, 50, 100, out.Grants, func(g listedGrant) string { return g.GrantID })
	return out, err
}

// findGrant takes an empty keyID for any key of the call's Region.
func findGrant(c *api.Call, id, keyID string) (grant, error) {
	g, err := grants.One(c.Tx, "WHERE id = $1 AND $2 IN ('', key_id)", id, keyID)
	var k key
	if err == nil {
		k, err = keys.One(c.Tx, "WHERE "+undeleted+" AND id = $2", c.Now, g.KeyID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && k.Scope.Region != c.Scope.Region {
		return grant{}, NotFound.Errorf("Grant ID %.128s not found", id)
	}
	return g, err
}

type revokeGrantInput struct {
	KeyRef
	GrantID string `wire:",required"`
	DryRun
}

func (s *Service) revokeGrant(c *api.Call, in revokeGrantInput) (out api.None, err error) {
	k, err := s.manage(c, "RevokeGrant", in.KeyRef)
	if err != nil {
		return out, err
	}
	g, err := findGrant(c, in.GrantID, k.ID)
	if err := cmp.Or(err, in.refusal()); err != nil {
		return out, err
	}
	return out, grants.Delete(c.Tx, g.ID)
}

type retireGrantInput struct {
	GrantToken, KeyID, GrantID string
	DryRun
}

func (in retireGrantInput) find(c *api.Call) (grant, error) {
	if in.GrantToken != "" {
		id, err := parseGrantToken(in.GrantToken)
		if err != nil {
			return grant{}, err
		}
		return findGrant(c, id, "")
	}
	if in.KeyID == "" || in.GrantID == "" {
		return grant{}, invalid.Errorf("Give either GrantToken, or both KeyId and GrantId.")
	}
	_, resource, err := locate(c, in.KeyID)
	if err != nil {
		return grant{}, err
	}
	return findGrant(c, in.GrantID, strings.TrimPrefix(resource, "key/"))
}

// retireGrant is open to those whom the grant names for it. Others of the issuing account need IAM's permission.
func (*Service) retireGrant(c *api.Call, in retireGrantInput) (out api.None, err error) {
	c.NeedsNoPermission()
	g, err := in.find(c)
	if err != nil {
		return out, err
	}
	isCaller := func(id string) bool { return id != "" && (id == c.Caller.EntityID || id == c.Caller.ARN) }
	if named := isCaller(g.RetireeID) || isCaller(g.GranteeID) && slices.Contains(g.Operations, "RetireGrant"); !named {
		issuer := key{ID: g.KeyID, Scope: api.NewScope(g.IssuingAccount, c.Scope.Region)}
		err = c.Authorize("kms:RetireGrant", issuer.arn())
	}
	if err := cmp.Or(err, in.refusal()); err != nil {
		return out, err
	}
	return out, grants.Delete(c.Tx, g.ID)
}
