package elb_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/elb/elbtest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	version = "2012-06-01"
	web     = "LoadBalancerName=web"
)

func creation(subnet string, more ...string) []string {
	const l = "Listeners.member.1."
	return append([]string{web, "Scheme=internal", "Subnets.member.1=" + subnet, l + "Protocol=tcp", l + "LoadBalancerPort=80", l + "InstancePort=30080"}, more...)
}

func TestABalancersLife(t *testing.T) {
	s := elbtest.New(t)
	c, name := sdk.NewFromConfig(s.Root(t)), new("web")
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	create := &sdk.CreateLoadBalancerInput{
		LoadBalancerName: name, Subnets: s.Subnets[:1], Listeners: []types.Listener{{Protocol: new("tcp"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
	}
	_, err := c.CreateLoadBalancer(t.Context(), create)
	gatewaytest.Refused(t, err, "InvalidSubnet", "has no internet gateway")
	gateway := s.Client.Call("CreateInternetGateway").Get("internetGateway/internetGatewayId")
	attachment := []string{"InternetGatewayId=" + gateway, "VpcId=" + s.VPC}
	s.Client.Call("AttachInternetGateway", attachment...)
	check(c.CreateLoadBalancer(t.Context(), create))
	check(c.CreateLoadBalancer(t.Context(), create))
	check(c.RegisterInstancesWithLoadBalancer(t.Context(), &sdk.RegisterInstancesWithLoadBalancerInput{
		LoadBalancerName: name, Instances: []types.Instance{{InstanceId: &s.Instances[0]}, {InstanceId: &s.Instances[1]}},
	}))
	wantHealth := func(want ...string) {
		t.Helper()
		out, err := c.DescribeInstanceHealth(t.Context(), &sdk.DescribeInstanceHealthInput{LoadBalancerName: name})
		check(out, err)
		if !slices.EqualFunc(out.InstanceStates, want, func(i types.InstanceState, w string) bool { return strings.Contains(*i.State+*i.Description, w) }) {
			t.Errorf("the states of %d instances are not %q", len(out.InstanceStates), want)
		}
	}
	wantHealth("still in progress", "not configured to route")
	check(c.AttachLoadBalancerToSubnets(t.Context(), &sdk.AttachLoadBalancerToSubnetsInput{LoadBalancerName: name, Subnets: s.Subnets}))
	s.ReportHealth(t, fleet.Unhealthy, "connection refused")
	wantHealth("connection refused", "connection refused")
	s.ReportHealth(t, fleet.Healthy, "")
	s.Do(t, func(c *api.Call) error { return s.EC2.Terminate(c, s.Instances[1]) })
	wantHealth("InService")

	listed, err := c.DescribeLoadBalancers(t.Context(), &sdk.DescribeLoadBalancersInput{})
	check(listed, err)
	if all := listed.LoadBalancerDescriptions; len(all) != 1 || !strings.HasSuffix(*all[0].DNSName, ".elb.localhost") || *all[0].HealthCheck.Target != "TCP:30080" {
		t.Errorf("listed %+v", all)
	}
	s.Client.Refused("DependencyViolation", "ELB web", "DeleteVpc", "VpcId="+s.VPC)
	s.Client.Refused("DependencyViolation", "ELB web", "DeleteSubnet", "SubnetId="+s.Subnets[1])
	s.Client.Refused("DependencyViolation", "ELB web", "DetachInternetGateway", attachment...)
	for range 2 {
		check(c.DeleteLoadBalancer(t.Context(), &sdk.DeleteLoadBalancerInput{LoadBalancerName: name}))
	}
	if s.Client.Call("DetachInternetGateway", attachment...); len(s.Published(t)) > 0 {
		t.Error("the hosts still run the balancer")
	}
}

func TestSettingsReachTheHosts(t *testing.T) {
	s := elbtest.New(t)
	c := s.Client.For("elasticloadbalancing", version)
	c.Call("CreateLoadBalancer", creation(s.Subnets[0], "Tags.member.1.Key=a", "Tags.member.1.Value=1")...)
	const h, a, p, l = "HealthCheck.", "LoadBalancerAttributes.", "PolicyAttributes.member.1.", "Listeners.member.1."
	c.Call("ConfigureHealthCheck", web, h+"Target=https:8443/healthz?full=1", h+"Interval=10", h+"Timeout=5", h+"HealthyThreshold=2", h+"UnhealthyThreshold=6")
	c.Call("ModifyLoadBalancerAttributes", web, a+"CrossZoneLoadBalancing.Enabled=true", a+"ConnectionSettings.IdleTimeout=7", a+"ConnectionDraining.Enabled=true")
	c.Call("CreateLoadBalancerListeners", web, l+"Protocol=TCP", l+"LoadBalancerPort=443", l+"InstancePort=30443")
	c.Call("DeleteLoadBalancerListeners", web, "LoadBalancerPorts.member.1=80")
	c.Call("CreateLoadBalancerPolicy", web, "PolicyName=proxy", "PolicyTypeName=ProxyProtocolPolicyType", p+"AttributeName=ProxyProtocol", p+"AttributeValue=true")
	c.Call("SetLoadBalancerPoliciesForBackendServer", web, "InstancePort=30443", "PolicyNames.member.1=proxy")

	b := s.Published(t)[0]
	wantCheck := fleet.HealthCheck{Port: 8443, TLS: true, Path: "/healthz?full=1", FirstCode: 200, LastCode: 200, Interval: 10 * time.Second, Timeout: 5 * time.Second, Passes: 2, Failures: 6}
	wantListeners := []fleet.Listener{{Port: 443, Pool: b.Pools[0].ID, TargetPort: 30443, Header: fleet.ProxyV1}}
	if b.Public || !b.CrossZone || b.Idle != 7*time.Second || b.Pools[0].Drain != 300*time.Second || b.Pools[0].Check != wantCheck || !slices.Equal(b.Listeners, wantListeners) {
		t.Errorf("published %+v", b)
	}
	if c.Call("SetLoadBalancerPoliciesForBackendServer", web, "InstancePort=30443", "PolicyNames="); s.Published(t)[0].Listeners[0].Header != 0 {
		t.Error("the PROXY protocol stays on")
	}
	c.Call("DescribeLoadBalancerAttributes", web).Expect("DescribeLoadBalancerAttributesResult/LoadBalancerAttributes", "ConnectionSettings/IdleTimeout=7", "AccessLog/Enabled=false")

	const names = "LoadBalancerNames.member.1=web"
	c.Call("AddTags", names, "Tags.member.1.Key=b")
	c.Call("RemoveTags", names, "Tags.member.1.Key=a")
	c.Call("DescribeTags", names).Expect("DescribeTagsResult/TagDescriptions", "Tags/Key=b")
}

func TestRefusals(t *testing.T) {
	s := elbtest.New(t)
	c := s.Client.For("elasticloadbalancing", version)
	const create, l = "CreateLoadBalancer", "Listeners.member.2."
	second := func(protocol, port string) []string {
		return creation(s.Subnets[0], l+"Protocol="+protocol, l+"LoadBalancerPort="+port, l+"InstancePort=1")
	}
	c.Refused("NotImplemented", "protocol HTTP", create, second("HTTP", "81")...)
	c.Refused("UnsupportedProtocol", "UDP", create, second("udp", "81")...)
	c.Refused("DuplicateListener", "80", create, second("TCP", "80")...)
	c.Refused("ValidationError", "LoadBalancerPort", create, second("TCP", "65536")...)
	c.Refused("SubnetNotFound", "subnet-1", create, creation("subnet-1")...)
	c.Refused("InvalidSecurityGroup", "sg-1", create, creation(s.Subnets[0], "SecurityGroups.member.1=sg-1")...)
	c.Refused("InvalidConfigurationRequest", "same Availability Zone", create, creation(s.Subnets[0], "Subnets.member.2="+s.Client.Subnet(s.VPC, "10.0.2.0/24", "a"))...)
	c.Refused("ValidationError", "a.b", create, append(creation(s.Subnets[0])[1:], "LoadBalancerName=a.b")...)
	c.Refused("LoadBalancerNotFound", "web", "DescribeLoadBalancers", "LoadBalancerNames.member.1=web")
	limited := ec2test.NewClient(t, s.User(t, "dev", iamtest.Allowing("elasticloadbalancing:Create*"))).For("elasticloadbalancing", version)
	limited.Refused("AccessDenied", "iam:CreateServiceLinkedRole", create, creation(s.Subnets[0])...)

	c.Call(create, creation(s.Subnets[0])...)
	limited.Refused("AccessDenied", "loadbalancer/web", "DeleteLoadBalancer", web)
	c.Refused("DuplicateLoadBalancerName", "web", create, creation(s.Subnets[1])...)
	c.Refused("InvalidInstance", "i-1", "RegisterInstancesWithLoadBalancer", web, "Instances.member.1.InstanceId=i-1")
	c.Refused("InvalidConfigurationRequest", "all its subnets", "DetachLoadBalancerFromSubnets", web, "Subnets.member.1="+s.Subnets[0])
	c.Refused("NotImplemented", "AccessLog", "ModifyLoadBalancerAttributes", web, "LoadBalancerAttributes.AccessLog.Enabled=true")
	c.Refused("ValidationError", "TCP:80/x", "ConfigureHealthCheck", web, "HealthCheck.Target=TCP:80/x")
	c.In("eu-west-3").Refused("LoadBalancerNotFound", "web", "DescribeInstanceHealth", web)
}
