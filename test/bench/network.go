package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["network"] = benchNetwork }

// benchNetwork times from the start of the API call to the first connection between two nodes that the new rule lets through.
func benchNetwork(t harness.T) {
	c := harness.Start(t).CreateCluster("demo")
	c.CreateNodegroup("nodes", 2)
	var workers, addresses []string
	for _, m := range c.Machines() {
		if m.Kind == "worker" {
			workers, addresses = append(workers, m.ID), append(addresses, m.Address)
		}
	}
	group := *c.Describe().ResourcesVpcConfig.ClusterSecurityGroupId
	change := func(action, protocol, port string) {
		const p = "IpPermissions.1."
		c.EC2(action+"SecurityGroupIngress", url.Values{
			"GroupId": {group}, p + "IpProtocol": {protocol}, p + "FromPort": {port}, p + "ToPort": {port}, p + "Groups.1.GroupId": {group},
		}, nil)
	}
	change("Authorize", "tcp", "443")
	change("Revoke", "-1", "-1")

	enterMachine(t, c, workers[0])
	connects := func(timeout time.Duration) bool {
		conn, err := net.DialTimeout("tcp4", addresses[1]+":10250", timeout)
		return err == nil && conn.Close() == nil
	}
	var call, inForce samples
	for range 10 * *runs {
		poll(t, "the kubelet's port to close", func() bool { return !connects(100 * time.Millisecond) })
		inForce.time(func() {
			call.time(func() { change("Authorize", "tcp", "10250") })
			for deadline := time.Now().Add(harness.Patience); !connects(2 * time.Millisecond); {
				if time.Now().After(deadline) {
					t.Fatalf("the rule let nothing through")
				}
			}
		})
		change("Revoke", "tcp", "10250")
	}
	compare("A new security group rule, until a connection gets through", inForce, "the API call alone", call)
}

// enterMachine moves this goroutine's own sockets to a machine's network, for as long as the goroutine lives.
func enterMachine(t harness.T, c *harness.Cluster, id string) {
	var boot struct{ PID int }
	record, err := os.ReadFile(filepath.Join(c.DataDir, "machines", id, "boot.json"))
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(record, &boot))
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", boot.PID))
	harness.Check(t, err)
	runtime.LockOSThread()
	harness.Check(t, unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
	harness.Check(t, namespace.Close())
}
