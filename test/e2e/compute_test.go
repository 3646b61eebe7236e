package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

const ignoredUserData = "eks.slipway.internal/ignored-user-data"

// selfManaged is a cluster that admits instances with the profile "nodes".
type selfManaged struct {
	*harness.Cluster
	t    *testing.T
	info *types.Cluster
}

func startSelfManaged(t *testing.T) selfManaged {
	c := harness.Start(t).CreateCluster("own", func(in *eks.CreateClusterInput) {
		in.AccessConfig = &types.CreateAccessConfigRequest{AuthenticationMode: types.AuthenticationModeApi}
	})
	role, profile := c.NodeRole(), "nodes"
	_, err := c.IAM().CreateInstanceProfile(t.Context(), &iam.CreateInstanceProfileInput{InstanceProfileName: &profile})
	harness.Check(t, err)
	_, err = c.IAM().AddRoleToInstanceProfile(t.Context(), &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &profile, RoleName: new(role[strings.LastIndex(role, "/")+1:])})
	harness.Check(t, err)
	_, err = c.EKS().CreateAccessEntry(t.Context(), &eks.CreateAccessEntryInput{ClusterName: &c.Name, PrincipalArn: &role, Type: new("EC2_LINUX")})
	harness.Check(t, err)
	return selfManaged{c, t, c.Describe()}
}

// instance is the members that describe a worker, each after the prefix.
func (c selfManaged) instance(prefix, imageID, userData string) url.Values {
	return url.Values{
		prefix + "ImageId": {imageID}, prefix + "InstanceType": {"t3.medium"}, prefix + "IamInstanceProfile.Name": {"nodes"},
		prefix + "SecurityGroupId.1": {*c.info.ResourcesVpcConfig.ClusterSecurityGroupId},
		prefix + "UserData":          {base64.StdEncoding.EncodeToString([]byte(userData))},
	}
}

// scale calls Auto Scaling. Its parameters are name=value.
func (c selfManaged) scale(action string, out any, params ...string) {
	c.t.Helper()
	form := url.Values{}
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		form.Set(name, value)
	}
	harness.Check(c.t, c.Query().Query(c.t.Context(), "autoscaling", awsclient.AutoScalingVersion, action, form, out))
}

func (c selfManaged) awaitMembers(want string) {
	c.t.Helper()
	harness.Eventually(c.t, "the group's instances", func() error {
		var reply struct {
			States []string `xml:"DescribeAutoScalingGroupsResult>AutoScalingGroups>member>Instances>member>LifecycleState"`
		}
		c.scale("DescribeAutoScalingGroups", &reply)
		return harness.Equal(strings.Join(reply.States, " "), want)
	})
}

// awaitWarnings returns the only node once it is Ready and says what it ignored.
func (c selfManaged) awaitWarnings(want string) (node corev1.Node) {
	c.t.Helper()
	harness.Eventually(c.t, "the node's annotation", func() error {
		node = c.AwaitNodes(1)[0]
		return harness.Equal(node.Annotations[ignoredUserData], want)
	})
	return node
}

func instanceIDOf(node corev1.Node) string {
	return node.Spec.ProviderID[strings.LastIndex(node.Spec.ProviderID, "/")+1:]
}

func TestSelfManagedNodes(t *testing.T) {
	c := startSelfManaged(t)
	c.runCustomImage()
	c.runBottlerocketGroup()
}

func (c selfManaged) runCustomImage() {
	const preloaded = "example.test/agent:v1"
	var image operator.NodeImage
	registered := c.Slipway("node-image", "register", "golden", "--kubernetes", *c.info.Version, "--preload", c.AppArchive(preloaded), "--json")
	harness.Check(c.t, json.Unmarshal([]byte(registered), &image))
	if listed := c.Slipway("node-image", "list"); !strings.Contains(listed, image.ID) || !strings.Contains(listed, preloaded) {
		c.t.Errorf("the list is %s", listed)
	}
	run := c.instance("", image.ID, `MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="B"

--B
Content-Type: text/x-shellscript

yum install -y htop
--B
Content-Type: application/node.eks.aws

apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster: {name: own}
  kubelet:
    config: {maxPods: 11, shutdownGracePeriod: 30s, containerLogMaxFiles: 3}
    flags: ["--node-labels=team=blue", "--register-with-taints=dedicated=blue:PreferNoSchedule"]
--B--
`)
	run["MinCount"], run["MaxCount"], run["SubnetId"] = []string{"1"}, []string{"1"}, c.info.ResourcesVpcConfig.SubnetIds[:1]
	c.EC2("RunInstances", run, nil)

	node := c.awaitWarnings("part 1 (text/x-shellscript); spec.kubelet.config.shutdownGracePeriod")
	tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.ToString() == "dedicated=blue:PreferNoSchedule" })
	patch, _, _ := strings.Cut(image.ReleaseVersion, "-")
	if node.Labels["team"] != "blue" || !tainted || node.Status.Capacity.Pods().Value() != 11 || !strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, "v"+patch) {
		c.t.Errorf("the node has %v, %v, %v and %s", node.Labels, node.Spec.Taints, node.Status.Capacity, node.Status.NodeInfo.KubeletVersion)
	}
	c.Kubectl("run", "agent", "--image", preloaded, "--image-pull-policy", "Never", "--labels", "app=agent")
	c.AwaitPods("default", "app=agent", 1)
	if console := c.AWS("ec2", "get-console-output", "--instance-id", instanceIDOf(node)); !strings.Contains(console, "ignored in the user data: part 1") {
		c.t.Errorf("the console says %s", console)
	}
	c.EC2("TerminateInstances", url.Values{"InstanceId.1": {instanceIDOf(node)}}, nil)
	c.AwaitNodes(0)
}

func (c selfManaged) runBottlerocketGroup() {
	const group = "AutoScalingGroupName=own"
	imageID := c.AWS("ssm", "get-parameter", "--name", "/aws/service/bottlerocket/aws-k8s-"+*c.info.Version+"/x86_64/latest/image_id", "--query", "Parameter.Value", "--output", "text")
	template := c.instance("LaunchTemplateData.", strings.TrimSpace(imageID), fmt.Sprintf(`[settings.kubernetes]
cluster-name = "own"
api-server = %q
cluster-certificate = %q
node-labels = {os = "bottlerocket"}
[settings.kernel]
lockdown = "integrity"
`, *c.info.Endpoint, *c.info.CertificateAuthority.Data))
	template.Set("LaunchTemplateName", "own")
	c.EC2("CreateLaunchTemplate", template, nil)
	c.scale("CreateAutoScalingGroup", nil, group, "LaunchTemplate.LaunchTemplateName=own", "MinSize=1", "MaxSize=1",
		"VPCZoneIdentifier="+strings.Join(c.info.ResourcesVpcConfig.SubnetIds, ","))
	first := c.awaitWarnings("settings.kernel.lockdown")
	harness.Check(c.t, harness.Equal(first.Labels["os"], "bottlerocket"))

	c.Slipway("machine", "terminate", instanceIDOf(first))
	var second corev1.Node
	harness.Eventually(c.t, "a replacement", func() error {
		second = c.AwaitNodes(1)[0]
		return harness.Equal(instanceIDOf(second) == instanceIDOf(first), false)
	})
	c.awaitMembers("InService")

	c.scale("PutLifecycleHook", nil, group, "LifecycleHookName=drain", "LifecycleTransition=autoscaling:EC2_INSTANCE_TERMINATING", "HeartbeatTimeout=300")
	c.scale("UpdateAutoScalingGroup", nil, group, "MinSize=0", "MaxSize=0")
	c.awaitMembers("Terminating:Wait")
	harness.Check(c.t, harness.Equal(c.AwaitNodes(1)[0].UID, second.UID))
	c.Slipway("clock", "advance", "301s")
	c.awaitMembers("")
	c.AwaitNodes(0)
	c.scale("DeleteAutoScalingGroup", nil, group)
}
