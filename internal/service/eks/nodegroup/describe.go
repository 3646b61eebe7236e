package nodegroup

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// reference names a node group in a request.
type reference struct {
	ClusterName   string `wire:",required"`
	NodegroupName string `wire:",required"`
}

func (r reference) arn(scope api.Scope, id string) string {
	return scope.ARN("eks", "nodegroup/"+r.ClusterName+"/"+r.NodegroupName+"/"+id)
}

type output struct{ Nodegroup description }

type description struct {
	NodegroupName, NodegroupARN, ClusterName string
	Version, ReleaseVersion                  string
	CreatedAt, ModifiedAt                    time.Time
	Status                                   status
	CapacityType, AMIType, NodeRole          string
	ScalingConfig                            scaling
	InstanceTypes, Subnets                   []string
	Labels                                   map[string]string `wire:",always"`
	Taints                                   []taint
	Resources                                *resources
	DiskSize                                 int `wire:",omitzero"`
	LaunchTemplate                           *templateReference
	Health                                   healthView
	UpdateConfig                             updateConfig
	NodeRepairConfig                         repairConfig      `wire:",omitzero"`
	Tags                                     map[string]string `wire:",always"`
}

type (
	resources    struct{ AutoScalingGroups []resourceName }
	resourceName struct{ Name string }
	healthView   struct {
		Issues []issue `wire:",always"`
	}
)

func (o *output) changing() bool {
	s := o.Nodegroup.Status
	return s == creating || s == updating || s == deleting
}

func (s *Service) describeNodegroup(c *api.Call, in reference) (output, error) {
	cl, g, err := s.open(c, "eks:DescribeNodegroup", in)
	if err != nil {
		return output{}, err
	}
	return describe(c.Tx, cl, g)
}

func describe(tx *store.Tx, cl cluster.Cluster, g group) (output, error) {
	issues, err := issuesOf(tx, g.ID)
	if err != nil {
		return output{}, err
	}
	d := description{
		NodegroupName: g.Name, NodegroupARN: g.ARN, ClusterName: cl.Name,
		Version: g.Version, ReleaseVersion: g.ReleaseVersion, CreatedAt: g.CreatedAt, ModifiedAt: g.ModifiedAt,
		Status: g.Status, CapacityType: g.CapacityType, AMIType: g.AMIType, NodeRole: g.RoleARN,
		ScalingConfig: g.scaling, InstanceTypes: g.InstanceTypes, Subnets: g.SubnetIDs, DiskSize: g.DiskSize,
		Labels: g.Labels, Taints: g.Taints, Health: healthView{issues},
		UpdateConfig: g.updateConfig, NodeRepairConfig: g.repairConfig, LaunchTemplate: g.source(),
	}
	if g.provisioned() {
		d.Resources = &resources{[]resourceName{{g.scalingGroupName()}}}
	}
	d.Tags, err = eksapi.Tags(tx, g.ARN)
	return output{d}, err
}

type (
	listInput struct {
		ClusterName string `wire:",required"`
		eksapi.Paging
	}
	listOutput struct {
		Nodegroups []string
		NextToken  string
	}
)

func listNodegroups(c *api.Call, in listInput) (listOutput, error) {
	cl, err := cluster.Open(c, "eks:ListNodegroups", in.ClusterName)
	if err != nil {
		return listOutput{}, err
	}
	names, err := store.Values[string](c.Tx, "SELECT name FROM eks_nodegroups WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return listOutput{}, err
	}
	names, next, err := eksapi.PageOfNames(c, "ListNodegroups/"+cl.ID, in.Paging, names)
	return listOutput{names, next}, err
}

// open authorizes an action on a node group before it says whether there is one.
func (s *Service) open(c *api.Call, action string, in reference) (cluster.Cluster, group, error) {
	var g group
	cl, err := cluster.Named(c.Tx, c.Scope, in.ClusterName)
	if errors.Is(err, store.ErrNotFound) {
		err = eksapi.ResourceNotFound.Errorf("The requested resource does not exist.")
	} else if err == nil {
		g, err = find(c.Tx, cl, in.NodegroupName)
	}
	if err != nil {
		g.ARN = in.arn(c.Scope, "*")
	}
	if denial := eksapi.Authorize(c, action, g.ARN); denial != nil {
		return cl, g, denial
	}
	if err != nil {
		return cl, g, err
	}
	g.scaling, err = s.liveScaling(c.Tx, g)
	return cl, g, err
}

func find(tx *store.Tx, cl cluster.Cluster, name string) (group, error) {
	g, err := named(tx, cl.ID, name)
	if errors.Is(err, store.ErrNotFound) {
		return g, eksapi.ResourceNotFound.Errorf("No node group found for name: %s.", name).With("clusterName", cl.Name).With("nodegroupName", name)
	}
	return g, err
}
