// Package sts is the AWS Security Token Service, the only issuer of temporary credentials.
// It has no tables: package iam keeps the sessions.
package sts

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/sts/schemas"
	"github.com/go-jose/go-jose/v4"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// IAM holds the roles, the policies and the sessions. *iam.Service is one, and documents the methods.
type IAM interface {
	Role(tx *store.Tx, arn string) (iam.Role, error)
	Provider(tx *store.Tx, account, issuer string) (iam.Provider, error)
	AuthorizeAssume(c *api.Call, role iam.Role, actions []string, keys []api.Key) error
	AuthorizeWebIdentity(c *api.Call, role iam.Role, provider iam.Provider, actions []string, keys []api.Key) error
	StartSession(c *api.Call, terms iam.Terms) (iam.Session, error)
	SessionTerms(tx *store.Tx, accessKeyID string) (iam.Terms, error)
	EndSession(tx *store.Tx, accessKeyID string) error
}

// IssuerKeys finds the keys that sign web identity tokens.
type IssuerKeys interface {
	// Keys returns an issuer's current public keys. It is called outside any transaction, for every
	// exchange, and only with the https URL of a provider that the role's account has registered.
	Keys(ctx context.Context, issuer string) (jose.JSONWebKeySet, error)
}

// Config holds what a Service depends on.
type Config struct {
	IAM IAM
	// Issuers may be nil, and then AssumeRoleWithWebIdentity is refused.
	Issuers IssuerKeys
	// DB is needed with Issuers, to see that an issuer is registered before its keys are fetched.
	DB *store.DB
}

// Service is STS. It is safe for concurrent use.
type Service struct {
	iam     IAM
	issuers IssuerKeys
	db      *store.DB
}

// New makes the service.
func New(config Config) *Service {
	if config.Issuers != nil && config.DB == nil {
		panic("sts.Config has Issuers but no DB")
	}
	return &Service{iam: config.IAM, issuers: config.Issuers, db: config.DB}
}

var (
	invalidValue   = api.Code{Name: "InvalidParameterValue", Status: api.InvalidParameter.Status}
	invalidToken   = api.CodeOf(schemas.InvalidIdentityTokenException)
	expiredToken   = api.CodeOf(schemas.ExpiredTokenException)
	idpUnreachable = api.CodeOf(schemas.IDPCommunicationErrorException)
)

// API is STS for the gateway.
func (s *Service) API() api.Service {
	operations := []api.Operation{
		api.Read(schemas.GetCallerIdentity, schemas.GetCallerIdentityRequest, schemas.GetCallerIdentityResponse, getCallerIdentity),
		api.Write(schemas.AssumeRole, schemas.AssumeRoleRequest, schemas.AssumeRoleResponse, s.assumeRole),
		api.Write(schemas.GetSessionToken, schemas.GetSessionTokenRequest, schemas.GetSessionTokenResponse, s.getSessionToken),
		api.Write(schemas.GetFederationToken, schemas.GetFederationTokenRequest, schemas.GetFederationTokenResponse, s.getFederationToken),
	}
	web := api.Write(schemas.AssumeRoleWithWebIdentity, schemas.AssumeRoleWithWebIdentityRequest, schemas.AssumeRoleWithWebIdentityResponse, s.assumeRoleWithWebIdentity).
		WithPrepare(api.Prepare(s.verifyWebToken))
	web.Unsigned = true
	return api.Service{Name: "sts", Schema: schemas.AWSSecurityTokenServiceV20110615, Protocol: wire.AWSQuery, Operations: append(operations, web)}
}

type callerIdentity struct{ Account, ARN, UserID string }

func getCallerIdentity(c *api.Call, _ api.None) (callerIdentity, error) {
	c.NeedsNoPermission()
	return callerIdentity{c.Caller.Account, c.Caller.ARN, c.Caller.UserID}, nil
}
