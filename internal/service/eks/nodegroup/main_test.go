package nodegroup

import (
	"errors"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var must = check.OK

type (
	createRequest = ekssdk.CreateNodegroupInput
	updateRequest = ekssdk.UpdateNodegroupConfigInput
)

// gone stands for the status of a node group that does not exist.
const gone types.NodegroupStatus = "gone"

// rig is the cluster "demo", and clients as its account's root.
type rig struct {
	*nodetest.Server
	t            *testing.T
	eks          *ekssdk.Client
	ec2, scaling ec2test.Client
	service      *Service
	stop         func() // stops the executor
}

// serve starts no executor, so node groups stay as their commands leave them.
func serve(t *testing.T) *rig {
	s := nodetest.New(t, Schema)
	service := New(Config{
		Clock: s.Clock, Calls: s.Calls, Hosts: s.Hosts, Obtainable: nodetest.Obtainable,
		IAM: s.IAM, Sessions: s.STS, EC2: s.EC2, Scaling: s.Scaling, Access: s.Access,
	})
	s.Serve(t, service.Hooks(), service)
	r := &rig{Server: s, t: t, service: service, eks: ekssdk.NewFromConfig(s.Root(t)), ec2: ec2test.NewClient(t, s.Root(t))}
	r.scaling = r.ec2.For("autoscaling", awsclient.AutoScalingVersion)
	return r
}

func start(t *testing.T) *rig {
	r := serve(t)
	r.resume()
	return r
}

func (r *rig) resume() { r.stop = r.Execute(r.t, r.service.Task) }

func sizes(least, desired, most int32) *types.NodegroupScalingConfig {
	return &types.NodegroupScalingConfig{MinSize: &least, DesiredSize: &desired, MaxSize: &most}
}

func (r *rig) request(name string, desired int32) *createRequest {
	return &createRequest{ClusterName: new("demo"), NodegroupName: &name, NodeRole: &r.NodeRole, Subnets: r.Cluster.SubnetIDs, ScalingConfig: sizes(0, desired, 5)}
}

func (r *rig) create(in *createRequest) types.Nodegroup {
	r.t.Helper()
	out, err := r.eks.CreateNodegroup(r.t.Context(), in)
	must(r.t, err)
	return *out.Nodegroup
}

// createActive makes the group "blue", whose workers all join.
func (r *rig) createActive(desired int32) []node.Worker {
	r.t.Helper()
	r.create(r.request("blue", desired))
	workers := r.AwaitWorkers(r.t, int(desired))
	for _, w := range workers {
		r.Join(r.t, w)
	}
	r.await("blue", types.NodegroupStatusActive)
	return workers
}

func (r *rig) describe(name string) types.Nodegroup {
	r.t.Helper()
	out, err := r.eks.DescribeNodegroup(r.t.Context(), &ekssdk.DescribeNodegroupInput{ClusterName: new("demo"), NodegroupName: &name})
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return types.Nodegroup{Status: gone}
	}
	must(r.t, err)
	return *out.Nodegroup
}

// await plays a host that removes terminated machines meanwhile.
func (r *rig) await(name string, want types.NodegroupStatus) (g types.Nodegroup) {
	r.t.Helper()
	ec2test.Await(r.t, want, func() types.NodegroupStatus {
		r.Sweep(r.t)
		g = r.describe(name)
		return g.Status
	})
	return g
}

func (r *rig) tryUpdate(in updateRequest) (*ekssdk.UpdateNodegroupConfigOutput, error) {
	in.ClusterName, in.NodegroupName = new("demo"), new("blue")
	return r.eks.UpdateNodegroupConfig(r.t.Context(), &in)
}

func (r *rig) update(in updateRequest) types.Update {
	r.t.Helper()
	out, err := r.tryUpdate(in)
	must(r.t, err)
	return *out.Update
}

func (r *rig) reread(u types.Update) types.Update {
	r.t.Helper()
	out, err := r.eks.DescribeUpdate(r.t.Context(), &ekssdk.DescribeUpdateInput{Name: new("demo"), NodegroupName: new("blue"), UpdateId: u.Id})
	must(r.t, err)
	return *out.Update
}

func (r *rig) delete(name string) {
	r.t.Helper()
	_, err := r.eks.DeleteNodegroup(r.t.Context(), &ekssdk.DeleteNodegroupInput{ClusterName: new("demo"), NodegroupName: &name})
	must(r.t, err)
}
