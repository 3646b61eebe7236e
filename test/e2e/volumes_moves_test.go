//go:build slow

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestVolumesFollowTheirPodsWithinAZone(t *testing.T) {
	l := newVolumeLab(t, harness.Start(t))
	l.permitDriver()
	l.AwaitPods("default", "app=store", 1)
	l.Exec("default", "store-0", "write", "/data/note", "kept").Must()

	// The cluster's own class gives ext4, which some hosts can grow only while it is not mounted.
	example, err := os.ReadFile(filepath.Join(harness.Repository(t), "examples", "volumes", "statefulset.yaml"))
	harness.Check(t, err)
	_, statefulSet, _ := strings.Cut(string(example), "---\n")
	l.Kubectl("patch", "storageclass", "gp2", "-p", `{"allowVolumeExpansion":true}`)
	l.Apply(strings.NewReplacer(": store", ": old", "gp3", "gp2").Replace(statefulSet))
	l.outgrow("old")
	l.awaitOutput("2Gi", "get", "pvc", "data-old-0", "-o", "jsonpath={.status.allocatedResources.storage}")

	before := l.AwaitNodes(1)[0]
	l.BeginRollout("nodes", nextTemplateVersion(l.Cluster, "nodes")).Await(types.UpdateStatusSuccessful)
	l.requireData("store")
	l.requireGrown("old")
	after := l.AwaitNodes(1)[0]
	if after.Name == before.Name {
		t.Fatalf("the rollout kept %s", before.Name)
	}
	l.Slipway("machine", "kill", filepath.Base(after.Spec.ProviderID))
	l.awaitOutput("1", "get", "pod", "store-0", "-o", "jsonpath={.status.containerStatuses[0].restartCount}")
	l.requireData("store")

	l.CreateNodegroup("elsewhere", 1, func(in *eks.CreateNodegroupInput) { in.Subnets = in.Subnets[1:] })
	l.Kubectl("cordon", after.Name)
	l.Kubectl("delete", "pod", "store-0")
	l.awaitOutput("node affinity", "describe", "pods", "-l", "app=store")

	l.Kubectl("delete", "statefulset,pvc", "--all")
	harness.Eventually(t, "the volumes to go", func() error {
		files, _ := filepath.Glob(filepath.Join(l.DataDir, "volumes", "*"))
		return harness.Equal(len(l.volumes())+l.loopDevices()+len(files), 0)
	})
}

func TestAVolumeFollowsItsPodToAnotherHost(t *testing.T) {
	site := harness.StartHosts(t, 2)
	l := newVolumeLab(t, site.Hosts[0].Server)
	l.permitDriver()
	pod := l.AwaitPods("default", "app=store", 1)[0]
	l.Exec("default", pod.Name, "write", "/data/note", "kept").Must()
	from := hostOfPod(t, l.Cluster, pod)

	l.CreateNodegroup("others", 1, harness.InOneZone)
	l.Kubectl("cordon", pod.Spec.NodeName)
	l.Kubectl("delete", "pod", pod.Name)
	l.requireData("store")
	if to := hostOfPod(t, l.Cluster, l.AwaitPods("default", "app=store", 1)[0]); to == from {
		t.Fatalf("the pod stayed on %s", from)
	}
	harness.Eventually(t, from+" to delete its file", func() error {
		files, _ := filepath.Glob(filepath.Join(site.Host(from).DataDir, "volumes", "*"))
		return harness.Equal(len(files), 0)
	})
}
