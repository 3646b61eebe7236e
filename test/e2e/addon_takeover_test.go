//go:build slow

package e2e

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestSelfManagedAddons(t *testing.T) {
	s := harness.Start(t)
	c := s.CreateCluster("plain")
	dns, cni := addonOf(t, c, "coredns"), addonOf(t, c, "vpc-cni")
	const names, defaults = ".items[*].metadata.name", "coredns aws-node kube-proxy"
	dns.has(defaults, names, "deployments,daemonsets")
	uid := dns.field(".metadata.uid", "deployment/coredns")

	// An edited copy is not taken over, and not deleted with the add-on that failed to.
	dns.kubectl("scale", "deployment/coredns", "--replicas=3")
	dns.create(eks.CreateAddonInput{})
	dns.settles(types.AddonStatusCreateFailed, "ConfigurationConflict", ".spec.replicas")
	dns.delete(false)
	dns.goes()
	dns.has("3", ".spec.replicas", "deployment/coredns")

	dns.create(eks.CreateAddonInput{ResolveConflicts: types.ResolveConflictsOverwrite, ConfigurationValues: new("podDisruptionBudget: {enabled: false}")})
	dns.settles(types.AddonStatusDegraded)
	dns.has("2", ".spec.replicas", "deployment/coredns")
	dns.has(uid, ".metadata.uid", "deployment/coredns")
	dns.gets("", names, "poddisruptionbudgets")

	cni.create(eks.CreateAddonInput{})
	cni.settles(types.AddonStatusActive)
	cni.delete(false)
	cni.goes()
	s.Stop()
	s.Serve()
	dns.gets(fmt.Sprint(awaitExecutorEpoch(t, c, 2)), epochPath, "deployment/coredns")
	cni.has("coredns kube-proxy", names, "deployments,daemonsets")

	c.Delete()
	c = s.CreateCluster("plain")
	listed, err := s.EKS().ListAddons(t.Context(), &eks.ListAddonsInput{ClusterName: &c.Name})
	if err != nil || len(listed.Addons) > 0 {
		t.Fatalf("the new cluster has the add-ons %+v, %v", listed, err)
	}
	dns.has(defaults, names, "deployments,daemonsets")
	dns.has("coredns", names, "poddisruptionbudgets")
}
