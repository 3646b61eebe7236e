// Package podidentity is EKS Pod Identity: the associations between service accounts and roles,
// and EKS Auth, which exchanges a pod's token for its role's credentials.
package podidentity

import (
	"context"
	"embed"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds associations. It comes after cluster.Schema.
var Schema = store.Schema{Name: "eks_podidentity", Files: migrations}

// Audience is that of a pod's token, and the service that its role must trust.
const Audience = "pods.eks.amazonaws.com"

// IAM finds what exists now, or returns store.ErrNotFound.
type IAM interface {
	Role(tx *store.Tx, arn string) (iam.Role, error)
	InstanceProfile(tx *store.Tx, account, nameOrARN string) (iam.InstanceProfile, error)
}

// Sessions issues credentials in the call's transaction, or refuses with an *api.Error.
type Sessions interface {
	AssumeForService(c *api.Call, request sts.ServiceRequest) (sts.Session, error)
	AssumeChained(c *api.Call, request sts.ChainRequest) (sts.Session, error)
	EndSession(tx *store.Tx, accessKeyID string) error
}

// Instances finds an instance of any scope, or returns store.ErrNotFound.
type Instances interface {
	Instance(tx *store.Tx, id string) (ec2.Instance, error)
}

// Clients reaches clusters.
type Clients interface {
	// Observer returns a client that may read pods and service accounts.
	Observer(ctx context.Context, clusterID string) (*client.Client, error)
}

// Config is what a Service is made from.
type Config struct {
	DB        *store.DB
	IAM       IAM
	Sessions  Sessions
	Instances Instances
	Clients   Clients
}

// Service is the association operations of EKS, and EKS Auth.
type Service struct{ config Config }

// New makes the service.
func New(config Config) *Service { return &Service{config} }

var associationQuota = api.Quota{Name: "eks.pod-identity-associations", Description: "Pod Identity associations per cluster", Default: 5000}

// Quotas lists the quota on associations.
func (*Service) Quotas() []api.Quota { return []api.Quota{associationQuota} }

// Operations lists the association operations.
func (s *Service) Operations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreatePodIdentityAssociation, schemas.CreatePodIdentityAssociationRequest, schemas.CreatePodIdentityAssociationResponse, s.CreateAssociation),
		api.Write(schemas.UpdatePodIdentityAssociation, schemas.UpdatePodIdentityAssociationRequest, schemas.UpdatePodIdentityAssociationResponse, s.UpdateAssociation),
		api.Write(schemas.DeletePodIdentityAssociation, schemas.DeletePodIdentityAssociationRequest, schemas.DeletePodIdentityAssociationResponse, s.DeleteAssociation),
		api.Read(schemas.DescribePodIdentityAssociation, schemas.DescribePodIdentityAssociationRequest, schemas.DescribePodIdentityAssociationResponse, s.DescribeAssociation),
		api.Read(schemas.ListPodIdentityAssociations, schemas.ListPodIdentityAssociationsRequest, schemas.ListPodIdentityAssociationsResponse, s.ListAssociations),
	}
}
