package elbv2_test

import (
	"slices"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/elb/elbtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestABalancersLife(t *testing.T) {
	s := elbtest.New(t)
	c, ctx := sdk.NewFromConfig(s.Root(t)), t.Context()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	made, err := c.CreateLoadBalancer(ctx, &sdk.CreateLoadBalancerInput{Name: new("web"), Type: "network", Scheme: "internal", Subnets: s.Subnets[:1]})
	check(made, err)
	grouped, err := c.CreateTargetGroup(ctx, &sdk.CreateTargetGroupInput{Name: new("web"), Protocol: "TCP", Port: new(int32(30080)), VpcId: &s.VPC})
	check(grouped, err)
	balancer, group := made.LoadBalancers[0].LoadBalancerArn, grouped.TargetGroups[0].TargetGroupArn
	targets := []types.TargetDescription{{Id: &s.Instances[0]}, {Id: &s.Instances[1], Port: new(int32(81))}}
	check(c.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: group, Targets: targets}))
	wantHealth := func(want ...types.TargetHealthStateEnum) {
		t.Helper()
		out, err := c.DescribeTargetHealth(ctx, &sdk.DescribeTargetHealthInput{TargetGroupArn: group})
		check(out, err)
		var got []types.TargetHealthStateEnum
		for _, d := range out.TargetHealthDescriptions {
			got = append(got, d.TargetHealth.State)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the targets are %q, want %q", got, want)
		}
	}
	wantHealth("unused", "unused")
	listened, err := c.CreateListener(ctx, &sdk.CreateListenerInput{
		LoadBalancerArn: balancer, Protocol: "TCP", Port: new(int32(80)), DefaultActions: []types.Action{{Type: "forward", TargetGroupArn: group}},
	})
	check(listened, err)
	wantHealth("initial", "unused")
	s.ReportHealth(t, fleet.Healthy, "")
	check(c.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupArn: group, Targets: targets[1:]}))
	wantHealth("healthy")

	check(c.ModifyListener(ctx, &sdk.ModifyListenerInput{ListenerArn: listened.Listeners[0].ListenerArn, Port: new(int32(8000))}))
	check(c.ModifyTargetGroup(ctx, &sdk.ModifyTargetGroupInput{TargetGroupArn: group, HealthCheckProtocol: "HTTP", HealthCheckPort: new("10256")}))
	check(c.ModifyTargetGroupAttributes(ctx, &sdk.ModifyTargetGroupAttributesInput{
		TargetGroupArn: group, Attributes: []types.TargetGroupAttribute{{Key: new("proxy_protocol_v2.enabled"), Value: new("true")}},
	}))
	b := s.Published(t)[0]
	if h := b.Pools[0].Check; b.Listeners[0] != (fleet.Listener{Port: 8000, Pool: *group, Header: fleet.ProxyV2}) || h.Port != 10256 || h.Path != "/" || h.LastCode != 399 {
		t.Errorf("published %+v", b)
	}

	_, err = c.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: group})
	gatewaytest.Refused(t, err, "ResourceInUse", "web")
	s.Client.Refused("DependencyViolation", "ELB net/web/", "DeleteVpc", "VpcId="+s.VPC)
	check(c.DeleteLoadBalancer(ctx, &sdk.DeleteLoadBalancerInput{LoadBalancerArn: balancer}))
	check(c.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: group}))
	_, err = c.DescribeListeners(ctx, &sdk.DescribeListenersInput{ListenerArns: []string{*listened.Listeners[0].ListenerArn}})
	if gatewaytest.Refused(t, err, "ListenerNotFound"); len(s.Published(t)) > 0 {
		t.Error("the hosts still run the balancer")
	}
}

func TestRefusalsAndTags(t *testing.T) {
	s := elbtest.New(t)
	c := s.Client.For("elasticloadbalancing", "2015-12-01")
	create := func(name string, subnet int) []string {
		return []string{"Name=" + name, "Type=network", "Scheme=internal", "SubnetMappings.member.1.SubnetId=" + s.Subnets[subnet]}
	}
	newBalancer := func(name string) string {
		return c.Call("CreateLoadBalancer", create(name, 0)...).Get("CreateLoadBalancerResult/LoadBalancers/LoadBalancerArn")
	}
	c.Refused("NotImplemented", "Application Load Balancer", "CreateLoadBalancer", "Name=web")
	c.Refused("NotImplemented", "AllocationId", "CreateLoadBalancer", append(create("web", 0), "SubnetMappings.member.1.AllocationId=eipalloc-1")...)
	c.Refused("LoadBalancerNotFound", "web", "DescribeLoadBalancers", "Names.member.1=web")
	web, other := newBalancer("web"), newBalancer("other")
	if again := newBalancer("web"); again != web {
		t.Errorf("the same request made %s and %s", web, again)
	}
	c.Refused("DuplicateLoadBalancerName", "web", "CreateLoadBalancer", create("web", 1)...)
	s.Client.For("elasticloadbalancing", "2012-06-01").Refused("LoadBalancerNotFound", "no ACTIVE", "DescribeLoadBalancers", "LoadBalancerNames.member.1=web")

	settings := func(more ...string) []string { return append(more, "Name=g", "Port=80", "VpcId="+s.VPC) }
	c.Refused("NotImplemented", "UDP", "CreateTargetGroup", settings("Protocol=UDP")...)
	c.Refused("NotImplemented", "TargetType ip", "CreateTargetGroup", settings("Protocol=TCP", "TargetType=ip")...)
	c.Refused("ValidationError", "TCP health checks", "CreateTargetGroup", settings("Protocol=TCP", "HealthCheckPath=/")...)
	c.Refused("ValidationError", "HealthCheckPort", "CreateTargetGroup", settings("Protocol=TCP", "HealthCheckPort=http")...)
	group := c.Call("CreateTargetGroup", settings("Protocol=TCP")...).Get("CreateTargetGroupResult/TargetGroups/TargetGroupArn")
	c.Refused("InvalidTarget", "i-1", "RegisterTargets", "TargetGroupArn="+group, "Targets.member.1.Id=i-1")

	listen := func(balancer, protocol string) []string {
		return []string{"LoadBalancerArn=" + balancer, "Protocol=" + protocol, "Port=80", "DefaultActions.member.1.Type=forward", "DefaultActions.member.1.TargetGroupArn=" + group}
	}
	c.Refused("NotImplemented", "TLS", "CreateListener", listen(web, "TLS")...)
	listener := c.Call("CreateListener", listen(web, "TCP")...).Get("CreateListenerResult/Listeners/ListenerArn")
	c.Refused("TargetGroupAssociationLimit", "web", "CreateListener", listen(other, "TCP")...)

	attribute := func(key string) []string {
		return []string{"LoadBalancerArn=" + web, "Attributes.member.1.Key=" + key, "Attributes.member.1.Value=true"}
	}
	c.Refused("NotImplemented", "access_logs.s3.enabled", "ModifyLoadBalancerAttributes", attribute("access_logs.s3.enabled")...)
	c.Call("ModifyLoadBalancerAttributes", attribute("deletion_protection.enabled")...)
	c.Refused("OperationNotPermitted", "deletion protection", "DeleteLoadBalancer", "LoadBalancerArn="+web)

	for _, arn := range []string{web, group, listener} {
		resource := "ResourceArns.member.1=" + arn
		c.Call("AddTags", resource, "Tags.member.1.Key=a", "Tags.member.2.Key=b")
		c.Call("RemoveTags", resource, "TagKeys.member.1=a")
		c.Call("DescribeTags", resource).Expect("DescribeTagsResult/TagDescriptions", "Tags/Key=b")
	}
}
