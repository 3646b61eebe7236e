//go:build slow

package e2e

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestDeletedAccountLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.LoadApp()
	s.Command("slipway", "account", "delete", s.Getenv("AWS_ACCOUNT_ID")).MustFail("the server's own")
	s.Command("slipway", "account", "delete", "../x").MustFail("there is no account")

	id := s.EnterAccount("--cluster", "scratch")
	c := s.Cluster("scratch")
	c.Apply(harness.AppManifest("web", 1) + "---\n" + harness.BalancerManifest("classic", "web", 80, "") +
		"---\n" + harness.BalancerManifest("network", "web", 80, "", "type=nlb"))
	c.CreateFargateProfile("pods", "serverless")
	_, err := s.EKS().UpdateClusterConfig(t.Context(), &eks.UpdateClusterConfigInput{Name: &c.Name, DeletionProtection: new(true)})
	harness.Check(t, err)
	launchOwnInstances(selfManaged{c, t, c.Describe()})
	makeBalancerInAnotherRegion(s)
	volumes := func() int {
		files, _ := filepath.Glob(filepath.Join(s.DataDir, "volumes", "vol-*"))
		return len(files)
	}
	harness.Eventually(t, "the load balancers", func() error { return harness.Equal(len(s.Status().LoadBalancers), 3) })
	harness.Eventually(t, "the volume's file", func() error { return harness.Equal(volumes(), 1) })
	var machines []string
	for _, m := range s.Machines() {
		machines = append(machines, m.ID)
	}

	interrupted := s.Command("slipway", "account", "delete", id).Background()
	harness.Eventually(t, "the deletion to begin", func() error { return harness.Equal(len(s.Status().LoadBalancers), 0) })
	interrupted.Signal(os.Interrupt)
	harness.Check(t, harness.Equal(interrupted.Wait().Code, 130))
	s.Slipway("account", "delete", id)

	requireOnlyTheFirstAccount(t, s)
	if traces := tracesOf(t, s.DataDir, machines); len(traces) > 0 {
		t.Errorf("the account left %v", traces)
	}
	harness.Eventually(t, "the volume's file to go", func() error { return harness.Equal(volumes(), 0) })
	_, err = s.EKS().ListClusters(t.Context(), nil)
	requireContains(t, "the answer to the account's key", harness.ErrorCode(err), "UnrecognizedClient")
	s.Command("slipway", "account", "create", id).MustFail("cannot be used again")
}

// launchOwnInstances makes a protected instance with a volume, and an Auto Scaling group of one.
func launchOwnInstances(c selfManaged) {
	_, err := c.IAM().CreateInstanceProfile(c.t.Context(), &iam.CreateInstanceProfileInput{InstanceProfileName: new("nodes")})
	harness.Check(c.t, err)
	_, err = c.IAM().AddRoleToInstanceProfile(c.t.Context(), &iam.AddRoleToInstanceProfileInput{InstanceProfileName: new("nodes"), RoleName: new("slipway-node")})
	harness.Check(c.t, err)
	image := c.AWS("ssm", "get-parameter", "--query", "Parameter.Value", "--output", "text",
		"--name", "/aws/service/eks/optimized-ami/"+*c.info.Version+"/amazon-linux-2023/x86_64/standard/recommended/image_id")
	userData := "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster: {name: " + c.Name + "}\n"
	subnet := c.info.ResourcesVpcConfig.SubnetIds[0]

	run := c.instance("", image, userData)
	maps.Copy(run, url.Values{"MinCount": {"1"}, "MaxCount": {"1"}, "SubnetId": {subnet}, "DisableApiTermination": {"true"}})
	var made struct {
		Instance string `xml:"instancesSet>item>instanceId"`
		Zone     string `xml:"instancesSet>item>placement>availabilityZone"`
		Volume   string `xml:"volumeId"`
	}
	c.EC2("RunInstances", run, &made)
	c.EC2("CreateVolume", url.Values{"AvailabilityZone": {made.Zone}, "Size": {"1"}}, &made)
	harness.Eventually(c.t, "the instance to take the volume", func() error {
		attach := url.Values{"VolumeId": {made.Volume}, "InstanceId": {made.Instance}, "Device": {"/dev/xvdf"}}
		return c.Query().Query(c.t.Context(), "ec2", awsclient.EC2Version, "AttachVolume", attach, nil)
	})
	template := c.instance("LaunchTemplateData.", image, userData)
	template.Set("LaunchTemplateName", "own")
	c.EC2("CreateLaunchTemplate", template, nil)
	c.scale("CreateAutoScalingGroup", nil, "AutoScalingGroupName=own", "LaunchTemplate.LaunchTemplateName=own", "MinSize=1", "MaxSize=1", "VPCZoneIdentifier="+subnet)
}

func makeBalancerInAnotherRegion(s *harness.Server) {
	subnet := s.AWS("ec2", "describe-subnets", "--region", "eu-west-1", "--query", "Subnets[0].SubnetId", "--output", "text")
	s.AWS("elb", "create-load-balancer", "--region", "eu-west-1", "--load-balancer-name", "far", "--subnets", subnet,
		"--listeners", "Protocol=TCP,LoadBalancerPort=80,InstanceProtocol=TCP,InstancePort=80")
}

func TestInterruptedAccountCreationDeletesTheAccount(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	creation := s.Command("slipway", "account", "create", "--cluster", "scratch").Background()
	harness.Eventually(t, "the cluster to appear", func() error { return harness.Equal(len(s.Machines()) > 0, true) })
	creation.Signal(os.Interrupt)
	if result := creation.Wait(); result.Code != 130 || result.Stdout != "" || !strings.Contains(result.Stderr, "✓ Deleting account") {
		t.Errorf("got %v", result.Err())
	}
	requireOnlyTheFirstAccount(t, s)
}

func accountsOf(t *testing.T, s *harness.Server) (accounts []operator.Account) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(s.Slipway("account", "list", "--json")), &accounts))
	return accounts
}

func requireOnlyTheFirstAccount(t *testing.T, s *harness.Server) {
	t.Helper()
	harness.Eventually(t, "the other accounts to go", func() error { return harness.Equal(len(accountsOf(t, s)), 1) })
	harness.Eventually(t, "their machines and folders to go", func() error {
		folders, _ := filepath.Glob(filepath.Join(s.Home, ".config", "slipway", "*", "account-*"))
		return harness.Equal(len(folders)+len(s.Machines()), 0)
	})
	if status := s.Status(); len(status.Clusters)+len(status.LoadBalancers) > 0 {
		t.Errorf("the server still has %+v", status)
	}
}
