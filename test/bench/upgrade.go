package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

const fromMinor, toMinor = "1.33", "1.34"

func init() {
	benchmarks["upgrade"] = benchUpgrade
	benchmarks["rollout"] = benchRollout
}

func finishUpdate(t harness.T, u harness.Update) {
	poll(t, "the update to end", func() bool { return !u.Running() })
	u.Await(types.UpdateStatusSuccessful)
}

// benchUpgrade takes turns with its baseline, so that a busy spell on the host slows both.
func benchUpgrade(t harness.T) {
	s := harness.Start(t)
	s.Slipway("quota", "set", "ec2.vpcs", "1000") // the harness makes one for each cluster
	s.Slipway("quota", "set", "ec2.internet-gateways", "1000")
	var created, upgraded samples
	for run := range *runs + 1 {
		fresh := s.Cluster(fmt.Sprint("fresh", run))
		input := s.ClusterInput(fresh.Name)
		harness.AtVersion(toMinor)(input)
		created.time(func() {
			_, err := s.EKS().CreateCluster(context.Background(), input)
			harness.Check(t, err)
			poll(t, "ACTIVE", func() bool { return fresh.Describe().Status == types.ClusterStatusActive })
		})
		fresh.Delete()
		old := s.CreateCluster(fmt.Sprint("old", run), harness.AtVersion(fromMinor), func(in *eks.CreateClusterInput) {
			in.ResourcesVpcConfig = input.ResourcesVpcConfig
		})
		upgraded.time(func() { finishUpdate(t, old.BeginUpgrade(toMinor)) })
		old.Delete()
	}
	// The first run assembles this binary's base layer.
	compare("UpdateClusterVersion to Successful", upgraded[1:], "CreateCluster to ACTIVE", created[1:])
}

func benchRollout(t harness.T) {
	var times samples
	for range *runs {
		harness.Check(t, scoped(func(t harness.T) {
			s := harness.Start(t)
			s.LoadApp()
			c := s.CreateCluster("demo", harness.AtVersion(fromMinor))
			c.CreateNodegroup("web", 3)
			c.DeployGuarded("web", 3, 1)
			finishUpdate(t, c.BeginUpgrade(toMinor))
			times.time(func() { finishUpdate(t, c.BeginRollout("web", eks.UpdateNodegroupVersionInput{})) })
		}))
	}
	report("Rollout of three nodes in two zones, with a Deployment and a budget", times)
}
