// Package kms is AWS Key Management Service for symmetric encryption keys: their policies,
// aliases and grants, and the operations that use them.
package kms

import (
	"cmp"
	"embed"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/kms/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds KMS's tables.
var Schema = store.Schema{Name: "kms", Files: migrations}

const serviceName = "kms"

// IAM is what KMS needs of IAM.
type IAM interface {
	// AuthorizeResource decides by the caller's policies and the key's together.
	AuthorizeResource(c *api.Call, access iam.ResourceAccess) error
	// BindResourcePolicy refuses a malformed policy with the given code.
	BindResourcePolicy(tx *store.Tx, document string, invalid api.Code) (map[string]string, error)
	// PrincipalID returns the id of the user or role that an ARN names, "" if it names neither, or store.ErrNotFound.
	PrincipalID(tx *store.Tx, arn string) (string, error)
}

// Service is KMS.
type Service struct{ iam IAM }

// New makes the service.
func New(iam IAM) *Service { return &Service{iam} }

// The refusals that other services tell apart.
var (
	NotFound     = api.JSONCodeOf(schemas.NotFoundException)
	Disabled     = api.JSONCodeOf(schemas.DisabledException)
	InvalidState = api.JSONCodeOf(schemas.KMSInvalidStateException)
)

var (
	invalid           = api.Code{Name: "ValidationException", Status: http.StatusBadRequest}
	alreadyExists     = api.JSONCodeOf(schemas.AlreadyExistsException)
	dryRun            = api.JSONCodeOf(schemas.DryRunOperationException)
	incorrectKey      = api.JSONCodeOf(schemas.IncorrectKeyException)
	invalidAliasName  = api.JSONCodeOf(schemas.InvalidAliasNameException)
	invalidARN        = api.JSONCodeOf(schemas.InvalidArnException)
	invalidCiphertext = api.JSONCodeOf(schemas.InvalidCiphertextException)
	invalidGrantToken = api.JSONCodeOf(schemas.InvalidGrantTokenException)
	invalidMarker     = api.JSONCodeOf(schemas.InvalidMarkerException)
	invalidUsage      = api.JSONCodeOf(schemas.InvalidKeyUsageException)
	invalidTag        = api.JSONCodeOf(schemas.TagException)
	limitExceeded     = api.JSONCodeOf(schemas.LimitExceededException)
	malformedPolicy   = api.JSONCodeOf(schemas.MalformedPolicyDocumentException)

	keyQuota   = api.Quota{Name: "kms.keys", Description: "Customer managed keys per account and Region", Default: 100_000, Adjustable: true}
	aliasQuota = api.Quota{Name: "kms.aliases-per-key", Description: "Aliases per key", Default: 50, Adjustable: true}
	grantQuota = api.Quota{Name: "kms.grants-per-key", Description: "Grants per key", Default: 50_000, Adjustable: true}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	return api.Service{
		Name: serviceName, Schema: schemas.TrentService, Protocol: wire.AWSJSON11,
		Quotas: []api.Quota{keyQuota, aliasQuota, grantQuota},
		Operations: []api.Operation{
			api.Write(schemas.CreateKey, schemas.CreateKeyRequest, schemas.CreateKeyResponse, s.CreateKey),
			api.Read(schemas.DescribeKey, schemas.DescribeKeyRequest, schemas.DescribeKeyResponse, s.DescribeKey),
			api.Read(schemas.ListKeys, schemas.ListKeysRequest, schemas.ListKeysResponse, s.ListKeys),
			api.Write(schemas.UpdateKeyDescription, schemas.UpdateKeyDescriptionRequest, nil, s.UpdateKeyDescription),
			api.Write(schemas.EnableKey, schemas.EnableKeyRequest, nil, s.EnableKey),
			api.Write(schemas.DisableKey, schemas.DisableKeyRequest, nil, s.DisableKey),
			api.Write(schemas.ScheduleKeyDeletion, schemas.ScheduleKeyDeletionRequest, schemas.ScheduleKeyDeletionResponse, s.ScheduleKeyDeletion),
			api.Write(schemas.CancelKeyDeletion, schemas.CancelKeyDeletionRequest, schemas.CancelKeyDeletionResponse, s.CancelKeyDeletion),
			api.Write(schemas.EnableKeyRotation, schemas.EnableKeyRotationRequest, nil, s.EnableKeyRotation),
			api.Write(schemas.DisableKeyRotation, schemas.DisableKeyRotationRequest, nil, s.DisableKeyRotation),
			api.Read(schemas.GetKeyRotationStatus, schemas.GetKeyRotationStatusRequest, schemas.GetKeyRotationStatusResponse, s.GetKeyRotationStatus),
			api.Read(schemas.GetKeyPolicy, schemas.GetKeyPolicyRequest, schemas.GetKeyPolicyResponse, s.GetKeyPolicy),
			api.Write(schemas.PutKeyPolicy, schemas.PutKeyPolicyRequest, nil, s.PutKeyPolicy),
			api.Read(schemas.ListKeyPolicies, schemas.ListKeyPoliciesRequest, schemas.ListKeyPoliciesResponse, s.listKeyPolicies),
			api.Write(schemas.TagResource, schemas.TagResourceRequest, nil, s.TagResource),
			api.Write(schemas.UntagResource, schemas.UntagResourceRequest, nil, s.UntagResource),
			api.Read(schemas.ListResourceTags, schemas.ListResourceTagsRequest, schemas.ListResourceTagsResponse, s.ListResourceTags),
			api.Write(schemas.CreateAlias, schemas.CreateAliasRequest, nil, s.CreateAlias),
			api.Write(schemas.UpdateAlias, schemas.UpdateAliasRequest, nil, s.UpdateAlias),
			api.Write(schemas.DeleteAlias, schemas.DeleteAliasRequest, nil, s.DeleteAlias),
			api.Read(schemas.ListAliases, schemas.ListAliasesRequest, schemas.ListAliasesResponse, s.ListAliases),
			api.Write(schemas.CreateGrant, schemas.CreateGrantRequest, schemas.CreateGrantResponse, s.CreateGrant),
			api.Read(schemas.ListGrants, schemas.ListGrantsRequest, schemas.ListGrantsResponse, s.listGrants),
			api.Write(schemas.RevokeGrant, schemas.RevokeGrantRequest, nil, s.revokeGrant),
			api.Write(schemas.RetireGrant, schemas.RetireGrantRequest, nil, s.retireGrant),
			api.Read(schemas.Encrypt, schemas.EncryptRequest, schemas.EncryptResponse, s.encrypt),
			api.Read(schemas.Decrypt, schemas.DecryptRequest, schemas.DecryptResponse, s.decrypt),
			api.Read(schemas.ReEncrypt, schemas.ReEncryptRequest, schemas.ReEncryptResponse, s.reEncrypt),
			api.Read(schemas.GenerateDataKey, schemas.GenerateDataKeyRequest, schemas.GenerateDataKeyResponse, s.generateDataKey),
			api.Read(schemas.GenerateDataKeyWithoutPlaintext, schemas.GenerateDataKeyWithoutPlaintextRequest, schemas.GenerateDataKeyWithoutPlaintextResponse, s.generateWrappedDataKey),
		},
	}
}

// Paging is the part of a listing's request that picks the page.
type Paging struct {
	Limit  *int
	Marker string
}

// Continuation is the part of a listing's reply that leads to the next page.
type Continuation struct {
	NextMarker string
	Truncated  bool
}

// page takes the most items that the listing allows in a page, and how many it gives by default.
func page[T any](c *api.Call, name string, p Paging, usual, most int, items []T, key func(T) string) ([]T, Continuation, error) {
	limit := *cmp.Or(p.Limit, &usual)
	if limit < 1 || limit > 1000 {
		return nil, Continuation{}, invalid.Errorf("Limit is %d; it must be from 1 to 1000.", limit)
	}
	items, next, err := api.Page(c.Scope, api.Listing{Name: name, Token: p.Marker, Limit: min(limit, most), Invalid: invalidMarker}, items, key)
	return items, Continuation{next, next != ""}, err
}

// DryRun asks whether a request would succeed, without carrying it out.
type DryRun struct{ DryRun bool }

func (d DryRun) refusal() error {
	if d.DryRun {
		return dryRun.Errorf("The request would have succeeded, but the DryRun option is set.")
	}
	return nil
}
