package main

import (
	"context"
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["addon"] = benchAddon }

func benchAddon(t harness.T) {
	ctx := context.Background()
	c := harness.Start(t).Up("demo", "--nodes", "1")
	address := c.Kubectl("get", "service", "kube-dns", "--namespace", "kube-system", "-o", "jsonpath={.spec.clusterIP}")
	name, manifest := aws.String("coredns"), corednsManifest(t, netip.MustParseAddr(address))
	remove := func() {
		c.KubectlCommand("delete", "--ignore-not-found", "-f", "-").WithStdin(manifest).Must()
		c.AwaitPods("kube-system", "k8s-app=kube-dns", 0)
	}
	status := func() types.AddonStatus {
		out, err := c.EKS().DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: &c.Name, AddonName: name})
		if harness.ErrorCode(err) == "ResourceNotFoundException" {
			return ""
		}
		harness.Check(t, err)
		return out.Addon.Status
	}
	c.AwaitPods("kube-system", "k8s-app=kube-dns", 2) // so that the node has the image

	var applied, created samples
	for range *runs {
		remove()
		applied.time(func() {
			c.Apply(manifest)
			c.Kubectl("rollout", "status", "--namespace", "kube-system", "deployment/coredns")
		})
		remove()
		created.time(func() {
			_, err := c.EKS().CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: &c.Name, AddonName: name})
			harness.Check(t, err)
			poll(t, "ACTIVE", func() bool { return status() == types.AddonStatusActive })
		})
		_, err := c.EKS().DeleteAddon(ctx, &eks.DeleteAddonInput{ClusterName: &c.Name, AddonName: name})
		harness.Check(t, err)
		poll(t, "the add-on to go", func() bool { return status() == "" })
	}
	compare("CreateAddon of coredns to ACTIVE", created, "kubectl apply and rollout status", applied)
}

// corednsManifest is what CreateAddon applies.
func corednsManifest(t harness.T, address netip.Addr) string {
	catalog, err := bundle.Builtin()
	harness.Check(t, err)
	version, _ := catalog["coredns"].DefaultVersion(pinned.DefaultMinor)
	objects, err := catalog["coredns"].Render(bundle.Input{
		Version: version, Namespace: "kube-system",
		Cluster: bundle.Cluster{Version: pinned.DefaultMinor, DNSAddress: address},
	})
	harness.Check(t, err)
	var manifest strings.Builder
	for _, object := range objects {
		harness.Check(t, json.NewEncoder(&manifest).Encode(object))
	}
	return manifest.String()
}
