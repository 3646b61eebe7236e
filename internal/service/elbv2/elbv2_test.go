package elbv2_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/elb"
	"github.com/slipway-k8s/slipway/internal/service/elbv2"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheVersionChoosesBetweenTheTwoAPIs(t *testing.T) {
	s := ec2test.New(t)
	s.Serve(t, elb.API(), elbv2.API())
	client := ec2test.NewClient(t, s.Root(t))
	for _, api := range []struct{ version, list, names, message string }{
		{"2012-06-01", "LoadBalancerDescriptions", "LoadBalancerNames", "no ACTIVE Load Balancer named 'web'"},
		{"2015-12-01", "LoadBalancers", "Names", "'[web]' not found"},
	} {
		c := client.For("elasticloadbalancing", api.version)
		if lists := c.Call("DescribeLoadBalancers").All("DescribeLoadBalancersResult/" + api.list); len(lists) != 1 {
			t.Errorf("version %s has %d lists named %s, want 1", api.version, len(lists), api.list)
		}
		c.Refused("LoadBalancerNotFound", api.message, "DescribeLoadBalancers", api.names+".member.1=web")
		c.Refused("NotImplemented", "CreateLoadBalancer", "CreateLoadBalancer")
	}
}
