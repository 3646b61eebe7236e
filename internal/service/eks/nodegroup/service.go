package nodegroup

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

// servicePrincipal is the service that acts for node groups, through its service-linked role.
const servicePrincipal = "eks-nodegroup.amazonaws.com"

// IAM is what node groups need of IAM. Only EnsureServiceLinkedRole authorizes its caller.
type IAM interface {
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
	GuardServiceLinkedRole(service string, inUse func(tx *store.Tx, account string) ([]string, error))
	PutServiceInstanceProfile(c *api.Call, name, roleARN string) (iam.InstanceProfile, error)
	DeleteServiceInstanceProfile(c *api.Call, name string) error
}

// Sessions is what node groups need of STS.
type Sessions interface {
	AssumeForService(c *api.Call, request sts.ServiceRequest) (sts.Session, error)
	EndSession(tx *store.Tx, accessKeyID string) error
}

// EC2 is what node groups need of EC2. ReadSubnets authorizes its caller, and deleting is safe to repeat.
type EC2 interface {
	ReadSubnets(c *api.Call, ids []string) ([]ec2.Subnet, error)
	// Subnet returns store.ErrNotFound for one that is gone.
	Subnet(tx *store.Tx, id string) (ec2.Subnet, error)
	// Image and ResolveTemplate refuse with an *api.Error.
	Image(c *api.Call, id string) (ec2.Image, error)
	ResolveTemplate(c *api.Call, idOrName, version string) (ec2.TemplateVersion, error)
	CreateManagedTemplate(c *api.Call, name string, data ec2.TemplateData, tags map[string]string) (ec2.Template, error)
	AddManagedVersion(c *api.Call, id string, data ec2.TemplateData) (int, error)
	DeleteManagedTemplate(c *api.Call, id string) error
}

// Scaling is what node groups need of Auto Scaling.
type Scaling interface {
	CreateManaged(c *api.Call, spec autoscaling.Spec) (autoscaling.Group, error)
	// Group returns store.ErrNotFound once a deleted group's last instance has ended.
	Group(tx *store.Tx, id string) (autoscaling.Group, error)
	Resize(c *api.Call, id string, least, most, desired int) error
	SetTemplateVersion(c *api.Call, id string, version int) error
	// TerminateMember has the instance replaced, unless it decrements the desired capacity.
	TerminateMember(c *api.Call, id, instanceID string, decrement bool) error
	DeleteManaged(c *api.Call, id string) error
}

// Access lets a role's instances join a cluster, by an access entry and by aws-auth. Each is safe to repeat.
type Access interface {
	AdmitNodeRole(c *api.Call, cl cluster.Cluster, roleARN string) error
	DismissNodeRole(tx *store.Tx, cl cluster.Cluster, roleARN string) error
	MapNodeRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error
	UnmapNodeRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error
}

// Config is what the Service is made from.
type Config struct {
	Clock    *clock.Clock
	Calls    api.Calls
	Hosts    fleet.Hosts
	IAM      IAM
	Sessions Sessions
	EC2      EC2
	Scaling  Scaling
	Access   Access

	// Obtainable says why a component can be neither found nor fetched, or returns nil.
	Obtainable func(pinned.Component) error
}

// Service is the node group operations and their reconciler.
type Service struct{ config }

// config lets the Service embed its Config without exporting it.
type config = Config

// New makes the service, and keeps its service-linked role from being deleted while a node group exists.
func New(c Config) *Service {
	c.IAM.GuardServiceLinkedRole(servicePrincipal, func(tx *store.Tx, account string) ([]string, error) {
		return store.Values[string](tx, "SELECT arn FROM eks_nodegroups WHERE account = $1 ORDER BY arn", account)
	})
	return &Service{c}
}

var (
	groupsQuota = api.Quota{Name: "eks.nodegroups", Description: "Managed node groups per cluster", Default: 30, Adjustable: true}
	nodesQuota  = api.Quota{Name: "eks.nodes", Description: "Nodes per managed node group", Default: 450, Adjustable: true}
)

// Quotas lists the quotas on node groups.
func (*Service) Quotas() []api.Quota { return []api.Quota{groupsQuota, nodesQuota} }

// Operations lists the node group operations.
func (s *Service) Operations() []api.Operation {
	describe := api.Read(schemas.DescribeNodegroup, schemas.DescribeNodegroupRequest, schemas.DescribeNodegroupResponse, s.describeNodegroup)
	return []api.Operation{
		api.Write(schemas.CreateNodegroup, schemas.CreateNodegroupRequest, schemas.CreateNodegroupResponse, s.createNodegroup),
		api.WithPending(describe, (*output).changing),
		api.Read(schemas.ListNodegroups, schemas.ListNodegroupsRequest, schemas.ListNodegroupsResponse, listNodegroups),
		api.Write(schemas.UpdateNodegroupConfig, schemas.UpdateNodegroupConfigRequest, schemas.UpdateNodegroupConfigResponse, s.updateNodegroupConfig),
		api.Write(schemas.UpdateNodegroupVersion, schemas.UpdateNodegroupVersionRequest, schemas.UpdateNodegroupVersionResponse, s.updateNodegroupVersion),
		api.Write(schemas.DeleteNodegroup, schemas.DeleteNodegroupRequest, schemas.DeleteNodegroupResponse, s.deleteNodegroup),
	}
}

// Hooks is how node groups take part in their cluster's life.
func (*Service) Hooks() cluster.Hooks {
	return cluster.Hooks{CheckDelete: checkClusterDelete, CheckUpgrade: checkClusterUpgrade, Subject: subject}
}

func checkClusterDelete(tx *store.Tx, cl cluster.Cluster) error {
	g, err := groups.One(tx, "WHERE cluster_id = $1 ORDER BY name", cl.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return eksapi.ResourceInUse.Errorf("Cluster has nodegroups attached").With("clusterName", cl.Name).With("nodegroupName", g.Name)
}

func subject(c *api.Call, cl cluster.Cluster, names cluster.SubjectNames) (cluster.Subject, error) {
	if names.NodegroupName == "" {
		return cluster.Subject{}, nil
	}
	g, err := find(c.Tx, cl, names.NodegroupName)
	return cluster.Subject{ID: g.ID, ARN: g.ARN}, err
}

func (s *Service) asService(tx *store.Tx, cl cluster.Cluster) *api.Call {
	return s.Calls.AsService(tx, servicePrincipal, cl.Scope)
}
