//go:build modules

package modules

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	stackDir = "testdata/stack"
	// The stack also puts the secret, reversed, in a ConfigMap.
	secret, reversed = "canary-7f3a91", "19a3f7-yranac"

	clusterAddress     = "module.eks.aws_eks_cluster.this[0]"
	nodegroupAddress   = `module.eks.module.eks_managed_node_group["main"].aws_eks_node_group.this[0]`
	corednsAddress     = `module.eks.aws_eks_addon.this["coredns"]`
	associationAddress = "aws_eks_pod_identity_association.chart"
)

// TestStack takes one stack through its life. A step that fails does not stop the later ones.
func TestStack(t *testing.T) {
	s, tf := start(t, stackDir)
	s.LoadApp()
	tf.Variables["image"], tf.Variables["secret"] = harness.AppImage, secret
	tf.Apply()
	for _, step := range []struct {
		name string
		run  func(*testing.T, *harness.Cluster, *harness.Tofu)
	}{
		{"a second plan is empty", func(_ *testing.T, _ *harness.Cluster, tf *harness.Tofu) { tf.RequireEmptyPlan() }},
		{"the workloads run with their roles", checkWorkloads},
		{"etcd holds no Secret in clear text", checkEtcd},
		{"changes apply in place", checkChanges},
		{"drift shows", checkDrift},
		{"imports match", checkImports},
		{"destroy leaves nothing", func(t *testing.T, c *harness.Cluster, tf *harness.Tofu) {
			tf.Destroy()
			requireNothingLeft(t, c.Server, testenv.Region)
		}},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, s.With(t).Cluster("stack"), tf.With(t)) })
	}
}

func checkWorkloads(t *testing.T, c *harness.Cluster, _ *harness.Tofu) {
	for _, w := range []struct{ namespace, app, node, role string }{
		{"serverless", "irsa", "fargate-ip-", "irsa"},
		{"default", "chart", "ip-", "pod-identity"},
	} {
		pod := c.AwaitPods(w.namespace, "app="+w.app, 1)[0]
		who := c.Exec(w.namespace, pod.Name, "whoami").Must()
		if !strings.HasPrefix(pod.Spec.NodeName, w.node) || !strings.Contains(who, ":assumed-role/"+w.role+"/") {
			t.Errorf("%s runs on %s as %s", pod.Name, pod.Spec.NodeName, who)
		}
	}
}

// checkEtcd reads etcd's database and write-ahead log on the member's disk.
func checkEtcd(t *testing.T, c *harness.Cluster, _ *harness.Tofu) {
	const helmSecretType = "helm.sh/release.v1"
	files := c.EtcdFiles()
	for text, inClear := range map[string]bool{secret: false, helmSecretType: false, reversed: true} {
		if bytes.Contains(files, []byte(text)) != inClear {
			t.Errorf("whether etcd's files hold %s should be %t", text, inClear)
		}
	}
}

func checkChanges(t *testing.T, c *harness.Cluster, tf *harness.Tofu) {
	tf.Variables["changed"] = "true"
	for _, change := range tf.Plan("changes.plan") {
		// The module makes its pause again for each version, and has a resource for each tag of the cluster security group.
		remade := strings.HasPrefix(change.Address, "module.eks.time_sleep.") || strings.HasPrefix(change.Address, "module.eks.aws_ec2_tag.")
		if change.Action != "update" && !remade {
			t.Errorf("the plan would %s %s", change.Action, change.Address)
		}
	}
	tf.Apply("changes.plan")
	tf.RequireEmptyPlan()

	cluster, group := c.Describe(), c.Nodegroup(tf.Output("nodegroup"))
	if *cluster.Version != "1.34" || cluster.Tags["added"] != "yes" || cluster.Tags["removed"] != "" || *group.ScalingConfig.MaxSize != 3 {
		t.Errorf("the cluster has version %s and tags %v, and its group a maximum of %d", *cluster.Version, cluster.Tags, *group.ScalingConfig.MaxSize)
	}
	kubelets := c.Kubectl("get", "nodes", "-l", "stage=second", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	if !strings.HasPrefix(kubelets, "v1.34.") || strings.Contains(kubelets, " ") {
		t.Errorf("the nodes with the new label run %q", kubelets)
	}
	c.AwaitPods("kube-system", "k8s-app=kube-dns", 1)
}

func checkDrift(t *testing.T, c *harness.Cluster, tf *harness.Tofu) {
	group := tf.Output("nodegroup")
	_, err := c.EKS().UpdateNodegroupConfig(t.Context(), &eks.UpdateNodegroupConfigInput{
		ClusterName: &c.Name, NodegroupName: &group, Labels: &types.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"stray": "label"}},
	})
	harness.Check(t, err)
	c.AwaitNodegroup(group)
	_, err = c.EKS().DeletePodIdentityAssociation(t.Context(), &eks.DeletePodIdentityAssociationInput{ClusterName: &c.Name, AssociationId: new(tf.Output("association"))})
	harness.Check(t, err)
	c.AWS("logs", "put-retention-policy", "--log-group-name", "/aws/eks/stack/cluster", "--retention-in-days", "1")
	c.AWS("ec2", "create-tags", "--resources", *c.Describe().ResourcesVpcConfig.VpcId, "--tags", "Key=stray,Value=tag")

	changes := tf.Plan("repair.plan")
	for _, want := range []harness.Change{
		{Address: nodegroupAddress, Action: "update"},
		{Address: associationAddress, Action: "create"},
		{Address: "module.eks.aws_cloudwatch_log_group.this[0]", Action: "update"},
		{Address: "module.vpc.aws_vpc.this[0]", Action: "update"},
	} {
		if !slices.Contains(changes, want) {
			t.Errorf("the plan would not %s %s: %v", want.Action, want.Address, changes)
		}
	}
	tf.Apply("repair.plan")
}
