package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["takeover"] = benchTakeover }

// benchTakeover times a successor's first write to the cluster: the stamp of its epoch on an add-on's object.
func benchTakeover(t harness.T) {
	site := harness.StartHosts(t, 3)
	c := site.Hosts[0].CreateCluster("demo")
	_, err := c.EKS().CreateAddon(context.Background(), &eks.CreateAddonInput{ClusterName: &c.Name, AddonName: new("kube-proxy")})
	harness.Check(t, err)
	poll(t, "the add-on", func() bool {
		out, err := c.EKS().DescribeAddon(context.Background(), &eks.DescribeAddonInput{ClusterName: &c.Name, AddonName: new("kube-proxy")})
		return err == nil && out.Addon.Status != types.AddonStatusCreating
	})

	var leased, acted samples
	for range *runs {
		old := c.Overview().Executor
		dead := site.Host(old.Host)
		c = site.Others(dead)[0].Cluster(c.Name)
		acted.time(func() {
			leased.time(func() {
				dead.Kill()
				poll(t, "a new epoch", func() bool {
					return site.Database.Has(fmt.Sprint("leases WHERE resource IN (SELECT id FROM eks_clusters) AND epoch > ", old.Epoch))
				})
			})
			poll(t, "the new epoch's stamp", func() bool {
				return c.KubectlCommand("get", "-n", "kube-system", "daemonset/kube-proxy", "--request-timeout=2s",
					"-o", `jsonpath={.metadata.annotations.eks\.slipway\.internal/epoch}`).Try().Stdout == fmt.Sprint(old.Epoch+1)
			})
		})
		dead.Restart()
	}
	report("kill -9 of the executor's server to another's holding the lease", leased)
	report("  and to its first write to the cluster", acted)
}
