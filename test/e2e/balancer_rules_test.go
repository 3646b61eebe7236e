//go:build slow

package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestLoadBalancersFollowAWSsRules(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	c := s.CreateCluster("demo")
	c.CreateNodegroup("nodes", 2)
	s.LoadApp()
	c.Apply(harness.AppManifest("app", 2))
	pod := c.AwaitPods("default", "app=app", 2)[0].Name
	vpc := c.Describe().ResourcesVpcConfig
	c.Apply(harness.BalancerManifest("first", "app", 8101, ""))
	first := c.AwaitBalancer("first", 2)
	firstURL := "http://" + first.DNSName + ":8101"
	step := func(name string, run func(*testing.T, *harness.Cluster)) {
		t.Run(name, func(t *testing.T) { run(t, c.With(t)) })
	}

	step("an internal balancer answers only in its VPC", func(t *testing.T, c *harness.Cluster) {
		for name, annotations := range map[string][]string{"inner": {"internal=true"}, "inner-nlb": {"internal=true", "type=nlb"}} {
			c.Apply(harness.BalancerManifest(name, "app", 8102, "", annotations...))
			b := c.AwaitBalancer(name, 2)
			c.Exec("default", pod, "get", "http://"+b.DNSName+":8102").Must()
			if r := curl(t, c, "http://127.0.0.1:8102"); r.Err() == nil || b.Listeners[0].Address != "" {
				t.Errorf("%+v answers on the host", b)
			}
			c.Kubectl("delete", "service", name)
		}
		c.Exec("default", pod, "get", firstURL).Must()
	})

	step("source ranges keep the host out", func(t *testing.T, c *harness.Cluster) {
		for name, annotations := range map[string][]string{"narrow": nil, "narrow-nlb": {"type=nlb"}} {
			c.Apply(harness.BalancerManifest(name, "app", 8103, "loadBalancerSourceRanges: [192.0.2.0/24]", annotations...))
			address := "http://" + c.AwaitBalancer(name, 2).Listeners[0].Address
			if curl(t, c, address).Err() == nil {
				t.Errorf("%s lets the host in", name)
			}
			c.Apply(harness.BalancerManifest(name, "app", 8103, "loadBalancerSourceRanges: [203.0.113.0/24]", annotations...))
			awaitAnswers(t, c, address, 2)
			c.Kubectl("delete", "service", name)
		}
	})

	step("a second balancer on a port has only its own address", func(t *testing.T, c *harness.Cluster) {
		c.Apply(harness.BalancerManifest("second", "app", 8101, "externalTrafficPolicy: Local"))
		l := c.AwaitBalancer("second", 2).Listeners[0]
		if awaitAnswers(t, c, "http://"+l.Address, 2); !strings.Contains(l.NameProblem, first.Name) {
			t.Errorf("the listener is %+v", l)
		}
		c.Kubectl("delete", "service", "second")
	})

	step("it outlasts the server, a node and the controller", func(t *testing.T, c *harness.Cluster) {
		s.Restart()
		awaitAnswers(t, c, "http://"+first.Listeners[0].Address, 2)
		c.Slipway("machine", "kill", c.Overview().Nodes[0].ID)
		c.Slipway("machine", "terminate", controllersOf(c)[0].ID)
		awaitAnswers(t, c, firstURL, 1)
	})

	step("the controller's errors are the Service's events", func(t *testing.T, c *harness.Cluster) {
		c.Apply(harness.BalancerManifest("tls", "app", 8104, "", "ssl-cert=arn:aws:acm:us-east-1:111122223333:certificate/none"))
		awaitServiceEvent(t, c, "tls", "listener with the protocol SSL")
		c.Kubectl("delete", "service", "tls")

		foreign := url.Values{"ResourceId.1": {vpc.SubnetIds[0]}, "ResourceId.2": {vpc.SubnetIds[1]}, "Tag.1.Key": {"kubernetes.io/cluster/other"}}
		c.EC2("CreateTags", foreign, nil)
		c.Apply(harness.BalancerManifest("foreign", "app", 8105, ""))
		awaitServiceEvent(t, c, "foreign", "could not find any suitable subnets")
		c.Kubectl("delete", "service", "foreign")
		c.EC2("DeleteTags", foreign, nil)

		var table struct {
			ID string `xml:"routeTableSet>item>routeTableId"`
		}
		c.EC2("DescribeRouteTables", url.Values{"Filter.1.Name": {"association.subnet-id"}, "Filter.1.Value.1": {vpc.SubnetIds[0]}}, &table)
		c.EC2("DeleteRoute", url.Values{"RouteTableId": {table.ID}, "DestinationCidrBlock": {"0.0.0.0/0"}}, nil)
		c.Apply(harness.BalancerManifest("private", "app", 8105, ""))
		awaitServiceEvent(t, c, "private", "could not find any suitable subnets")
		if curl(t, c, firstURL).Err() == nil {
			t.Error("a balancer whose subnets have no way to the internet still answers")
		}
		c.Kubectl("delete", "service", "private")

		_, role, _ := strings.Cut(*c.Describe().RoleArn, "/")
		_, err := c.IAM().PutRolePolicy(t.Context(), &iam.PutRolePolicyInput{
			RoleName: &role, PolicyName: aws.String("no-balancers"),
			PolicyDocument: aws.String(`{"Version":"2012-10-17","Statement":{"Effect":"Deny","Action":"elasticloadbalancing:CreateLoadBalancer","Resource":"*"}}`),
		})
		harness.Check(t, err)
		c.Apply(harness.BalancerManifest("denied", "app", 8106, "", "internal=true", "type=nlb"))
		awaitServiceEvent(t, c, "denied", "not authorized to perform: elasticloadbalancing:CreateLoadBalancer")
	})

	step("one that is left behind blocks the VPC's deletion", func(_ *testing.T, c *harness.Cluster) {
		c.DeleteNodegroup("nodes")
		c.Delete()
		c.Command("aws", "ec2", "delete-vpc", "--vpc-id", *vpc.VpcId).MustFail("DependencyViolation", "ELB "+first.Name)
		c.AWS("elb", "delete-load-balancer", "--load-balancer-name", first.Name)
		c.EC2("DeleteSubnet", url.Values{"SubnetId": {vpc.SubnetIds[0]}}, nil)
	})
}
