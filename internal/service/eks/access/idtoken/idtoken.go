// Package idtoken turns an OpenID Connect provider's ID token into a Kubernetes user,
// by the rules of kube-apiserver's own OIDC authenticator.
package idtoken

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	// MaxSize is the length of the longest token. A long list of groups can take tens of kilobytes.
	MaxSize = 64 << 10
	// maxAhead allows for a provider whose clock runs fast.
	maxAhead = 5 * time.Minute
)

var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512,
}

// Provider says which tokens a cluster accepts, and how their claims become a user.
type Provider struct {
	IssuerURL      string            `db:"issuer_url" wire:",required"`
	ClientID       string            `db:"client_id" wire:",required"`
	UsernameClaim  string            `db:"username_claim"`
	UsernamePrefix string            `db:"username_prefix"`
	GroupsClaim    string            `db:"groups_claim"`
	GroupsPrefix   string            `db:"groups_prefix"`
	RequiredClaims map[string]string `db:"required_claims"`
}

// User is whom a token stands for.
type User struct {
	Name   string
	Groups []string
}

// Token is a well-formed token. It proves nothing until Verify passes.
type Token struct {
	signed   *jwt.JSONWebToken
	standard jwt.Claims
	claims   map[string]any
}

// Parse reads a token without checking it. Neither its error nor that of Verify repeats the token.
func Parse(raw string) (*Token, error) {
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("the token is longer than %d bytes", MaxSize)
	}
	signed, err := jwt.ParseSigned(raw, algorithms)
	if err != nil {
		return nil, errors.New("the token is not a JWT with an RSA or ECDSA signature")
	}
	t := &Token{signed: signed}
	if signed.UnsafeClaimsWithoutVerification(&t.standard, &t.claims) != nil {
		return nil, errors.New("the token's claims are malformed")
	}
	return t, nil
}

// Issuer is who the token says issued it.
func (t *Token) Issuer() string { return t.standard.Issuer }

// Verify returns the token's user if the provider issued it. Keys are fetched last, and
// only from the provider, so a token that was meant for anything else causes no request.
func (t *Token) Verify(ctx context.Context, p Provider, keys *Keys, now time.Time) (User, error) {
	if err := t.checkClaims(p, now); err != nil {
		return User{}, err
	}
	name, err := t.username(p)
	if err != nil {
		return User{}, err
	}
	groups, err := t.groups(p)
	if err != nil {
		return User{}, err
	}
	if err := keys.verify(ctx, p.IssuerURL, t.signed, now); err != nil {
		return User{}, err
	}
	return User{name, groups}, nil
}

func (t *Token) checkClaims(p Provider, now time.Time) error {
	switch c := t.standard; {
	case c.Issuer != p.IssuerURL:
		return fmt.Errorf("the token's issuer is %.200q, not %q", c.Issuer, p.IssuerURL)
	case !c.Audience.Contains(p.ClientID):
		return fmt.Errorf("the token's audience is %.200q, which lacks the client id %q", fmt.Sprint(c.Audience), p.ClientID)
	case c.Expiry == nil:
		return errors.New("the token has no expiry")
	case now.After(c.Expiry.Time()):
		return fmt.Errorf("the token expired at %s", c.Expiry.Time().UTC().Format(time.RFC3339))
	case c.NotBefore != nil && c.NotBefore.Time().After(now.Add(maxAhead)):
		return fmt.Errorf("the token is not valid before %s", c.NotBefore.Time().UTC().Format(time.RFC3339))
	}
	for _, name := range slices.Sorted(maps.Keys(p.RequiredClaims)) {
		switch got, ok := t.claims[name].(string); {
		case !ok:
			return fmt.Errorf("the token has no text claim %q, which must be %q", name, p.RequiredClaims[name])
		case got != p.RequiredClaims[name]:
			return fmt.Errorf("the token's claim %q is %.200q, and must be %q", name, got, p.RequiredClaims[name])
		}
	}
	return nil
}

func (t *Token) username(p Provider) (string, error) {
	claim := cmp.Or(p.UsernameClaim, "sub")
	name, _ := t.claims[claim].(string)
	verified, stated := t.claims["email_verified"]
	switch {
	case name == "":
		return "", fmt.Errorf("the token has no text claim %q to take the username from", claim)
	case claim == "email" && stated && verified != true:
		return "", errors.New("the token's email address is not verified")
	case p.UsernamePrefix == "-":
		return name, nil
	case p.UsernamePrefix == "" && claim != "email":
		return p.IssuerURL + "#" + name, nil
	}
	return p.UsernamePrefix + name, nil
}

func (t *Token) groups(p Provider) ([]string, error) {
	claim := t.claims[p.GroupsClaim]
	if p.GroupsClaim == "" || claim == nil {
		return nil, nil
	}
	items, isList := claim.([]any)
	if !isList {
		items = []any{claim}
	}
	groups := make([]string, len(items))
	for i, item := range items {
		name, ok := item.(string)
		if !ok {
			return nil, fmt.Errorf("the token's claim %q is neither a group's name nor a list of them", p.GroupsClaim)
		}
		groups[i] = p.GroupsPrefix + name
	}
	return groups, nil
}
