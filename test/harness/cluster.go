package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// Cluster is a handle on a cluster of the root user, which need not exist yet.
type Cluster struct {
	*Server
	Name string
}

// Cluster returns a handle, and calls nothing.
func (s *Server) Cluster(name string) *Cluster { return &Cluster{s, name} }

// With returns the same cluster for use in another test, such as a subtest.
func (c *Cluster) With(t T) *Cluster { return c.Server.With(t).Cluster(c.Name) }

// ClusterInput is a valid request, in a new VPC on 10.0.0.0/16, with API_AND_CONFIG_MAP.
func (s *Server) ClusterInput(name string) *eks.CreateClusterInput {
	s.t.Helper()
	return &eks.CreateClusterInput{
		Name:               &name,
		RoleArn:            new(s.ClusterRole()),
		ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: s.Network("10.0.0.0/16").Subnets},
		AccessConfig:       &types.CreateAccessConfigRequest{AuthenticationMode: types.AuthenticationModeApiAndConfigMap},
	}
}

// BeginCluster sends ClusterInput, as the edits leave it, and does not wait.
func (s *Server) BeginCluster(name string, edits ...func(*eks.CreateClusterInput)) *Cluster {
	s.t.Helper()
	input := s.ClusterInput(name)
	for _, edit := range edits {
		edit(input)
	}
	_, err := s.EKS().CreateCluster(context.Background(), input)
	Check(s.t, err)
	return s.Cluster(name)
}

// CreateCluster is BeginCluster followed by AwaitActive. The cluster has no nodes.
func (s *Server) CreateCluster(name string, edits ...func(*eks.CreateClusterInput)) *Cluster {
	s.t.Helper()
	c := s.BeginCluster(name, edits...)
	c.AwaitActive()
	return c
}

// Describe is DescribeCluster.
func (c *Cluster) Describe() *types.Cluster {
	c.t.Helper()
	described, err := c.describe()
	Check(c.t, err)
	return described
}

func (c *Cluster) describe() (*types.Cluster, error) {
	out, err := c.EKS().DescribeCluster(context.Background(), &eks.DescribeClusterInput{Name: &c.Name})
	if err != nil {
		return nil, err
	}
	return out.Cluster, nil
}

// AwaitActive waits until the cluster is ACTIVE, and gives up at once if it is FAILED.
func (c *Cluster) AwaitActive() {
	c.t.Helper()
	Eventually(c.t, "cluster "+c.Name+" to be ACTIVE", func() error {
		described := c.Describe()
		if described.Status == types.ClusterStatusFailed {
			c.t.Fatalf("cluster %s is FAILED: %s", c.Name, asJSON(described.Health))
		}
		return Equal(described.Status, types.ClusterStatusActive)
	})
}

// Delete deletes the cluster, which must have no node group, and waits until it has gone.
func (c *Cluster) Delete() {
	c.t.Helper()
	_, err := c.EKS().DeleteCluster(context.Background(), &eks.DeleteClusterInput{Name: &c.Name})
	Check(c.t, err)
	c.AwaitGone()
}

// AwaitGone waits until EKS no longer knows the cluster.
func (c *Cluster) AwaitGone() {
	c.t.Helper()
	Eventually(c.t, "cluster "+c.Name+" to go", func() error {
		_, err := c.describe()
		return Equal(ErrorCode(err), "ResourceNotFoundException")
	})
}

// Overview is the cluster's entry in `slipway status`.
func (c *Cluster) Overview() operator.Cluster {
	c.t.Helper()
	clusters := c.Status().Clusters
	i := slices.IndexFunc(clusters, func(o operator.Cluster) bool { return o.Name == c.Name })
	if i < 0 {
		c.t.Fatalf("`slipway status` does not list cluster %s: %+v", c.Name, clusters)
	}
	return clusters[i]
}

// BeginNodegroup asks for a node group, of 0 to 5 nodes in the cluster's subnets, and does not wait.
func (c *Cluster) BeginNodegroup(name string, nodes int32, edits ...func(*eks.CreateNodegroupInput)) {
	c.t.Helper()
	input := &eks.CreateNodegroupInput{
		ClusterName:   &c.Name,
		NodegroupName: &name,
		NodeRole:      new(c.NodeRole()),
		Subnets:       c.Describe().ResourcesVpcConfig.SubnetIds,
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: aws.Int32(0), DesiredSize: &nodes, MaxSize: new(max(nodes, 5))},
	}
	for _, edit := range edits {
		edit(input)
	}
	_, err := c.EKS().CreateNodegroup(context.Background(), input)
	Check(c.t, err)
}

// CreateNodegroup is BeginNodegroup followed by AwaitNodegroup.
func (c *Cluster) CreateNodegroup(name string, nodes int32, edits ...func(*eks.CreateNodegroupInput)) {
	c.t.Helper()
	c.BeginNodegroup(name, nodes, edits...)
	c.AwaitNodegroup(name)
}

// Nodegroup is DescribeNodegroup.
func (c *Cluster) Nodegroup(name string) *types.Nodegroup {
	c.t.Helper()
	out, err := c.EKS().DescribeNodegroup(context.Background(), &eks.DescribeNodegroupInput{ClusterName: &c.Name, NodegroupName: &name})
	Check(c.t, err)
	return out.Nodegroup
}

// AwaitNodegroup waits until a node group is ACTIVE, and gives up at once if it is CREATE_FAILED.
func (c *Cluster) AwaitNodegroup(name string) {
	c.t.Helper()
	Eventually(c.t, "node group "+name+" to be ACTIVE", func() error {
		group := c.Nodegroup(name)
		if group.Status == types.NodegroupStatusActive {
			return nil
		}
		err := fmt.Errorf("node group %s is %s: %s", name, group.Status, asJSON(group.Health))
		if group.Status == types.NodegroupStatusCreateFailed {
			Check(c.t, err)
		}
		return err
	})
}

// DeleteNodegroup deletes a node group and waits until it has gone.
func (c *Cluster) DeleteNodegroup(name string) {
	c.t.Helper()
	_, err := c.EKS().DeleteNodegroup(context.Background(), &eks.DeleteNodegroupInput{ClusterName: &c.Name, NodegroupName: &name})
	Check(c.t, err)
	Eventually(c.t, "node group "+name+" to go", func() error {
		_, err := c.EKS().DescribeNodegroup(context.Background(), &eks.DescribeNodegroupInput{ClusterName: &c.Name, NodegroupName: &name})
		return Equal(ErrorCode(err), "ResourceNotFoundException")
	})
}

var shared = sync.OnceValues(func() (c *Cluster, err error) {
	scope := &Scope{}
	err = scope.Do(func() {
		s := New(scope)
		testenv.AtExit(func() {
			if err := scope.Close(); err != nil {
				scope.Logf("the shared server: %v", err)
			}
		})
		c = s.Up("demo", "--nodes", "2")
		s.LoadApp()
	})
	return c, err
})

// Shared returns the cluster that `slipway up demo --nodes 2` made for all of a package's tests,
// with AppImage loaded. A test keeps to names of its own there, and breaks nothing.
func Shared(t T) *Cluster {
	t.Helper()
	c, err := shared()
	if err != nil {
		t.Fatalf("the shared cluster: %v", err)
	}
	c = c.With(t)
	t.Cleanup(c.diagnoseFailure)
	return c
}

// AwaitSpares waits until the server has exactly n spares, all ready, and returns their machines' ids.
func (s *Server) AwaitSpares(n int) (ids []string) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("%d ready spares", n), func() error {
		ids = nil
		for _, spare := range s.Status().Spares {
			if !spare.Ready {
				return fmt.Errorf("%s is starting", spare.ID)
			}
			ids = append(ids, spare.ID)
		}
		return Equal(len(ids), n)
	})
	return ids
}
