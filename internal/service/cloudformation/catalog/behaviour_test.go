package catalog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func (g *rig) invoke(operation string, input local.Input, out any) {
	g.t.Helper()
	g.Do(g.t, func(c *api.Call) error { return g.types.Services.Invoke(c, operation, input, out) })
}

func (g *rig) seed() {
	var out struct{ Images []struct{ ImageID string } }
	g.invoke("ec2:DescribeImages", local.Input{"Filters": []local.Input{{"Name": "architecture", "Values": []string{"x86_64"}}}}, &out)
	g.values["Region"], g.values["Image"] = testenv.Region, out.Images[0].ImageID
}

func TestANATGatewayWaitsForTheInternetGateway(t *testing.T) {
	g := start(t)
	g.create("VPC", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`)
	g.create("Subnet", "EC2::Subnet", `"VpcId": "${VPC}", "CidrBlock": "10.0.1.0/24"`)
	g.create("Address", "EC2::EIP", ``)
	g.create("Gateway", "EC2::InternetGateway", ``)
	create := g.typeOf("EC2::NatGateway").Create
	r := resource.Request{Properties: g.properties(`"SubnetId": "${Subnet}", "AllocationId": "${Address.AllocationId}"`)}
	if outcome, err := g.step(create, &r); err != nil || outcome.Done {
		t.Fatalf("with no internet gateway: got %+v, %v; want to wait", outcome, err)
	}
	g.create("Attachment", "EC2::VPCGatewayAttachment", `"VpcId": "${VPC}", "InternetGatewayId": "${Gateway}"`)
	var out struct{ NatGateways []struct{ State string } }
	g.invoke("ec2:DescribeNatGateways", local.Input{"NatGatewayIds": []string{g.must(create, r).ID}}, &out)
	if out.NatGateways[0].State != "available" {
		t.Errorf("the gateway is %s", out.NatGateways[0].State)
	}
}

func TestADeletionWaitsAMinuteForWhatDependsOnTheResource(t *testing.T) {
	g := start(t)
	r := resource.Request{ID: g.create("VPC", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`).ID}
	g.create("Subnet", "EC2::Subnet", `"VpcId": "${VPC}", "CidrBlock": "10.0.1.0/24"`)
	remove := g.typeOf("EC2::VPC").Delete
	if outcome, err := g.step(remove, &r); err != nil || outcome.Done {
		t.Fatalf("got %+v, %v; want to wait", outcome, err)
	}
	later := func(r resource.Request) (resource.Outcome, error) {
		r.Call.Now = r.Call.Now.Add(time.Minute)
		return remove(r)
	}
	if _, err := g.step(later, &r); !resource.HasCode(err, "DependencyViolation") || !strings.Contains(err.Error(), g.values["Subnet"]) {
		t.Errorf("got %v, want a DependencyViolation that names the subnet", err)
	}
}

func TestAnUpdateLeavesOthersTags(t *testing.T) {
	g := start(t)
	typ := g.typeOf("EC2::InternetGateway")
	r := resource.Request{StackTags: map[string]string{"a": "stack", "old": "stack"}, Properties: g.properties(`"Tags": [{"Key": "a", "Value": "own"}]`)}
	r.ID = g.must(typ.Create, r).ID
	g.invoke("ec2:CreateTags", local.Input{"Resources": []string{r.ID}, "Tags": []local.Input{{"Key": "by", "Value": "hand"}}}, nil)
	r.Previous, r.PreviousStackTags, r.StackTags = r.Properties, r.StackTags, map[string]string{"a": "stack", "new": "stack"}
	g.expectProperties("the gateway", g.must(typ.Update, r),
		g.properties(`"Tags": [{"Key": "a", "Value": "own"}, {"Key": "by", "Value": "hand"}, {"Key": "new", "Value": "stack"}]`))
}

func TestAnEgressRuleEndsOnlyTheDefaultOne(t *testing.T) {
	g := start(t)
	g.create("VPC", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`)
	group := g.create("Group", "EC2::SecurityGroup", `"VpcId": "${VPC}", "GroupDescription": "d"`)
	g.create("All", "EC2::SecurityGroupEgress", `"GroupId": "${Group}", "IpProtocol": "-1", "CidrIp": "0.0.0.0/0"`)
	g.create("Some", "EC2::SecurityGroupEgress", `"GroupId": "${Group}", "IpProtocol": "-1", "CidrIp": "10.0.0.0/8"`)
	state, err := g.read(g.typeOf("EC2::SecurityGroup"), resource.Request{ID: group.ID})
	if rules, _ := state.Properties["SecurityGroupEgress"].([]any); err != nil || len(rules) != 2 {
		t.Errorf("got %v, %v; want the two rules", rules, err)
	}
}

func TestAHandlerNeedsTheCallersPermission(t *testing.T) {
	g := start(t)
	user := g.create("User", "IAM::User", `"Policies": [{"PolicyName": "read", "PolicyDocument": `+mayRead+`}]`)
	gateway, typ := g.create("Gateway", "EC2::InternetGateway", ``), g.typeOf("EC2::InternetGateway")
	asUser := func(h handler) handler {
		return func(r resource.Request) (outcome resource.Outcome, err error) {
			arn := g.values["User.Arn"]
			caller := api.Principal{Kind: api.User, Account: r.Call.Scope.Account, ARN: arn, UserID: user.UID, EntityID: user.UID, EntityARN: arn}
			err = r.Call.As(caller, func(c *api.Call) (err error) {
				r.Call = c
				outcome, err = h(r)
				return err
			})
			return outcome, err
		}
	}
	for action, h := range map[string]handler{"ec2:CreateTags": typ.Update, "ec2:DeleteInternetGateway": typ.Delete} {
		_, err := g.settle(asUser(h), resource.Request{ID: gateway.ID, Properties: g.properties(newTags)})
		if !isRefusal(err) || !strings.Contains(err.Error(), action) {
			t.Errorf("got %v, want a denial of %s", err, action)
		}
	}
}

// SQS lets no queue take the name of one just deleted, so the lifecycles leave this out.
func TestAQueueIsNotKnownByItsName(t *testing.T) {
	g := start(t)
	queue := g.create("Queue", "SQS::Queue", `"QueueName": "jobs"`)
	if strings.Contains(queue.UID, "jobs") {
		t.Errorf("the queue's id is %s", queue.UID)
	}
	if _, err := g.settle(g.typeOf("SQS::Queue").Create, resource.Request{Properties: g.properties(`"QueueName": "jobs"`)}); !resource.AlreadyExists.Is(err) {
		t.Errorf("got %v, want AlreadyExists", err)
	}
}
