package main

import (
	"flag"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	podsPerNode = 10
	rest        = 20 * time.Second
)

var (
	scaleClusters = flag.Int("clusters", 20, "the size of scale-clusters")
	scaleNodes    = flag.Int("nodes", 50, "the size of scale-nodes, with ten pods on each")
	scaleService  = flag.Bool("service", false, "put a Service before the pods of scale-nodes, so that every node programs every pod")
)

func init() {
	benchmarks["scale-clusters"] = benchScaleClusters
	benchmarks["scale-nodes"] = benchScaleNodes
}

// growth is what a step cost the server and all its machines.
type growth struct {
	units     int
	wall, cpu time.Duration
	serverCPU time.Duration
	ownMB     float64
	after     process // the total once it was done
}

func grow(t harness.T, s *harness.Server, what string, units int, step func()) growth {
	pid := s.Process().PID()
	before, serverBefore, began := family(t, pid), cpuTime(t, pid), time.Now()
	step()
	g := growth{units: units, wall: time.Since(began), serverCPU: cpuTime(t, pid) - serverBefore}
	after := family(t, pid)
	g.after = total(after)
	g.cpu, g.ownMB = g.after.cpu-total(before).cpu, g.after.ownMB-total(before).ownMB
	report(fmt.Sprintf("Adding %d %s", units, what), fmt.Sprintf("%s, %s of CPU, %.0f MB", rounded(g.wall), rounded(g.cpu), g.ownMB))
	report("  of a core", busiest(before, after, g.wall))
	return g
}

// compareGrowth prints what one unit cost at the full size, beside a tenth of it.
func compareGrowth(units string, full, tenth growth) {
	report(fmt.Sprintf("For each of %d %s, beside each of %d", full.units, units, tenth.units), "")
	ratio := float64(tenth.units) / float64(full.units)
	for _, row := range []struct {
		what        string
		full, tenth time.Duration
	}{{"time", full.wall, tenth.wall}, {"CPU of the server and its machines", full.cpu, tenth.cpu}, {"CPU of the server alone", full.serverCPU, tenth.serverCPU}} {
		report("  "+row.what, fmt.Sprintf("%s beside %s: %.2f",
			rounded(row.full/time.Duration(full.units)), rounded(row.tenth/time.Duration(tenth.units)), ratio*float64(row.full)/float64(row.tenth)))
	}
	report("  memory", fmt.Sprintf("%.1f MB beside %.1f MB: %.2f", full.ownMB/float64(full.units), tenth.ownMB/float64(tenth.units), ratio*full.ownMB/tenth.ownMB))
	report("  the host limits in use at the full size", fmt.Sprintf("%.1f GB, %d PIDs, %d inotify instances", full.after.ownMB/1000, full.after.threads, full.after.inotify))
}

func benchScaleClusters(t harness.T) {
	measure := func(count int) (g growth) {
		harness.Check(t, scoped(func(t harness.T) {
			s := harness.Start(t)
			s.CreateCluster("warm").Delete()
			g = grow(t, s, "clusters", count, func() { createClusters(s, nil, count) })
		}))
		return g
	}
	tenth := measure(*scaleClusters / 10)
	compareGrowth("clusters", measure(*scaleClusters), tenth)
}

func benchScaleNodes(t harness.T) {
	measure := func(count int) (nodes, pods growth) {
		harness.Check(t, scoped(func(t harness.T) {
			s := harness.Start(t)
			c := s.CreateCluster("demo")
			s.LoadApp()
			subnets := wideSubnets(c)
			nodes = grow(t, s, "nodes", count, func() {
				c.BeginNodegroup("nodes", int32(count), func(in *eks.CreateNodegroupInput) { in.Subnets = subnets })
				awaitCount(t, c, count, "daemonset/kube-proxy", "--namespace=kube-system", "--output=jsonpath={.status.numberReady}")
				c.AwaitNodegroup("nodes")
			})
			manifest := harness.AppDeployment
			if *scaleService {
				manifest = harness.AppManifest
			}
			pods = grow(t, s, "pods", podsPerNode*count, func() {
				c.Apply(manifest("app", podsPerNode*count))
				awaitCount(t, c, podsPerNode*count, "deployment/app", "--output=jsonpath={.status.readyReplicas}")
			})
			before := family(t, s.Process().PID())
			time.Sleep(rest)
			report("  of a core, once they run", busiest(before, family(t, s.Process().PID()), rest))
		}))
		return nodes, pods
	}
	fewNodes, fewPods := measure(*scaleNodes / 10)
	nodes, pods := measure(*scaleNodes)
	compareGrowth("nodes", nodes, fewNodes)
	compareGrowth("pods", pods, fewPods)
}

// wideSubnets are public like the cluster's own, with room for the addresses that every node sets aside for its pods.
func wideSubnets(c *harness.Cluster) (ids []string) {
	own := c.Describe().ResourcesVpcConfig
	var found struct {
		Table  string `xml:"routeTableSet>item>routeTableId"`
		Subnet string `xml:"subnet>subnetId"`
	}
	c.EC2("DescribeRouteTables", url.Values{"Filter.1.Name": {"association.subnet-id"}, "Filter.1.Value.1": {own.SubnetIds[0]}}, &found)
	for i, zone := range []string{"a", "b"} {
		block := fmt.Sprintf("10.0.%d.0/18", 64*(i+1))
		c.EC2("CreateSubnet", url.Values{"VpcId": {*own.VpcId}, "CidrBlock": {block}, "AvailabilityZone": {testenv.Region + zone}}, &found)
		c.EC2("AssociateRouteTable", url.Values{"RouteTableId": {found.Table}, "SubnetId": {found.Subnet}}, nil)
		c.EC2("ModifySubnetAttribute", url.Values{"SubnetId": {found.Subnet}, "MapPublicIpOnLaunch.Value": {"true"}}, nil)
		ids = append(ids, found.Subnet)
	}
	return ids
}

// awaitCount waits for as long as a number that kubectl prints keeps rising.
func awaitCount(t harness.T, c *harness.Cluster, want int, get ...string) {
	for best, rose := 0, time.Now(); best < want; time.Sleep(time.Second) {
		if n, _ := strconv.Atoi(c.KubectlCommand(append([]string{"get"}, get...)...).Try().Stdout); n > best {
			best, rose = n, time.Now()
		} else if time.Since(rose) > 2*harness.Patience {
			t.Fatalf("%s stays at %d of %d", get[0], best, want)
		}
	}
}
