package iam

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/aws/policy/managed"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// subject is a caller as the evaluator sees it.
type subject struct {
	principal policy.Principal
	policies  policy.Policies
	context   policy.Context
}

var evaluatorKinds = map[api.PrincipalKind]policy.PrincipalKind{
	api.Root: policy.Root, api.User: policy.User, api.AssumedRole: policy.RoleSession,
	api.FederatedUser: policy.FederatedUser, api.AWSService: policy.Service,
}

// principalTypes has the values of aws:PrincipalType.
var principalTypes = map[api.PrincipalKind]string{
	api.Root: "Account", api.User: "User", api.AssumedRole: "AssumedRole", api.FederatedUser: "FederatedUser",
}

func newSubject(p api.Principal) subject {
	who := subject{principal: policy.Principal{Kind: evaluatorKinds[p.Kind], Account: p.Account, ARN: p.ARN, EntityARN: p.EntityARN, EntityID: p.EntityID}}
	who.context.Set("aws:PrincipalIsAWSService", strconv.FormatBool(p.Kind == api.AWSService))
	if p.Kind == api.AWSService {
		who.context.Set("aws:PrincipalServiceName", p.ARN)
		who.context.Set("aws:PrincipalServiceNamesList", p.ARN)
		return who
	}
	who.context.Set("aws:PrincipalType", principalTypes[p.Kind])
	who.context.Set("aws:PrincipalArn", p.EntityARN)
	who.context.Set("aws:PrincipalAccount", p.Account)
	who.context.Set("aws:userid", p.UserID)
	if p.Kind == api.User {
		who.context.Set("aws:username", lastSegment(p.ARN))
	}
	return who
}

// subjectOf reads what the caller holds now. It returns store.ErrNotFound if the caller is no more.
func (s *Service) subjectOf(c *api.Call) (subject, error) {
	who := newSubject(c.Caller)
	if c.Caller.Kind == api.AWSService {
		return who, nil
	}
	row := session{Terms: Terms{OwnerID: c.Caller.EntityID}}
	if IsTemporary(c.Caller.AccessKeyID) || c.Caller.Kind == api.AssumedRole || c.Caller.Kind == api.FederatedUser {
		var err error
		if row, err = sessions.One(c.Tx, "WHERE id = $1 AND expires > $2", c.Caller.AccessKeyID, c.Now); err != nil {
			return who, err
		}
		row.describe(&who.context)
	}
	owner, err := entities.Get(c.Tx, row.OwnerID)
	if err != nil {
		return who, err
	}
	setKeys(&who.context, api.TagKeys("aws:PrincipalTag/", param.Overlay(owner.Tags, row.Tags)))
	held, err := heldBy(c.Tx, owner)
	if err != nil {
		return who, err
	}
	if who.policies, err = s.assemble(held); err != nil {
		return who, err
	}
	who.policies.Session, err = s.sessionPolicies(c.Tx, owner.Account, row.Terms)
	return who, err
}

func (row session) describe(context *policy.Context) {
	context.Set("aws:TokenIssueTime", formatTime(row.Issued))
	context.Set("aws:MultiFactorAuthPresent", "false")
	if row.SourceIdentity != "" {
		context.Set("aws:SourceIdentity", row.SourceIdentity)
	}
	for name, values := range row.ProviderKeys {
		context.Set(name, values...)
	}
}

func setKeys(context *policy.Context, keys []api.Key) {
	for _, key := range keys {
		context.Set(key.Name, key.Values...)
	}
}

func setTime(context *policy.Context, now time.Time) {
	context.Set("aws:CurrentTime", formatTime(now))
	context.Set("aws:EpochTime", strconv.FormatInt(now.Unix(), 10))
}

// heldPolicy is a policy that applies to a user or role, by itself or through a group.
type heldPolicy struct {
	HolderKind kind    `db:"holder_kind"`
	HolderName string  `db:"holder_name"`
	Purpose    purpose `db:"purpose"`
	InlineName string  `db:"inline_name"` // empty for a managed policy
	ARN        string  `db:"policy_arn"`  // empty for an inline policy
	Document   string  `db:"document"`
}

const holderIDs = "(SELECT CAST($1 AS TEXT) UNION ALL SELECT container_id FROM iam_memberships WHERE member_id = $1)"

var heldPolicies = store.NewTable[heldPolicy](`(
	SELECT h.kind AS holder_kind, h.name AS holder_name, 'PermissionsPolicy' AS purpose, i.name AS inline_name, '' AS policy_arn, i.document
	FROM iam_inline_policies i JOIN iam_entities h ON h.id = i.holder_id
	WHERE i.holder_id IN ` + holderIDs + `
	UNION ALL
	SELECT h.kind, h.name, a.purpose, '', a.policy_arn, v.document
	FROM iam_attachments a JOIN iam_entities h ON h.id = a.holder_id
	LEFT JOIN iam_entities e ON e.arn = a.policy_arn
	LEFT JOIN iam_policies p ON p.entity_id = e.id
	LEFT JOIN iam_policy_versions v ON v.policy_id = e.id AND v.number = p.default_version
	WHERE a.holder_id IN ` + holderIDs + `
) held`)

const administratorAccess = "arn:aws:iam::aws:policy/AdministratorAccess"

func heldBy(tx *store.Tx, e entity) (held []heldPolicy, err error) {
	if e.Kind == rootKind {
		// A root needs no policy, but a federated user that it made is judged by what its maker may do.
		held = []heldPolicy{{Purpose: grants, ARN: administratorAccess}}
	} else if held, err = heldPolicies.All(tx, "ORDER BY holder_kind DESC, holder_name, policy_arn, inline_name", e.ID); err != nil {
		return nil, err
	}
	for i := range held {
		if p, ok := managed.Find(held[i].ARN); ok {
			held[i].Document = p.Document()
		}
	}
	return held, nil
}

func (h heldPolicy) String() string {
	switch {
	case h.ARN == "":
		return fmt.Sprintf("inline policy %s of %s %s", h.InlineName, h.HolderKind, h.HolderName)
	case h.HolderKind == groupKind:
		return h.ARN + " of group " + h.HolderName
	}
	return h.ARN
}

func (s *Service) assemble(held []heldPolicy) (policies policy.Policies, err error) {
	for _, h := range held {
		source, err := s.source(h.String(), h.Document, policy.Identity)
		if err != nil {
			return policies, err
		}
		if h.Purpose == bounds {
			policies.Boundary = &source
		} else {
			policies.Identity = append(policies.Identity, source)
		}
	}
	return policies, nil
}

// sessionPolicies is nil for a session that was given none. One whose policies have since been deleted is allowed nothing.
func (s *Service) sessionPolicies(tx *store.Tx, account string, terms Terms) ([]policy.Source, error) {
	if terms.Policy == "" && len(terms.PolicyARNs) == 0 {
		return nil, nil
	}
	sources := []policy.Source{}
	add := func(name, text string) error {
		source, err := s.source(name, text, policy.Identity)
		sources = append(sources, source)
		return err
	}
	var failure error
	if terms.Policy != "" {
		failure = add("inline session policy", terms.Policy)
	}
	for _, arn := range terms.PolicyARNs {
		text, found, err := defaultDocument(tx, account, arn)
		if found {
			err = add(arn, text)
		}
		failure = errors.Join(failure, err)
	}
	return sources, failure
}

func (s *Service) checkSessionPolicies(tx *store.Tx, account string, terms Terms) error {
	if terms.Policy != "" {
		if _, err := s.documents.parse(terms.Policy, policy.Identity); err != nil {
			return malformedPolicy.Errorf("%s", err)
		}
	}
	for _, arn := range terms.PolicyARNs {
		if _, found, err := defaultDocument(tx, account, arn); err != nil {
			return err
		} else if !found {
			return malformedPolicy.Errorf("At least one policy in the list of policy ARNs does not exist in account %s: %s", account, arn)
		}
	}
	return nil
}
