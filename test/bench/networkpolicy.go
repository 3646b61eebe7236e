package main

import (
	"context"
	"net"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["network-policy"] = benchNetworkPolicy }

const denyIngress = `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny}
spec: {podSelector: {}, policyTypes: [Ingress]}
`

// benchNetworkPolicy times from the start of kubectl to the first connection from another node that the policy stops.
func benchNetworkPolicy(t harness.T) {
	c := harness.Start(t).CreateCluster("demo")
	_, err := c.EKS().CreateAddon(context.Background(), &eks.CreateAddonInput{
		ClusterName: &c.Name, AddonName: new("vpc-cni"), ConfigurationValues: new(`{"enableNetworkPolicy": "true"}`), ResolveConflicts: types.ResolveConflictsOverwrite,
	})
	harness.Check(t, err)
	c.LoadApp()
	c.CreateNodegroup("nodes", 2)
	c.Apply(harness.AppManifest("web", 1))
	pod := c.AwaitPods("default", "app=web", 1)[0]
	c.Kubectl("rollout", "status", "-n", "kube-system", "daemonset/aws-node")

	// Only the prober's thread leaves for the other node, since kubectl must stay where the endpoint is.
	want, reached := make(chan bool), make(chan struct{})
	defer close(want)
	machines := c.Machines()
	go func() {
		for _, m := range machines {
			if m.Kind == "worker" && m.Address != pod.Status.HostIP {
				enterMachine(t, c, m.ID)
			}
		}
		for open := range want {
			poll(t, "the policy to change what passes", func() bool {
				conn, err := net.DialTimeout("tcp4", pod.Status.PodIP+":8080", 20*time.Millisecond)
				return open == (err == nil && conn.Close() == nil)
			})
			reached <- struct{}{}
		}
	}()
	var call, inForce samples
	for range 3 * *runs {
		want <- true
		<-reached
		inForce.time(func() {
			call.time(func() { c.Apply(denyIngress) })
			want <- false
			<-reached
		})
		c.Kubectl("delete", "networkpolicy", "deny")
	}
	compare("A new NetworkPolicy, until a connection is stopped", inForce, "kubectl apply alone", call)
}
