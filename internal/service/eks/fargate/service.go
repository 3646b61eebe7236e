package fargate

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// servicePrincipal is the service that acts for profiles, through its service-linked role.
	servicePrincipal = "eks-fargate.amazonaws.com"
	// podsPrincipal is the service that a pod execution role must trust.
	podsPrincipal = "eks-fargate-pods.amazonaws.com"
)

// IAM is what Fargate needs of IAM.
type IAM interface {
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
	GuardServiceLinkedRole(service string, inUse func(tx *store.Tx, account string) ([]string, error))
	// Role returns store.ErrNotFound for a role that does not exist.
	Role(tx *store.Tx, arn string) (iam.Role, error)
	// AuthorizeAssume refuses with an *api.Error, and writes nothing.
	AuthorizeAssume(c *api.Call, r iam.Role, actions []string, keys []api.Key) error
}

// Sessions is what Fargate needs of STS.
type Sessions interface {
	AssumeForService(c *api.Call, request sts.ServiceRequest) (sts.Session, error)
	EndSession(tx *store.Tx, accessKeyID string) error
}

// EC2 is what Fargate needs of EC2. Only ReadSubnets authorizes its caller.
type EC2 interface {
	ReadSubnets(c *api.Call, ids []string) ([]ec2.Subnet, error)
	// Subnet returns store.ErrNotFound for one that is gone.
	Subnet(tx *store.Tx, id string) (ec2.Subnet, error)
	IsPublic(tx *store.Tx, subnet ec2.Subnet) (bool, error)
	// CreateManagedInterface refuses with an *api.Error, and then has written nothing.
	CreateManagedInterface(c *api.Call, request ec2.ManagedInterface) (ec2.Interface, error)
	DeleteManagedInterface(c *api.Call, id string) error
}

// Access enters a pod execution role in a cluster's access entries and aws-auth. Each is safe to repeat.
type Access interface {
	AdmitFargateRole(c *api.Call, cl cluster.Cluster, roleARN string) error
	DismissFargateRole(tx *store.Tx, cl cluster.Cluster, roleARN string) error
	MapFargateRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error
	UnmapFargateRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error
}

// Config is what the Service is made from.
type Config struct {
	DB       *store.DB
	Clock    *clock.Clock
	Calls    api.Calls
	IAM      IAM
	Sessions Sessions
	EC2      EC2
	Access   Access
	Booter   node.Booter
	Events   api.Publisher
}

// Service is the profile operations, the admission of pods and their scheduler.
type Service struct{ config }

// config lets the Service embed its Config without exporting it.
type config = Config

// New makes the service, and keeps its service-linked role from being deleted while a profile exists.
func New(c Config) *Service {
	c.IAM.GuardServiceLinkedRole(servicePrincipal, func(tx *store.Tx, account string) ([]string, error) {
		return store.Values[string](tx, "SELECT arn FROM eks_fargate_profiles WHERE account = $1 ORDER BY arn", account)
	})
	return &Service{c}
}

var (
	profilesQuota  = api.Quota{Name: "eks.fargate-profiles", Description: "Fargate profiles per cluster", Default: 10, Adjustable: true}
	selectorsQuota = api.Quota{Name: "eks.fargate-selectors", Description: "Selectors per Fargate profile", Default: 5, Adjustable: true}
	labelsQuota    = api.Quota{Name: "eks.fargate-selector-labels", Description: "Label pairs per Fargate profile selector", Default: 5, Adjustable: true}
)

// Quotas lists the quotas on profiles.
func (*Service) Quotas() []api.Quota { return []api.Quota{profilesQuota, selectorsQuota, labelsQuota} }

// Operations lists the profile operations.
func (s *Service) Operations() []api.Operation {
	describe := api.Read(schemas.DescribeFargateProfile, schemas.DescribeFargateProfileRequest, schemas.DescribeFargateProfileResponse, s.describeProfile)
	return []api.Operation{
		api.Write(schemas.CreateFargateProfile, schemas.CreateFargateProfileRequest, schemas.CreateFargateProfileResponse, s.createProfile),
		api.WithPending(describe, (*output).changing),
		api.Read(schemas.ListFargateProfiles, schemas.ListFargateProfilesRequest, schemas.ListFargateProfilesResponse, listProfiles),
		api.Write(schemas.DeleteFargateProfile, schemas.DeleteFargateProfileRequest, schemas.DeleteFargateProfileResponse, s.deleteProfile),
	}
}

// Hooks keeps a cluster that has profiles from being deleted.
func (*Service) Hooks() cluster.Hooks { return cluster.Hooks{CheckDelete: checkClusterDelete} }

func checkClusterDelete(tx *store.Tx, cl cluster.Cluster) error {
	all, err := profilesOf(tx, cl.ID)
	if err != nil || len(all) == 0 {
		return err
	}
	state := "ACTIVE/CREATING"
	if len(all) == 1 && all[0].Status == deleting {
		state = string(deleting)
	}
	return eksapi.ResourceInUse.Errorf("Cluster has Fargate Profiles in %s state", state).With("clusterName", cl.Name)
}

// refusalOf separates a refusal, whose message it returns, from a failure.
func refusalOf(err error) (string, error) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Message, nil
	}
	return "", err
}
