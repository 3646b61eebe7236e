package main

import (
	"context"
	"fmt"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["volumes"] = benchVolumes }

// claimPod has the claim first, as a StatefulSet does. The scheduler backs off from a pod whose claim is missing.
const claimPod = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[1]s}
spec: {storageClassName: gp2, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: %[1]s}
spec:
  containers: [{name: app, image: %[2]q, volumeMounts: [{name: data, mountPath: /data}]}]
  volumes: [{name: data, %[3]s}]
`

// benchVolumes gives both pods a claim to create. The one that nothing uses stays Pending.
func benchVolumes(t harness.T) {
	c := harness.Start(t).CreateCluster("demo")
	c.Role("test-node", harness.TrustPolicy("ec2.amazonaws.com"), "service-role/AmazonEBSCSIDriverPolicy")
	// The driver's pod reaches the node's role only with a hop limit of 2.
	c.EC2("CreateLaunchTemplate", url.Values{"LaunchTemplateName": {"nodes"}, "LaunchTemplateData.MetadataOptions.HttpPutResponseHopLimit": {"2"}}, nil)
	c.CreateNodegroup("nodes", 1, func(in *eks.CreateNodegroupInput) {
		in.LaunchTemplate = &types.LaunchTemplateSpecification{Name: new("nodes")}
	})
	c.LoadApp()
	_, err := c.EKS().CreateAddon(context.Background(), &eks.CreateAddonInput{ClusterName: &c.Name, AddonName: new("aws-ebs-csi-driver")})
	harness.Check(t, err)
	c.AwaitPods("kube-system", "app.kubernetes.io/name=aws-ebs-csi-driver", 2)
	run := func(name, volume string) func() {
		return func() {
			c.Apply(fmt.Sprintf(claimPod, name, harness.AppImage, volume))
			c.Kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/"+name)
		}
	}
	run("first", "emptyDir: {}")()
	var with, without samples
	for i := range *runs {
		name := fmt.Sprint("with-", i)
		with.time(run(name, "persistentVolumeClaim: {claimName: "+name+"}"))
		without.time(run(fmt.Sprint("without-", i), "emptyDir: {}"))
	}
	compare("A pod with a new claim, until it is Ready", with, "a pod with an emptyDir", without)
}
