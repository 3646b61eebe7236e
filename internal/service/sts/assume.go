package sts

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

const longestChained = time.Hour

var externalIDRule = param.NewText(2, 1224, `[\w+=,.@:\/-]*`)

type assumeRoleInput struct {
	policyInput
	RoleArn                    string `wire:",required"`
	RoleSessionName            string `wire:",required"`
	DurationSeconds            *int
	ExternalID, SourceIdentity string
	Tags                       []param.Tag
	TransitiveTagKeys          []string
}

type assumeRoleOutput struct {
	Credentials     credentials
	AssumedRoleUser struct{ AssumedRoleID, ARN string }
	SourceIdentity  string
}

func assumed(s Session, terms iam.Terms) assumeRoleOutput {
	out := assumeRoleOutput{Credentials: credentialsOf(s), SourceIdentity: terms.SourceIdentity}
	out.AssumedRoleUser.AssumedRoleID, out.AssumedRoleUser.ARN = s.Principal.UserID, s.Principal.ARN
	return out
}

func (in assumeRoleInput) terms() (iam.Terms, error) {
	terms := iam.Terms{Kind: api.AssumedRole, Name: in.RoleSessionName, SourceIdentity: in.SourceIdentity}
	err := cmp.Or(sessionNameRule.Check("roleSessionName", in.RoleSessionName), sessionNameRule.CheckIfSet("sourceIdentity", in.SourceIdentity),
		externalIDRule.CheckIfSet("externalId", in.ExternalID), in.apply(&terms), applyTags(&terms, in.Tags, in.TransitiveTagKeys))
	return terms, err
}

func (s *Service) assumeRole(c *api.Call, in assumeRoleInput) (assumeRoleOutput, error) {
	c.NeedsNoPermission() // the trust policy decides, with the caller's own
	terms, badTerms := in.terms()
	d, badDuration := lifetime(in.DurationSeconds, time.Hour, longestRole)
	_, badARN := roleAccount(in.RoleArn)
	if err := cmp.Or(badARN, badTerms, badDuration); err != nil {
		return assumeRoleOutput{}, err
	}
	var keys []api.Key
	if in.ExternalID != "" {
		keys = append(keys, api.NewKey("sts:ExternalId", in.ExternalID))
	}
	session, err := s.assume(c, in.RoleArn, &terms, d, keys)
	return assumed(session, terms), err
}

// roleAccount checks a role's ARN and returns its account.
func roleAccount(roleARN string) (string, error) {
	if err := param.ARN.Check("roleArn", roleARN); err != nil {
		return "", err
	}
	parsed, err := arn.Parse(roleARN)
	if err != nil || parsed.Service != "iam" || strings.ContainsFunc(roleARN, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", api.InvalidParameter.Errorf("%.200q is invalid: RoleArn must be the ARN of an IAM role.", roleARN)
	}
	return parsed.AccountID, nil
}

// assume starts a role session for the call's own caller.
func (s *Service) assume(c *api.Call, roleARN string, terms *iam.Terms, d time.Duration, keys []api.Key) (Session, error) {
	denial := fmt.Sprintf("User: %s is not authorized to perform: sts:AssumeRole on resource: %s", c.Caller.ARN, roleARN)
	if c.Caller.Kind == api.FederatedUser {
		return Session{}, api.Denied(denial, "Credentials from GetFederationToken can call no STS operation but GetCallerIdentity.")
	}
	if err := s.chain(c, terms); err != nil {
		return Session{}, err
	}
	role, err := s.role(c.Tx, roleARN, denial)
	if err != nil {
		return Session{}, err
	}
	actions, sessionKeys := needs("sts:AssumeRole", *terms)
	if err := s.iam.AuthorizeAssume(c, role, actions, append(sessionKeys, keys...)); err != nil {
		return Session{}, err
	}
	if err := checkDuration(c.Caller, role, d); err != nil {
		return Session{}, err
	}
	terms.OwnerID = role.ID
	return s.start(c, *terms, d)
}

func (s *Service) chain(c *api.Call, terms *iam.Terms) error {
	if c.Caller.Kind != api.AssumedRole {
		return nil
	}
	parent, err := s.iam.SessionTerms(c.Tx, c.Caller.AccessKeyID)
	if errors.Is(err, store.ErrNotFound) {
		return nil // the decision that follows denies a session that has ended
	}
	if err != nil {
		return err
	}
	return inherit(terms, parent)
}

// role denies a missing role in the same words as one that does not trust the caller.
func (s *Service) role(tx *store.Tx, roleARN, denial string) (iam.Role, error) {
	role, err := s.iam.Role(tx, roleARN)
	if errors.Is(err, store.ErrNotFound) {
		err = api.Denied(denial, fmt.Sprintf("There is no role %q. The ARN must match exactly, with the role's path and letter case.", roleARN))
	}
	return role, err
}

func checkDuration(caller api.Principal, role iam.Role, d time.Duration) error {
	switch {
	case caller.Kind == api.AWSService: // a role's limit does not bind the sessions of AWS's services
	case caller.Kind == api.AssumedRole && d > longestChained:
		return api.InvalidParameter.Errorf("The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.")
	case d > role.MaxSession:
		return api.InvalidParameter.Errorf("The requested DurationSeconds exceeds the MaxSessionDuration set for this role.")
	}
	return nil
}
