package sts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
)

// issuerSkew is how far ahead of ours an issuer's clock may be.
const issuerSkew = 5 * time.Minute

var (
	webTokenRule = param.NewText(4, 20000, "")
	algorithms   = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512}
)

// claims is what STS reads from a web identity token.
type claims struct {
	jwt.Claims
	AuthorizedParty string   `json:"azp"`
	Methods         []string `json:"amr"`
	SessionName     string   `json:"https://aws.amazon.com/role_session_name"`
	SourceIdentity  string   `json:"https://aws.amazon.com/source_identity"`
	Tags            struct {
		Principal  map[string][]string `json:"principal_tags"`
		Transitive []string            `json:"transitive_tag_keys"`
	} `json:"https://aws.amazon.com/tags"`
}

// webToken is a token that has been read, but may be forged.
type webToken struct {
	signed     *jwt.JSONWebToken
	unverified claims
}

// parseWebToken never repeats the parser's errors, which may quote the token.
func parseWebToken(text string) (t webToken, err error) {
	if err := webTokenRule.CheckUnquoted("webIdentityToken", text); err != nil {
		return t, err
	}
	if t.signed, err = jwt.ParseSigned(strings.TrimSpace(text), algorithms); err != nil {
		return t, refuseToken(invalidToken, "The ID Token provided is not a valid JWT. It must be signed with one of %v.", algorithms)
	}
	if err := t.signed.UnsafeClaimsWithoutVerification(&t.unverified); err != nil {
		return t, refuseToken(invalidToken, "The ID Token provided is not a valid JWT. Its claims are not JSON, or one has the wrong type.")
	}
	if c := t.unverified; c.Issuer == "" || c.Subject == "" || c.Expiry == nil || len(c.Audience) == 0 {
		return t, refuseToken(invalidToken, "Missing a required claim: the token needs iss, sub, aud and exp.")
	}
	if issuer := t.unverified.Issuer; len(issuer) > 255 || strings.ContainsFunc(issuer, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return t, refuseToken(invalidToken, "The token's iss claim is not the URL of an issuer.")
	}
	return t, nil
}

// verify returns the claims if one of the keys signed them and they hold at this time.
func (t webToken) verify(keys jose.JSONWebKeySet, now time.Time) (claims, error) {
	candidates := keys.Keys
	if id := t.signed.Headers[0].KeyID; id != "" {
		candidates = keys.Key(id)
	}
	c := t.unverified
	switch {
	case len(candidates) == 0:
		return claims{}, refuseToken(invalidToken, "Couldn't retrieve verification key from your identity provider: %s does not publish the token's key.", c.Issuer)
	case !slices.ContainsFunc(candidates, func(key jose.JSONWebKey) bool { return key.Use != "enc" && t.signed.Claims(key.Public()) == nil }):
		return claims{}, refuseToken(invalidToken, "Token signature invalid: no key of %s signed it.", c.Issuer)
	case !now.Before(c.Expiry.Time()):
		return claims{}, refuseToken(expiredToken, "Token expired: current date/time %d must be before the expiration date/time %d", now.Unix(), *c.Expiry)
	case c.NotBefore != nil && now.Add(issuerSkew).Before(c.NotBefore.Time()):
		return claims{}, refuseToken(invalidToken, "Token is not yet valid: current date/time %d is before %d", now.Unix(), *c.NotBefore)
	}
	return c, nil
}

// audience is the registered client that the token is for. As on AWS, azp takes the place of aud.
func (c claims) audience(clientIDs []string) (string, error) {
	named := []string(c.Audience)
	if c.AuthorizedParty != "" {
		named = []string{c.AuthorizedParty}
	}
	if i := slices.IndexFunc(named, func(a string) bool { return slices.Contains(clientIDs, a) }); i >= 0 {
		return named[i], nil
	}
	refusal := invalidToken.Errorf("Incorrect token audience")
	refusal.Explanation = fmt.Sprintf("The token is for %q, but the provider for %s has the client ids %q. Add one with `aws iam add-client-id-to-open-id-connect-provider`.", named, c.Issuer, clientIDs)
	return "", refusal
}

func (c claims) sessionName(requested string) (string, error) {
	switch {
	case sessionNameRule.CheckIfSet("", c.SessionName) != nil, sessionNameRule.CheckIfSet("", c.SourceIdentity) != nil:
		return "", refuseToken(invalidToken, "The token's role_session_name and source_identity claims must be 2 to 64 letters, digits or any of _+=,.@-")
	case requested != "" && c.SessionName != "" && requested != c.SessionName:
		return "", api.InvalidParameter.Errorf("RoleSessionName does not match the token's role_session_name claim.")
	}
	name := cmp.Or(requested, c.SessionName)
	return name, sessionNameRule.Check("roleSessionName", name)
}

func (c claims) tags() (tags []param.Tag, err error) {
	for _, key := range slices.Sorted(maps.Keys(c.Tags.Principal)) {
		values := c.Tags.Principal[key]
		if len(values) != 1 {
			return nil, refuseToken(invalidToken, "The token's session tag %.128q must have exactly one value.", key)
		}
		tags = append(tags, param.Tag{Key: key, Value: values[0]})
	}
	return tags, nil
}

func refuseToken(code api.Code, format string, args ...any) error {
	refusal := code.Errorf(format, args...)
	refusal.Explanation = "The web identity token was refused before any policy was read: " + refusal.Message
	return refusal
}
