package main

import (
	"strconv"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["fargate"] = benchFargate }

// benchFargate takes turns with its baseline, so that a busy spell on the host slows both.
func benchFargate(t harness.T) {
	c := harness.Start(t).CreateCluster("demo")
	c.LoadApp()
	c.CreateFargateProfile("timed", c.Namespace("fargate"))
	run := func(namespace string) {
		c.Kubectl("run", "app", "-n", namespace, "--image", harness.AppImage)
		c.Kubectl("wait", "pod/app", "-n", namespace, "--for=jsonpath={.status.phase}=Running", "--timeout=3m")
	}
	var onFargate, onNode samples
	for i := range *runs + 1 {
		group := "timed-" + strconv.Itoa(i)
		onNode.time(func() {
			c.BeginNodegroup(group, 1)
			run("default")
		})
		c.Kubectl("delete", "pod/app")
		c.DeleteNodegroup(group)

		onFargate.time(func() { run("fargate") })
		c.Kubectl("delete", "pod/app", "-n", "fargate")
		c.AwaitNodes(0)
	}
	// The first run assembles this binary's base layer and system images.
	compare("A Fargate pod, from its creation to Running", onFargate[1:], "a new node's first pod, from CreateNodegroup", onNode[1:])
}
