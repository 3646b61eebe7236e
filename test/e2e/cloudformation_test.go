package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/slipway-k8s/slipway/test/harness"
)

func requireStackEvent(t *testing.T, s *harness.Server, stack, text string) {
	t.Helper()
	if events := s.StackEvents(stack); !strings.Contains(events, text) {
		t.Fatalf("no event says %q:\n%s", text, events)
	}
}

func TestTheCloudFormationExample(t *testing.T) {
	s := harness.Start(t)
	c := s.Cluster("demo")
	deploy := func(args ...string) *harness.Cmd {
		return s.Command("aws", append([]string{
			"cloudformation", "deploy", "--stack-name", "demo", "--capabilities", "CAPABILITY_IAM",
			"--template-file", filepath.Join(harness.Repository(t), "examples/cloudformation/cluster.yaml"),
		}, args...)...)
	}
	if err := deploy().Try().Err(); err != nil {
		t.Fatalf("%v\n%s", err, s.StackEvents("demo"))
	}
	id := *s.Stack("demo").StackId
	harness.Check(t, harness.Equal(s.StackOutput(id, "Endpoint"), *c.Describe().Endpoint))
	s.LoadApp()
	c.Apply(harness.AppManifest("app", 1))
	pod := c.AwaitPods("default", "app=app", 1)[0]
	if who := c.Exec("default", pod.Name, "whoami").Must(); !strings.Contains(who, "assumed-role/"+s.StackOutput(id, "AppRoleName")) {
		t.Fatalf("the pod is %s", who)
	}

	s.AWS("s3", "mb", "s3://templates")
	deploy("--parameter-overrides", "Nodes=2", "--s3-bucket", "templates").Must()
	c.AwaitNodes(2)
	if out := deploy().Must(); !strings.Contains(out, "No changes to deploy") {
		t.Fatalf("a deploy with nothing new printed %s", out)
	}

	// The node group is scaled in before the add-on fails, and is scaled out again.
	deploy("--parameter-overrides", "Nodes=1", "AgentVersion=v0.0.1-eksbuild.1").MustFail("Failed to create/update the stack")
	s.AwaitStack(id, "UPDATE_ROLLBACK_COMPLETE")
	requireStackEvent(t, s, id, "Agent UPDATE_FAILED")
	harness.Check(t, harness.Equal(*c.Nodegroup("workers").ScalingConfig.DesiredSize, 2))

	s.DeleteStack(id)
	left := s.AWS("cloudcontrol", "list-resources", "--type-name", "AWS::IAM::Role", "--query", "ResourceDescriptions[?starts_with(Identifier, 'demo-')]", "--output", "text")
	harness.Check(t, harness.Equal(left, ""))
	c.AwaitGone()
}

func TestAStackOutlivesACrashAndLeavesANamesakeAlone(t *testing.T) {
	s := harness.Start(t)
	input := s.ClusterInput("twin")
	input.Tags = map[string]string{"team": "a"}
	template := func(team, more string) string {
		return fmt.Sprintf(`
Resources:
  Cluster:
    Type: AWS::EKS::Cluster
    Properties: {Name: twin, RoleArn: %q, ResourcesVpcConfig: {SubnetIds: [%s]}, Tags: [{Key: team, Value: %s}]}
  %s`, *input.RoleArn, strings.Join(input.ResourcesVpcConfig.SubnetIds, ", "), team, more)
	}
	id, c := s.BeginStack("s", template("a", "")), s.Cluster("twin")
	harness.Eventually(t, "the cluster's row", func() error {
		_, err := s.EKS().DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: &c.Name})
		return err
	})
	first := c.Describe()
	s.Restart()
	harness.Check(t, harness.Equal(first.Status, "CREATING"))
	s.AwaitStack(id, "CREATE_COMPLETE")
	harness.Check(t, harness.Equal(len(s.Status().Clusters), 1))
	harness.Check(t, harness.Equal(c.Describe().CreatedAt.Equal(*first.CreatedAt), true))
	harness.Check(t, harness.Equal(c.Describe().Status, "ACTIVE"))

	c.Delete()
	_, err := s.EKS().CreateCluster(t.Context(), input)
	harness.Check(t, err)
	c.AwaitActive()
	for _, next := range []string{
		template("b", ""),
		template("a", fmt.Sprintf("Entry: {Type: AWS::EKS::AccessEntry, Properties: {ClusterName: !Ref Cluster, PrincipalArn: %q}}", s.NodeRole())),
	} {
		_, err = s.CloudFormation().UpdateStack(t.Context(), &cloudformation.UpdateStackInput{StackName: &id, TemplateBody: &next})
		harness.Check(t, err)
		s.AwaitStack(id, "UPDATE_ROLLBACK_COMPLETE")
	}
	requireStackEvent(t, s, id, "Cluster UPDATE_FAILED The AWS::EKS::Cluster twin was deleted")
	requireStackEvent(t, s, id, "Entry CREATE_FAILED The AWS::EKS::Cluster twin was deleted")
	s.DeleteStack(id)

	other := s.BeginStack("other", template("c", ""))
	s.AwaitStack(other, "ROLLBACK_COMPLETE")
	s.DeleteStack(other)
	harness.Check(t, harness.Equal(c.Describe().Status, "ACTIVE"))
	harness.Check(t, harness.Equal(c.Describe().Tags["team"], "a"))
}
