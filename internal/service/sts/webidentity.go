package sts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

const webAction = "sts:AssumeRoleWithWebIdentity"

type webIdentityInput struct {
	policyInput
	RoleArn          string `wire:",required"`
	WebIdentityToken string `wire:",required"`
	RoleSessionName  string
	DurationSeconds  *int

	// Verified is set once the token's signature and times have been checked.
	Verified *claims `wire:"-"`
}

type webIdentityOutput struct {
	assumeRoleOutput
	SubjectFromWebIdentityToken, Provider, Audience string
}

// verifyWebToken runs before the transaction, since it may wait for the issuer. The caller is
// anonymous, so it must not be able to point the server at any address but a registered provider's.
func (s *Service) verifyWebToken(ctx context.Context, in *webIdentityInput) error {
	if s.issuers == nil {
		return api.NotBuilt("AssumeRoleWithWebIdentity without a source of issuers' keys")
	}
	token, err := parseWebToken(in.WebIdentityToken)
	if err != nil {
		return err
	}
	provider, err := store.Load(ctx, s.db, func(tx *store.Tx) (iam.Provider, error) { return s.provider(tx, in.RoleArn, token.unverified.Issuer) })
	if err != nil {
		return err
	}
	keys, err := s.issuers.Keys(ctx, provider.Issuer)
	if err != nil {
		refusal := idpUnreachable.Errorf("Couldn't retrieve verification key from your identity provider %s.", provider.Issuer)
		refusal.Explanation = fmt.Sprintf("The keys of %s could not be fetched: %q", provider.Issuer, err)
		return refusal
	}
	verified, err := token.verify(keys, time.Now()) // issuers know nothing of the service clock
	if err == nil {
		in.Verified = &verified
	}
	return err
}

func (s *Service) provider(tx *store.Tx, roleARN, issuer string) (iam.Provider, error) {
	account, err := roleAccount(roleARN)
	if err != nil {
		return iam.Provider{}, err
	}
	provider, err := s.iam.Provider(tx, account, issuer)
	if errors.Is(err, store.ErrNotFound) {
		err = refuseToken(invalidToken, "No OpenIDConnect provider found in your account for %s", issuer)
	}
	return provider, err
}

func (in webIdentityInput) terms(provider iam.Provider, audience string) (iam.Terms, error) {
	token := in.Verified
	name, badName := token.sessionName(in.RoleSessionName)
	tags, badTags := token.tags()
	terms := iam.Terms{Kind: api.AssumedRole, Name: name, SourceIdentity: token.SourceIdentity}
	terms.ProviderKeys = map[string][]string{"aws:FederatedProvider": {provider.ARN}}
	for _, prefix := range provider.Names {
		terms.ProviderKeys[prefix+":sub"] = []string{token.Subject}
		terms.ProviderKeys[prefix+":aud"] = []string{audience}
		terms.ProviderKeys[prefix+":oaud"] = token.Audience
		terms.ProviderKeys[prefix+":amr"] = token.Methods
	}
	err := cmp.Or(badName, badTags, in.apply(&terms), applyTags(&terms, tags, token.Tags.Transitive))
	return terms, err
}

func (s *Service) assumeRoleWithWebIdentity(c *api.Call, in webIdentityInput) (out webIdentityOutput, err error) {
	c.NeedsNoPermission() // the trust policy decides
	if in.Verified == nil {
		return out, errors.New("the web identity token was not verified")
	}
	// The provider may have changed while its keys were fetched.
	provider, err := s.provider(c.Tx, in.RoleArn, in.Verified.Issuer)
	if err != nil {
		return out, err
	}
	if out.Audience, err = in.Verified.audience(provider.ClientIDs); err != nil {
		return out, err
	}
	terms, badTerms := in.terms(provider, out.Audience)
	d, badDuration := lifetime(in.DurationSeconds, time.Hour, longestRole)
	if err := cmp.Or(badTerms, badDuration); err != nil {
		return out, err
	}
	role, err := s.role(c.Tx, in.RoleArn, "Not authorized to perform "+webAction)
	if err != nil {
		return out, err
	}
	actions, keys := needs(webAction, terms)
	for name, values := range terms.ProviderKeys {
		keys = append(keys, api.NewKey(name, values...))
	}
	if err := cmp.Or(s.iam.AuthorizeWebIdentity(c, role, provider, actions, keys), checkDuration(c.Caller, role, d)); err != nil {
		return out, err
	}
	terms.OwnerID = role.ID
	session, err := s.start(c, terms, d)
	out.assumeRoleOutput, out.SubjectFromWebIdentityToken, out.Provider = assumed(session, terms), in.Verified.Subject, provider.ARN
	return out, err
}
