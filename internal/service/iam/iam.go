// Package iam is AWS Identity and Access Management: accounts, users, groups, roles and policies,
// the credentials that stand for them, and the decision on every request.
//
// It also keeps the sessions that package sts issues, since each signature and decision reads them.
package iam

import (
	"context"
	"embed"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/iam/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds IAM's tables, and the sessions of STS.
var Schema = store.Schema{Name: "iam", Files: migrations}

// Thumbprinter supplies the thumbprint of an OpenID Connect provider that is created without one.
type Thumbprinter interface {
	// Thumbprint returns the SHA-1, in hexadecimal, of the top certificate that the issuer serves.
	// It is called outside any transaction, and only for a caller who may create the provider.
	Thumbprint(ctx context.Context, issuer string) (string, error)
}

// Config holds a Service's options. The zero value works.
type Config struct {
	// Thumbprinter may be nil, and then a provider without a thumbprint is refused.
	Thumbprinter Thumbprinter
	// IssuerAddress is the host and port of this server's own OpenID Connect issuers. eksctl drops
	// the port from a provider's ARN and condition keys, so for these issuers both forms are one.
	IssuerAddress string
}

// Service is IAM. It is safe for concurrent use once it is wired.
type Service struct {
	config    Config
	documents documentCache
	guards    map[string][]usageFunc // by the service that a role is linked to
	lastSweep atomic.Int64           // in Unix seconds of the service clock
}

// New makes the service.
func New(config Config) *Service {
	return &Service{config: config, guards: map[string][]usageFunc{}}
}

var (
	noSuchEntity    = api.CodeOf(schemas.NoSuchEntityException)
	alreadyExists   = api.CodeOf(schemas.EntityAlreadyExistsException)
	deleteConflict  = api.CodeOf(schemas.DeleteConflictException)
	invalidInput    = api.CodeOf(schemas.InvalidInputException)
	limitExceeded   = api.CodeOf(schemas.LimitExceededException)
	malformedPolicy = api.CodeOf(schemas.MalformedPolicyDocumentException)
	notAttachable   = api.CodeOf(schemas.PolicyNotAttachableException)
	unmodifiable    = api.CodeOf(schemas.UnmodifiableEntityException)
	idpUnreachable  = api.CodeOf(schemas.OpenIdIdpCommunicationErrorException)
)
