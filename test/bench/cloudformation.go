package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["stack"], benchmarks["stack-size"] = benchStack, benchStackSize }

// timeStack adds how long a stack takes from CreateStack to CREATE_COMPLETE, and then deletes it.
func timeStack(t harness.T, s *harness.Server, into *samples, template string) {
	var id string
	into.time(func() {
		id = s.BeginStack("bench", template)
		poll(t, "the stack", func() bool { return s.Stack(id).StackStatus != types.StackStatusCreateInProgress })
	})
	s.AwaitStack(id, types.StackStatusCreateComplete)
	s.DeleteStack(id)
}

// benchStack's longest chain is a cluster and its node group. Twenty log groups stand beside it.
func benchStack(t harness.T) {
	s := harness.Start(t)
	input, nodeRole, c := s.ClusterInput("bench"), s.NodeRole(), s.Cluster("bench")
	template := logGroups(20) + fmt.Sprintf(`  Cluster:
    Type: AWS::EKS::Cluster
    Properties: {Name: bench, RoleArn: %q, AccessConfig: {AuthenticationMode: API_AND_CONFIG_MAP}, ResourcesVpcConfig: {SubnetIds: [%s]}}
  Nodes:
    Type: AWS::EKS::Nodegroup
    Properties: {ClusterName: !Ref Cluster, NodeRole: %q, Subnets: [%[2]s], ScalingConfig: {MinSize: 0, DesiredSize: 1, MaxSize: 5}}
`, *input.RoleArn, strings.Join(input.ResourcesVpcConfig.SubnetIds, ", "), nodeRole)

	var stacked, direct samples
	for run := range *runs + 1 {
		if run == 1 {
			stacked, direct = nil, nil // the first run fills the caches
		}
		direct.time(func() {
			_, err := s.EKS().CreateCluster(context.Background(), input)
			harness.Check(t, err)
			poll(t, "the cluster", func() bool { return c.Describe().Status == ekstypes.ClusterStatusActive })
			c.BeginNodegroup("nodes", 1)
			poll(t, "the node group", func() bool { return c.Nodegroup("nodes").Status == ekstypes.NodegroupStatusActive })
		})
		c.DeleteNodegroup("nodes")
		c.Delete()
		timeStack(t, s, &stacked, template)
	}
	compare("A stack of a cluster, a node group and 20 log groups", stacked, "the cluster and the node group through the API", direct)
}

func benchStackSize(t harness.T) {
	s := harness.Start(t)
	var small, large samples
	for range *runs {
		timeStack(t, s, &small, logGroups(50))
		timeStack(t, s, &large, logGroups(500))
	}
	compare("A stack of 500 log groups, in chains of ten", large, "one of 50", small)
}

func logGroups(n int) string {
	var template strings.Builder
	template.WriteString("Resources:\n")
	for i := range n {
		after := ""
		if i%10 > 0 {
			after = fmt.Sprintf(", DependsOn: G%d", i-1)
		}
		fmt.Fprintf(&template, "  G%d: {Type: AWS::Logs::LogGroup%s}\n", i, after)
	}
	return template.String()
}
