package nodegroup

import (
	"cmp"
	"errors"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxNameLength    = 63
	maxSubnets       = 200
	maxInstanceTypes = 40
	maxDiskSize      = 16384 // GiB

	defaultAMIType      = "AL2023_x86_64_STANDARD"
	defaultInstanceType = "t3.medium"
	defaultDiskSize     = 20

	onDemand = "ON_DEMAND"
	spot     = "SPOT"
)

type createInput struct {
	reference
	NodeRole string   `wire:",required"`
	Subnets  []string `wire:",required"`
	imageChoice
	LaunchTemplate        *templateReference
	RemoteAccess          *remoteAccess
	AMIType, CapacityType string
	InstanceTypes         []string
	DiskSize              *int
	ScalingConfig         scalingChange
	Labels                map[string]string
	Taints                []taint
	UpdateConfig          updateConfig
	features
	Tags               map[string]string
	ClientRequestToken string
}

// remoteAccess has its members only so that it is refused for the right reason.
type remoteAccess struct {
	EC2SSHKey            string
	SourceSecurityGroups []string
}

func (s *Service) createNodegroup(c *api.Call, in createInput) (output, error) {
	cl, err := cluster.Open(c, "eks:CreateNodegroup", in.ClusterName, api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return output{}, err
	}
	g, err := eksapi.Create(c, api.ClientToken{Operation: "CreateNodegroup/" + cl.ID, Token: in.ClientRequestToken, Arguments: in},
		func(id string) (group, error) { return groups.Get(c.Tx, id) },
		func() (group, string, error) {
			g, err := s.create(c, cl, in)
			return g, g.ID, err
		})
	if err == nil {
		g.scaling, err = s.liveScaling(c.Tx, g)
	}
	if err != nil {
		return output{}, err
	}
	return describe(c.Tx, cl, g)
}

func (s *Service) create(c *api.Call, cl cluster.Cluster, in createInput) (group, error) {
	if err := cmp.Or(checkName(in.NodegroupName), in.check(), in.checkConflicts(cl), cl.RequireServing()); err != nil {
		return group{}, err
	}
	g, err := s.newGroup(c, cl, in)
	if err != nil {
		return group{}, err
	}
	steps := []func(*api.Call, cluster.Cluster, group) error{checkRoom, s.checkRole, s.checkSubnets, s.insert}
	for _, step := range steps {
		if err := step(c, cl, g); err != nil {
			return group{}, err
		}
	}
	return g, eksapi.AddResource(c, cl.ID, g.ARN, in.Tags)
}

func checkName(name string) error {
	if err := eksapi.CheckName("nodegroupName", name, maxNameLength); err != nil {
		return err
	}
	if len(validation.IsValidLabelValue(name)) > 0 {
		return eksapi.InvalidParameter.Errorf("The nodegroupName %q must end with a letter or a digit, because it becomes a label of each node.", name)
	}
	return nil
}

func (in createInput) checkConflicts(cl cluster.Cluster) error {
	switch {
	case in.LaunchTemplate != nil && in.DiskSize != nil:
		return eksapi.InvalidParameter.Errorf("Disk size must be specified within the launch template, and not in diskSize.")
	case in.LaunchTemplate != nil && in.RemoteAccess != nil:
		return eksapi.InvalidParameter.Errorf("Remote access configuration cannot be specified with a launch template.")
	case in.RemoteAccess != nil:
		return api.NotBuilt("SSH to nodes (remoteAccess)")
	case in.Version != "" && in.Version != cl.Version:
		return eksapi.InvalidParameter.Errorf("Nodegroup Kubernetes version should be equal to cluster kubernetes version %s; the request has %.32q.", cl.Version, in.Version)
	case in.DiskSize != nil && (*in.DiskSize < 1 || *in.DiskSize > maxDiskSize):
		return eksapi.InvalidParameter.Errorf("diskSize is %d; it must be between 1 and %d.", *in.DiskSize, maxDiskSize)
	case in.CapacityType != "" && in.CapacityType != onDemand && in.CapacityType != spot:
		return api.NotBuilt("the capacityType %s", in.CapacityType)
	case len(in.Subnets) > maxSubnets:
		return eksapi.InvalidParameter.Errorf("subnets takes at most %d subnets.", maxSubnets)
	}
	return nil
}

// newGroup applies the defaults, and checks all that the request and its launch template decide.
func (s *Service) newGroup(c *api.Call, cl cluster.Cluster, in createInput) (group, error) {
	source, err := s.openSource(c, in.LaunchTemplate)
	if err != nil {
		return group{}, err
	}
	id := uuid.NewString()
	g := group{
		ID: id, ClusterID: cl.ID, Name: in.NodegroupName, ARN: in.arn(c.Scope, id), Account: c.Scope.Account,
		Status: creating, Generation: 1, CreatedAt: c.Now, ModifiedAt: c.Now,
		AMIType: in.AMIType, SourceID: source.TemplateID, SourceName: source.Name,
		CapacityType: cmp.Or(in.CapacityType, onDemand), InstanceTypes: in.InstanceTypes, SubnetIDs: in.Subnets, RoleARN: in.NodeRole,
		scaling: defaultScaling.with(in.ScalingConfig), marks: marks{Labels: in.Labels, Taints: in.Taints}, repairConfig: in.NodeRepairConfig,
	}
	if in.LaunchTemplate == nil {
		g.DiskSize = *cmp.Or(in.DiskSize, new(defaultDiskSize))
	}
	if g, err = s.choose(c, g, in.imageChoice, cl.Version, source); err != nil {
		return g, err
	}
	if g.AMIType == ec2.CustomAMIType {
		g.Revision++ // its nodes join without the group's labels and taints
	}
	if g.updateConfig, err = (updateConfig{MaxUnavailable: new(1)}).with(in.UpdateConfig); err != nil {
		return g, err
	}
	if err := cmp.Or(g.scaling.check(c.Tx, eksapi.LimitExceeded), g.marks.check()); err != nil {
		return g, err
	}
	_, err = s.templateData(c, cl, g)
	return g, err
}

func checkRoom(c *api.Call, cl cluster.Cluster, g group) error {
	if _, err := named(c.Tx, cl.ID, g.Name); err == nil {
		return eksapi.ResourceInUse.Errorf("NodeGroup already exists with name %s and cluster name %s", g.Name, cl.Name).
			With("clusterName", cl.Name).With("nodegroupName", g.Name)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	count, err := groups.Count(c.Tx, "WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return err
	}
	return groupsQuota.Check(c.Tx, count+1, eksapi.LimitExceeded)
}

// checkRole tries the role as an instance would, so that no group is made whose nodes could never join.
func (s *Service) checkRole(c *api.Call, _ cluster.Cluster, g group) error {
	if err := eksapi.PassRole(c, "nodeRole", g.RoleARN, eksapi.ServicePrincipal); err != nil {
		return err
	}
	session, err := s.Sessions.AssumeForService(c, sts.ServiceRequest{
		Service: node.RolePrincipal, RoleARN: g.RoleARN, SessionName: "EKS", SourceARN: c.Scope.ARN("ec2", "instance/*"),
	})
	if err != nil {
		return eksapi.Restate(err, "Following required service principals ["+node.RolePrincipal+"] were not found in the trust relationships of nodeRole "+
			g.RoleARN+", or the role does not exist. ")
	}
	return s.Sessions.EndSession(c.Tx, session.AccessKeyID)
}

// checkSubnets reads the subnets as the service-linked role, which it creates if the account has none.
func (s *Service) checkSubnets(c *api.Call, cl cluster.Cluster, g group) error {
	role, err := s.IAM.EnsureServiceLinkedRole(c, servicePrincipal)
	if err != nil {
		return err
	}
	session, err := s.Sessions.AssumeForService(c, sts.ServiceRequest{Service: servicePrincipal, RoleARN: role.ARN, SessionName: "EKS", SourceARN: g.ARN})
	if err != nil {
		return eksapi.Restate(err, "The service-linked role cannot be assumed. ")
	}
	var subnets []ec2.Subnet
	err = c.As(session.Principal, func(c *api.Call) (err error) {
		subnets, err = s.EC2.ReadSubnets(c, g.SubnetIDs)
		return err
	})
	if err != nil {
		return eksapi.Restate(err, "")
	}
	if i := slices.IndexFunc(subnets, func(s ec2.Subnet) bool { return s.VPCID != cl.VPCID }); i >= 0 {
		return eksapi.InvalidParameter.Errorf("Subnets specified must belong to the VPC: %s. %s is in %s.", cl.VPCID, subnets[i].ID, subnets[i].VPCID)
	}
	return s.Sessions.EndSession(c.Tx, session.AccessKeyID)
}

// insert makes the instance profile at once, which keeps the role from being deleted.
func (s *Service) insert(c *api.Call, cl cluster.Cluster, g group) error {
	if _, err := s.IAM.PutServiceInstanceProfile(c, g.resourceName(), g.RoleARN); err != nil {
		return eksapi.Restate(err, "The node group's instance profile cannot be created: ")
	}
	if err := s.Access.AdmitNodeRole(c, cl, g.RoleARN); err != nil {
		return err
	}
	c.Tx.Notify(changed, cl.ID)
	return groups.Insert(c.Tx, g)
}
