package harness

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// AtVersion is an edit for CreateCluster.
func AtVersion(minor string) func(*eks.CreateClusterInput) {
	return func(in *eks.CreateClusterInput) { in.Version = &minor }
}

// InOneZone is an edit for CreateNodegroup. It halves the surge of a rollout.
func InOneZone(in *eks.CreateNodegroupInput) { in.Subnets = in.Subnets[:1] }

// Update is a handle on an update of a cluster or of one of its node groups.
type Update struct {
	cluster *Cluster
	request eks.DescribeUpdateInput
}

// BeginUpgrade is UpdateClusterVersion.
func (c *Cluster) BeginUpgrade(minor string) Update {
	c.t.Helper()
	out, err := c.EKS().UpdateClusterVersion(context.Background(), &eks.UpdateClusterVersionInput{Name: &c.Name, Version: &minor})
	Check(c.t, err)
	return Update{c, eks.DescribeUpdateInput{Name: &c.Name, UpdateId: out.Update.Id}}
}

// BeginConfiguring is UpdateClusterConfig. It fills in the request's name.
func (c *Cluster) BeginConfiguring(in eks.UpdateClusterConfigInput) Update {
	c.t.Helper()
	in.Name = &c.Name
	out, err := c.EKS().UpdateClusterConfig(context.Background(), &in)
	Check(c.t, err)
	return Update{c, eks.DescribeUpdateInput{Name: &c.Name, UpdateId: out.Update.Id}}
}

// BeginEncrypting is AssociateEncryptionConfig.
func (c *Cluster) BeginEncrypting(keyARN string) Update {
	c.t.Helper()
	config := []types.EncryptionConfig{{Resources: []string{"secrets"}, Provider: &types.Provider{KeyArn: &keyARN}}}
	out, err := c.EKS().AssociateEncryptionConfig(context.Background(), &eks.AssociateEncryptionConfigInput{ClusterName: &c.Name, EncryptionConfig: config})
	Check(c.t, err)
	return Update{c, eks.DescribeUpdateInput{Name: &c.Name, UpdateId: out.Update.Id}}
}

// BeginRollout is UpdateNodegroupVersion. It fills in the request's names.
func (c *Cluster) BeginRollout(nodegroup string, in eks.UpdateNodegroupVersionInput) Update {
	c.t.Helper()
	in.ClusterName, in.NodegroupName = &c.Name, &nodegroup
	out, err := c.EKS().UpdateNodegroupVersion(context.Background(), &in)
	Check(c.t, err)
	return Update{c, eks.DescribeUpdateInput{Name: &c.Name, NodegroupName: &nodegroup, UpdateId: out.Update.Id}}
}

// BeginReconfiguring is UpdateNodegroupConfig. It fills in the request's names.
func (c *Cluster) BeginReconfiguring(nodegroup string, in eks.UpdateNodegroupConfigInput) Update {
	c.t.Helper()
	in.ClusterName, in.NodegroupName = &c.Name, &nodegroup
	out, err := c.EKS().UpdateNodegroupConfig(context.Background(), &in)
	Check(c.t, err)
	return Update{c, eks.DescribeUpdateInput{Name: &c.Name, NodegroupName: &nodegroup, UpdateId: out.Update.Id}}
}

// Describe is DescribeUpdate.
func (u Update) Describe() *types.Update {
	u.cluster.t.Helper()
	out, err := u.cluster.EKS().DescribeUpdate(context.Background(), &u.request)
	Check(u.cluster.t, err)
	return out.Update
}

// Running reports whether the update is InProgress.
func (u Update) Running() bool { return u.Describe().Status == types.UpdateStatusInProgress }

// Await waits for the update to end, and requires this status.
func (u Update) Await(want types.UpdateStatus) *types.Update {
	t := u.cluster.t
	t.Helper()
	Eventually(t, "the update to end", func() error { return Equal(u.Running(), false) })
	ended := u.Describe()
	if ended.Status != want {
		t.Fatalf("the %s is %s, want %s: %s", ended.Type, ended.Status, want, asJSON(ended.Errors))
	}
	return ended
}

// The pause before a pod stops is what a real service needs too: other nodes go on sending to it for a moment.
const guardedAppTemplate = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: %[1]s}
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: %[1]s}}}
      containers:
      - name: app
        image: %[4]q
        imagePullPolicy: Never
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
        lifecycle: {preStop: {sleep: {seconds: 4}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[1]s}
spec:
  maxUnavailable: %[3]d
  selector: {matchLabels: {app: %[1]s}}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec:
  selector: {app: %[1]s}
  ports: [{port: 80, targetPort: 8080}]
`

// DeployGuarded runs AppImage on a node group, behind a Service and a disruption budget that allows
// so many pods to be away. All three have the group's name. It returns once the pods are Ready.
func (c *Cluster) DeployGuarded(nodegroup string, replicas, maxUnavailable int) {
	c.t.Helper()
	c.Apply(fmt.Sprintf(guardedAppTemplate, nodegroup, replicas, maxUnavailable, AppImage))
	c.AwaitPods("default", "app="+nodegroup, replicas)
}
