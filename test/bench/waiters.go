package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	stacktypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["waiters"] = benchWaiters }

// waiters times the real AWS CLI against a client that polls.
type waiters struct {
	t     harness.T
	c     *harness.Cluster
	names []string
	lags  map[string]samples
}

// time runs `aws SERVICE wait NAME ARGS`, and notes how long it outlasts the first poll at which ready holds.
// For a resource that is ready at once, that is the time which the CLI takes to start.
func (w *waiters) time(command string, ready func() bool) {
	args := strings.Fields(command)
	process := w.c.Command("aws", args...).Background()
	poll(w.t, command, ready)
	name := strings.Join(args[:3], " ")
	lags, known := w.lags[name]
	if !known {
		w.names = append(w.names, name)
	}
	lags.time(func() { harness.Check(w.t, process.Wait().Err()) })
	w.lags[name] = lags
}

func benchWaiters(t harness.T) {
	s := harness.Start(t)
	w := &waiters{t: t, c: s.Cluster("demo"), lags: map[string]samples{}}
	input := s.ClusterInput("demo")
	var idle samples
	for range *runs {
		w.ofEKS(*input)
		w.ofStacks(input)
		idle.time(func() { s.AWS("eks", "wait", "cluster-deleted", "--name", "demo") })
	}
	for _, name := range w.names {
		report("From readiness until `aws "+name+"` ends", w.lags[name])
	}
	report("  beside a whole run of a waiter that has nothing to wait for", idle)
}

func (w *waiters) gone(err error) bool {
	if harness.ErrorCode(err) == "ResourceNotFoundException" {
		return true
	}
	harness.Check(w.t, err)
	return false
}

func (w *waiters) ofEKS(input eks.CreateClusterInput) {
	ctx, c, client, name := context.Background(), w.c, w.c.EKS(), new("demo")
	_, err := client.CreateCluster(ctx, &input)
	harness.Check(w.t, err)
	w.time("eks wait cluster-active --name demo", func() bool { return c.Describe().Status == types.ClusterStatusActive })

	c.BeginNodegroup("demo", 1)
	w.time("eks wait nodegroup-active --cluster-name demo --nodegroup-name demo", func() bool { return c.Nodegroup("demo").Status == types.NodegroupStatusActive })
	w.ofAddons()
	_, err = client.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: name, NodegroupName: name})
	harness.Check(w.t, err)
	w.time("eks wait nodegroup-deleted --cluster-name demo --nodegroup-name demo", func() bool {
		_, err := client.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: name, NodegroupName: name})
		return w.gone(err)
	})

	_, err = client.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: name})
	harness.Check(w.t, err)
	w.time("eks wait cluster-deleted --name demo", func() bool {
		_, err := client.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: name})
		return w.gone(err)
	})
}

func (w *waiters) ofAddons() {
	ctx, client, cluster, addon := context.Background(), w.c.EKS(), &w.c.Name, new("eks-pod-identity-agent")
	const args = " --cluster-name demo --addon-name eks-pod-identity-agent"
	_, err := client.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: cluster, AddonName: addon})
	harness.Check(w.t, err)
	w.time("eks wait addon-active"+args, func() bool {
		out, err := client.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: cluster, AddonName: addon})
		return !w.gone(err) && out.Addon.Status == types.AddonStatusActive
	})
	_, err = client.DeleteAddon(ctx, &eks.DeleteAddonInput{ClusterName: cluster, AddonName: addon})
	harness.Check(w.t, err)
	w.time("eks wait addon-deleted"+args, func() bool {
		_, err := client.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: cluster, AddonName: addon})
		return w.gone(err)
	})
}

// ofStacks uses a stack of a cluster, so that there is something to wait for.
func (w *waiters) ofStacks(input *eks.CreateClusterInput) {
	id := w.c.BeginStack("demo", fmt.Sprintf("Resources: {Cluster: {Type: AWS::EKS::Cluster, Properties: {RoleArn: %q, ResourcesVpcConfig: {SubnetIds: [%s]}}}}",
		*input.RoleArn, strings.Join(input.ResourcesVpcConfig.SubnetIds, ", ")))
	is := func(status stacktypes.StackStatus) func() bool {
		return func() bool { return w.c.Stack(id).StackStatus == status }
	}
	w.time("cloudformation wait stack-exists --stack-name demo", func() bool { return w.c.Stack(id).StackId != nil })
	w.time("cloudformation wait stack-create-complete --stack-name demo", is(stacktypes.StackStatusCreateComplete))
	_, err := w.c.CloudFormation().DeleteStack(context.Background(), &cloudformation.DeleteStackInput{StackName: &id})
	harness.Check(w.t, err)
	w.time("cloudformation wait stack-delete-complete --stack-name demo", is(stacktypes.StackStatusDeleteComplete))
}
