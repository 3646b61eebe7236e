package sts_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const (
	issuerName = "slipway.test:4566/id/A"
	issuerURL  = "https://" + issuerName
	subject    = "system:serviceaccount:a:web"
	audience   = "sts.amazonaws.com"
)

// issuer serves one key for any URL, and records which were asked for.
type issuer struct {
	key   *ecdsa.PrivateKey
	down  atomic.Bool
	asked sync.Map
}

func newKey() *ecdsa.PrivateKey { return check.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func (i *issuer) Keys(_ context.Context, url string) (jose.JSONWebKeySet, error) {
	i.asked.Store(url, true)
	if i.down.Load() {
		return jose.JSONWebKeySet{}, errors.New("connection refused")
	}
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &i.key.PublicKey, KeyID: "k"}}}, nil
}

type claims = map[string]any

func sign(key jose.SigningKey, id string, changes claims) string {
	all := claims{"iss": issuerURL, "sub": subject, "aud": []string{audience}, "exp": time.Now().Add(10 * time.Minute).Unix()}
	maps.Copy(all, changes)
	signer := check.Must(jose.NewSigner(key, new(jose.SignerOptions).WithHeader("kid", id)))
	return check.Must(jwt.Signed(signer).Claims(all).Serialize())
}

func (i *issuer) token(changes claims) string {
	return sign(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, "k", changes)
}

func startWithIssuer(t *testing.T) (server, *issuer) {
	base, i := iamtest.New(t), &issuer{key: newKey()}
	base.IAM = iam.New(iam.Config{IssuerAddress: "slipway.test:4566"})
	base.STS = sts.New(sts.Config{IAM: base.IAM, Issuers: i, DB: base.DB})
	s := serve(t, base)
	check.Must(s.root.CreateOpenIDConnectProvider(t.Context(), &iamsdk.CreateOpenIDConnectProviderInput{
		Url: str(issuerURL), ClientIDList: []string{audience}, ThumbprintList: []string{strings.Repeat("a", 40)},
	}))
	return s, i
}

func trustSubject(name, actions string) string {
	return trustIf("Federated", prefix+"oidc-provider/"+name, actions, `"StringEquals":{"`+name+`:sub":"`+subject+`","`+name+`:aud":"`+audience+`"}`)
}

func (s server) exchange(role, token string) (*sdk.AssumeRoleWithWebIdentityOutput, error) {
	config := s.Config("", "", "")
	config.Credentials = nil
	return sdk.NewFromConfig(config).AssumeRoleWithWebIdentity(s.t.Context(), &sdk.AssumeRoleWithWebIdentityInput{RoleArn: &role, RoleSessionName: str("pod"), WebIdentityToken: &token})
}

func TestRevokedTrustStopsExchangesButNotSessions(t *testing.T) {
	s, i := startWithIssuer(t)
	ctx, role, token := t.Context(), s.Role(t, "r", trustSubject(issuerName, "sts:AssumeRoleWithWebIdentity")), i.token(nil)
	s.allowIf("r", `"StringEquals":{"`+issuerName+`:sub":"`+subject+`","aws:FederatedProvider":"`+prefix+"oidc-provider/"+issuerName+`"}`)
	check.Equal(t, s.Clock.Advance(ctx, 48*time.Hour), nil) // the token's expiry is on real time
	out := check.Must(s.exchange(role, token+"\r\n"))
	check.Equal(t, fmt.Sprintln(*out.SubjectFromWebIdentityToken, *out.Audience, *out.Provider), fmt.Sprintln(subject, audience, prefix+"oidc-provider/"+issuerName))
	check.Must(s.exchange(s.Role(t, "portless", trustSubject("slipway.test/id/A", "sts:AssumeRoleWithWebIdentity")), token))

	check.Must(s.root.UpdateAssumeRolePolicy(ctx, &iamsdk.UpdateAssumeRolePolicyInput{RoleName: str("r"), PolicyDocument: &trustAccount}))
	refused(t, check.ErrorOf(s.exchange(role, token)), "AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity")
	check.Must(s.root.DeleteOpenIDConnectProvider(ctx, &iamsdk.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: out.Provider}))
	refused(t, check.ErrorOf(s.exchange(prefix+"role/portless", token)), "InvalidIdentityToken", "No OpenIDConnect provider")
	check.Equal(t, s.may(s.using(out.Credentials), "s3:GetObject"), nil)
}

func TestBadWebTokensAreRefused(t *testing.T) {
	s, i := startWithIssuer(t)
	s.AddAccount(t, otherAccount)
	role, good := s.Role(t, "r", trustSubject(issuerName, "sts:AssumeRoleWithWebIdentity")), i.token(nil)
	const invalid = "InvalidIdentityToken"
	for name, c := range map[string]struct{ token, code, words string }{
		"not a JWT":      {"hello", invalid, "not a valid JWT"},
		"oversized":      {strings.Repeat("a", 20001), "ValidationError", "20000"},
		"truncated":      {good[:len(good)-6], invalid, "signature"},
		"unsigned":       {"eyJhbGciOiJub25lIn0." + strings.Split(good, ".")[1] + ".", invalid, "must be signed"},
		"symmetric":      {sign(jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, "k", nil), invalid, "must be signed"},
		"other key":      {sign(jose.SigningKey{Algorithm: jose.ES256, Key: newKey()}, "k", nil), invalid, "signature"},
		"unknown key":    {sign(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, "old", nil), invalid, "does not publish"},
		"expired":        {i.token(claims{"exp": time.Now().Unix() - 1}), "ExpiredTokenException", "Token expired"},
		"no expiry":      {i.token(claims{"exp": nil}), invalid, "exp"},
		"early":          {i.token(claims{"nbf": time.Now().Add(time.Hour).Unix()}), invalid, "not yet valid"},
		"other audience": {i.token(claims{"aud": "other"}), invalid, "Incorrect token audience"},
		"other issuer":   {i.token(claims{"iss": "https://elsewhere.test"}), invalid, "No OpenIDConnect provider"},
		"other port":     {i.token(claims{"iss": "https://slipway.test:1/id/A"}), invalid, "No OpenIDConnect provider"},
		"other case":     {i.token(claims{"iss": strings.ToLower(issuerURL)}), invalid, "No OpenIDConnect provider"},
		"plain HTTP":     {i.token(claims{"iss": "http://" + issuerName}), invalid, "No OpenIDConnect provider"},
		"other subject":  {i.token(claims{"sub": "system:serviceaccount:b:web"}), "AccessDenied", "Not authorized"},
		"other name":     {i.token(claims{"https://aws.amazon.com/role_session_name": "job"}), "ValidationError", "does not match"},
		"tags":           {i.token(claims{"https://aws.amazon.com/tags": claims{"principal_tags": claims{"a": []string{"b"}}}}), "AccessDenied", "sts:TagSession"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := s.exchange(role, c.token)
			refused(t, err, c.code, c.words)
			check.Equal(t, strings.Contains(err.Error(), c.token[:min(30, len(c.token))]), false)
		})
	}
	refused(t, check.ErrorOf(s.exchange("arn:aws:iam::"+otherAccount+":role/r", good)), invalid, "No OpenIDConnect provider")
	refused(t, check.ErrorOf(s.exchange(role+"x", good)), "AccessDenied")
	for url := range i.asked.Range {
		check.Equal(t, url, any(issuerURL))
	}
	i.down.Store(true)
	refused(t, check.ErrorOf(s.exchange(role, good)), "IDPCommunicationError", issuerURL)
}

func TestAWebTokenMayCarryTagsAndASourceIdentity(t *testing.T) {
	s, i := startWithIssuer(t)
	role := s.Role(t, "r", trustSubject(issuerName, "sts:*"))
	s.allowIf("r", `"StringEquals":{"aws:PrincipalTag/team":"a","aws:SourceIdentity":"ann"}`)
	out := check.Must(s.exchange(role, i.token(claims{
		"https://aws.amazon.com/tags": claims{"principal_tags": claims{"team": []string{"a"}}}, "https://aws.amazon.com/source_identity": "ann",
	})))
	check.Equal(t, s.may(s.using(out.Credentials), "s3:GetObject"), nil)
}

func TestWebIdentityIsRefusedByNameWithoutIssuers(t *testing.T) {
	refused(t, check.ErrorOf(start(t).exchange(prefix+"role/r", "token")), "NotImplemented", "AssumeRoleWithWebIdentity")
}
