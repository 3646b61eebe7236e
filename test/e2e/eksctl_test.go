//go:build slow

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestEksctlRunsAClusterFromCreationToDeletion(t *testing.T) {
	c := roleCluster{Cluster: harness.Start(t).Cluster("shop"), t: t}
	c.LoadApp()
	eksctl := func(args ...string) string {
		t.Helper()
		start := time.Now()
		log := c.Command("eksctl", args...).WithEnv("TZ=UTC", "KUBECONFIG="+filepath.Join(c.Dir, "eksctl-kubeconfig")).Must()
		if strings.Contains(log, "[✖]") {
			t.Fatalf("eksctl %s reported an error:\n%s", args, log)
		}
		t.Logf("eksctl %s took %s", strings.Join(args[:2], " "), time.Since(start).Round(time.Second))
		return log
	}
	const policy = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly"

	log := eksctl("create", "cluster", "-f", filepath.Join(harness.Repository(t), "examples/eksctl/cluster.yaml"))
	t.Logf("of that, eksctl slept %s over stacks that were complete, and %s between its probes of the API server", overslept(c, log), probing(c, log))
	var groups []string
	for _, node := range c.AwaitNodes(2) {
		groups = append(groups, node.Labels["alpha.eksctl.io/nodegroup-name"])
	}
	slices.Sort(groups)
	harness.Check(t, harness.Equal(strings.Join(groups, " "), "managed own"))
	c.Command("kubectl", "--kubeconfig", filepath.Join(c.Dir, "eksctl-kubeconfig"), "get", "nodes").Must()

	eksctl("create", "iamserviceaccount", "--cluster=shop", "--name=by-token", "--role-name=by-token", "--attach-policy-arn="+policy, "--approve")
	eksctl("create", "addon", "--cluster=shop", "--name=eks-pod-identity-agent", "--wait")
	eksctl("create", "podidentityassociation", "--cluster=shop", "--namespace=default", "--service-account-name=by-agent",
		"--create-service-account", "--role-name=by-agent", "--permission-policy-arns="+policy)
	for _, name := range []string{"by-token", "by-agent"} {
		c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {serviceAccountName: %[1]s, containers: [{name: app, image: %q}]}}`, name, harness.AppImage))
		c.runsAs("default", name, ":assumed-role/"+name+"/")
	}
	c.Kubectl("delete", "pods", "--all")

	eksctl("scale", "nodegroup", "--cluster=shop", "--name=managed", "--nodes=2")
	eksctl("scale", "nodegroup", "--cluster=shop", "--name=own", "--nodes=0", "--nodes-min=0")
	c.AwaitNodes(2)
	harness.Eventually(t, "both nodes to be the managed group's", func() error {
		return harness.Equal(len(strings.Fields(c.Kubectl("get", "nodes", "-o", "name", "-l", "alpha.eksctl.io/nodegroup-name=managed"))), 2)
	})

	eksctl("create", "fargateprofile", "--cluster=shop", "--name=batch", "--namespace=batch")
	c.Apply(harness.AppManifest("job", 1), "-n", c.Namespace("batch"))
	if node := c.AwaitPods("batch", "app=job", 1)[0].Spec.NodeName; !strings.HasPrefix(node, "fargate-") {
		t.Errorf("the profile's pod runs on %s", node)
	}

	eksctl("upgrade", "cluster", "--name=shop", "--version=1.34", "--approve")
	harness.Check(t, harness.Equal(*c.Describe().Version, "1.34"))

	eksctl("delete", "cluster", "--name=shop", "--disable-nodegroup-eviction", "--wait")
	expectNothingOfEksctl(c)
}

func stacksOf(c roleCluster) []cfntypes.Stack {
	out, err := cloudformation.NewFromConfig(c.Config(c.Keys())).DescribeStacks(c.t.Context(), &cloudformation.DescribeStacksInput{})
	harness.Check(c.t, err)
	return out.Stacks
}

// overslept adds up the seconds between a stack's completion and eksctl's last look at it. Its log is exact to a second.
func overslept(c roleCluster, log string) time.Duration {
	client, seconds := cloudformation.NewFromConfig(c.Config(c.Keys())), map[int64]bool{}
	for _, stack := range stacksOf(c) {
		events, err := client.DescribeStackEvents(c.t.Context(), &cloudformation.DescribeStackEventsInput{StackName: stack.StackId})
		harness.Check(c.t, err)
		for line := range strings.Lines(log) {
			if !strings.Contains(line, fmt.Sprintf("waiting for CloudFormation stack %q", *stack.StackName)) {
				continue
			}
			for second := events.StackEvents[0].Timestamp.Unix(); second < loggedAt(c, line).Unix(); second++ {
				seconds[second] = true
			}
		}
	}
	return time.Duration(len(seconds)) * time.Second
}

// probing is eksctl's silence after it has made the default add-ons, in which it asks for the API server's version six times.
func probing(c roleCluster, log string) time.Duration {
	lines := strings.Split(log[strings.LastIndexByte(log[:strings.LastIndex(log, "successfully created addon")], '\n')+1:], "\n")
	return loggedAt(c, lines[1]).Sub(loggedAt(c, lines[0]))
}

func loggedAt(c roleCluster, line string) time.Time {
	at, err := time.Parse(time.DateTime, line[:len(time.DateTime)])
	harness.Check(c.t, err)
	return at
}

func expectNothingOfEksctl(c roleCluster) {
	t, ctx := c.t, c.t.Context()
	var left []string
	for _, stack := range stacksOf(c) {
		left = append(left, *stack.StackName)
	}
	clusters, err := c.EKS().ListClusters(ctx, &eks.ListClustersInput{})
	harness.Check(t, err)
	left = append(left, clusters.Clusters...)
	roles, err := c.IAM().ListRoles(ctx, &iam.ListRolesInput{})
	harness.Check(t, err)
	for _, role := range roles.Roles {
		if !strings.HasPrefix(*role.Path, "/aws-service-role/") {
			left = append(left, *role.Arn)
		}
	}
	for _, listing := range []string{
		"iam list-open-id-connect-providers --query OpenIDConnectProviderList[].Arn",
		"iam list-instance-profiles --query InstanceProfiles[].Arn",
		"ec2 describe-vpcs --query Vpcs[?!IsDefault].VpcId",
		"ec2 describe-addresses --query Addresses[].AllocationId",
		"ec2 describe-launch-templates --query LaunchTemplates[].LaunchTemplateName",
		"autoscaling describe-auto-scaling-groups --query AutoScalingGroups[].AutoScalingGroupName",
	} {
		left = append(left, strings.Fields(c.AWS(strings.Fields(listing+" --output text")...))...)
	}
	if len(left) > 0 {
		t.Errorf("eksctl left %v", left)
	}
	harness.Eventually(t, "every machine to go", func() error { return harness.Equal(len(c.Machines()), 0) })
}
