// Package ecr is Amazon Elastic Container Registry: its API, and the OCI registry behind it.
//
// Manifests and all that says who may read what are rows. Layers are files that repositories
// share, and a repository reaches one only through a row that an upload to it has made.
package ecr

import (
	"context"
	"crypto/rand"
	"embed"
	"log/slog"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds ECR's tables.
var Schema = store.Schema{Name: "ecr", Files: migrations}

const serviceName = "ecr"

// IAM is what ECR needs of IAM.
type IAM interface {
	api.Authorizer
	// AuthorizeResource decides by the caller's policies and the repository's together.
	AuthorizeResource(c *api.Call, access iam.ResourceAccess) error
	// BindResourcePolicy refuses a malformed policy with the given code.
	BindResourcePolicy(tx *store.Tx, document string, invalid api.Code) (map[string]string, error)
	// Current returns who holds a key that has not been revoked, and had not expired at that time.
	Current(tx *store.Tx, accessKeyID string, at time.Time) (api.Principal, error)
}

// Config is what the service is made from.
type Config struct {
	DB      *store.DB
	Now     func() time.Time // the service clock
	IAM     IAM
	Journal *journal.Journal
	Log     *slog.Logger

	Dir     string // holds the layers; one process at a time may use it
	Address string // the host and port at which users reach Registry
}

// Service is ECR. It is safe for concurrent use.
type Service struct {
	config   Config
	tokenKey []byte
	blobs    *blobstore.Store
	uploads  uploads

	// sweeping keeps a sweep from running between a layer's file and its row.
	sweeping sync.RWMutex
}

const tokenKeySetting store.Setting = "ecr_token_key"

// Open makes the service. The caller must call Run.
func Open(ctx context.Context, config Config) (*Service, error) {
	blobs, err := blobstore.OpenShared(ctx, config.Dir, config.DB, serviceName)
	if err != nil {
		return nil, err
	}
	var key string
	err = config.DB.Write(ctx, func(tx *store.Tx) (err error) {
		if key, err = tokenKeySetting.Get(tx); err != nil || key != "" {
			return err
		}
		key = rand.Text() + rand.Text()
		return tokenKeySetting.Set(tx, key)
	})
	if err != nil {
		return nil, err
	}
	return &Service{config: config, tokenKey: []byte(key), blobs: blobs, uploads: uploads{open: map[string]*upload{}}}, nil
}

var (
	invalidParameter   = api.CodeOf(schemas.InvalidParameterException)
	invalidTag         = api.CodeOf(schemas.InvalidTagParameterException)
	tooManyTags        = api.CodeOf(schemas.TooManyTagsException)
	limitExceeded      = api.CodeOf(schemas.LimitExceededException)
	repositoryExists   = api.CodeOf(schemas.RepositoryAlreadyExistsException)
	repositoryNotFound = api.CodeOf(schemas.RepositoryNotFoundException)
	repositoryNotEmpty = api.CodeOf(schemas.RepositoryNotEmptyException)
	policyNotFound     = api.CodeOf(schemas.RepositoryPolicyNotFoundException)
	lifecycleNotFound  = api.CodeOf(schemas.LifecyclePolicyNotFoundException)
	imageNotFound      = api.CodeOf(schemas.ImageNotFoundException)
	imageExists        = api.CodeOf(schemas.ImageAlreadyExistsException)
	tagExists          = api.CodeOf(schemas.ImageTagAlreadyExistsException)
	digestMismatch     = api.CodeOf(schemas.ImageDigestDoesNotMatchException)
	layersNotFound     = api.CodeOf(schemas.LayersNotFoundException)
	referencesNotFound = api.CodeOf(schemas.ReferencedImagesNotFoundException)
	invalidLayer       = api.CodeOf(schemas.InvalidLayerException)
	invalidLayerPart   = api.CodeOf(schemas.InvalidLayerPartException)
	uploadNotFound     = api.CodeOf(schemas.UploadNotFoundException)
	repositoryQuota    = api.Quota{Name: "ecr.repositories", Description: "Repositories per account and Region", Default: 100_000, Adjustable: true}
	imageQuota         = api.Quota{Name: "ecr.images-per-repository", Description: "Images per repository", Default: 100_000, Adjustable: true}
	tagsPerImageQuota  = api.Quota{Name: "ecr.tags-per-image", Description: "Tags per image", Default: 1000}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	return api.Service{
		Name: serviceName, Schema: schemas.AmazonEC2ContainerRegistry_V20150921, Protocol: wire.AWSJSON11,
		Quotas: []api.Quota{repositoryQuota, imageQuota, tagsPerImageQuota},
		Operations: []api.Operation{
			api.Read(schemas.GetAuthorizationToken, schemas.GetAuthorizationTokenRequest, schemas.GetAuthorizationTokenResponse, s.getAuthorizationToken),
			api.Write(schemas.CreateRepository, schemas.CreateRepositoryRequest, schemas.CreateRepositoryResponse, s.createRepository),
			api.Read(schemas.DescribeRepositories, schemas.DescribeRepositoriesRequest, schemas.DescribeRepositoriesResponse, s.describeRepositories),
			api.Write(schemas.DeleteRepository, schemas.DeleteRepositoryRequest, schemas.DeleteRepositoryResponse, s.deleteRepository),
			api.Write(schemas.PutImageTagMutability, schemas.PutImageTagMutabilityRequest, schemas.PutImageTagMutabilityResponse, s.putImageTagMutability),
			api.Write(schemas.PutImageScanningConfiguration, schemas.PutImageScanningConfigurationRequest, schemas.PutImageScanningConfigurationResponse, s.putImageScanningConfiguration),
			api.Write(schemas.TagResource, schemas.TagResourceRequest, schemas.TagResourceResponse, s.tagResource),
			api.Write(schemas.UntagResource, schemas.UntagResourceRequest, schemas.UntagResourceResponse, s.untagResource),
			api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceRequest, schemas.ListTagsForResourceResponse, s.listTagsForResource),
			api.Write(schemas.SetRepositoryPolicy, schemas.SetRepositoryPolicyRequest, schemas.SetRepositoryPolicyResponse, s.setRepositoryPolicy),
			api.Read(schemas.GetRepositoryPolicy, schemas.GetRepositoryPolicyRequest, schemas.GetRepositoryPolicyResponse, s.getRepositoryPolicy),
			api.Write(schemas.DeleteRepositoryPolicy, schemas.DeleteRepositoryPolicyRequest, schemas.DeleteRepositoryPolicyResponse, s.deleteRepositoryPolicy),
			api.Write(schemas.PutLifecyclePolicy, schemas.PutLifecyclePolicyRequest, schemas.PutLifecyclePolicyResponse, s.putLifecyclePolicy),
			api.Read(schemas.GetLifecyclePolicy, schemas.GetLifecyclePolicyRequest, schemas.GetLifecyclePolicyResponse, s.getLifecyclePolicy),
			api.Write(schemas.DeleteLifecyclePolicy, schemas.DeleteLifecyclePolicyRequest, schemas.DeleteLifecyclePolicyResponse, s.deleteLifecyclePolicy),
			api.Read(schemas.ListImages, schemas.ListImagesRequest, schemas.ListImagesResponse, s.listImages),
			api.Read(schemas.DescribeImages, schemas.DescribeImagesRequest, schemas.DescribeImagesResponse, s.describeImages),
			api.Read(schemas.BatchGetImage, schemas.BatchGetImageRequest, schemas.BatchGetImageResponse, s.batchGetImage),
			api.Write(schemas.PutImage, schemas.PutImageRequest, schemas.PutImageResponse, s.putImage),
			api.Write(schemas.BatchDeleteImage, schemas.BatchDeleteImageRequest, schemas.BatchDeleteImageResponse, s.batchDeleteImage),
		},
	}
}
