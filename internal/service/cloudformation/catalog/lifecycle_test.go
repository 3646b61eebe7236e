package catalog_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

const (
	trustEC2 = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}`
	trustEKS = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "eks.amazonaws.com"}}]}`
	mayRead  = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "ec2:Describe*", "Resource": "*"}]}`
	mayList  = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "eks:List*", "Resource": "*"}]}`
	maySend  = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*", "Principal": {"Service": "events.amazonaws.com"}}]}`
	mayTake  = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:ReceiveMessage", "Resource": "*", "Principal": {"Service": "events.amazonaws.com"}}]}`

	oldTags = `"Tags": [{"Key": "a", "Value": "1"}, {"Key": "b", "Value": ""}]`
	newTags = `"Tags": [{"Key": "a", "Value": "2"}, {"Key": "c", "Value": "3"}]`
)

// lifecycle is a resource with the properties fixed and before, which an update turns into fixed and after.
// Later ones refer to earlier ones.
type lifecycle struct {
	name, typeName       string
	fixed, before, after string
	unique               bool // a second one with the same properties is refused
}

var lifecycles = []lifecycle{
	{"VPC", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`, `"EnableDnsHostnames": "false", ` + oldTags, `"EnableDnsHostnames": true, ` + newTags, false},
	{"Subnet", "EC2::Subnet", `"VpcId": "${VPC}", "CidrBlock": "10.0.1.0/24"`, oldTags, `"MapPublicIpOnLaunch": true, ` + newTags, true},
	{"Spare", "EC2::InternetGateway", ``, ``, oldTags, false},
	{"Gateway", "EC2::InternetGateway", ``, oldTags, newTags, false},
	{"Attachment", "EC2::VPCGatewayAttachment", `"VpcId": "${VPC}"`, `"InternetGatewayId": "${Spare}"`, `"InternetGatewayId": "${Gateway}"`, true},
	{"Address", "EC2::EIP", `"Domain": "vpc"`, oldTags, newTags, false},
	{"NAT", "EC2::NatGateway", `"SubnetId": "${Subnet}", "AllocationId": "${Address.AllocationId}"`, oldTags, newTags, true},
	{"Table", "EC2::RouteTable", `"VpcId": "${VPC}"`, oldTags, newTags, false},
	{"Route", "EC2::Route", `"RouteTableId": "${Table}", "DestinationCidrBlock": "0.0.0.0/0"`, `"GatewayId": "${Gateway}"`, `"NatGatewayId": "${NAT}"`, true},
	{"Association", "EC2::SubnetRouteTableAssociation", `"RouteTableId": "${Table}", "SubnetId": "${Subnet}"`, ``, ``, true},
	{"Endpoint", "EC2::VPCEndpoint", `"VpcId": "${VPC}", "ServiceName": "com.amazonaws.${Region}.s3"`, oldTags, `"RouteTableIds": ["${Table}"], ` + newTags, false},
	{
		"Group", "EC2::SecurityGroup", `"VpcId": "${VPC}", "GroupName": "web", "GroupDescription": "web"`,
		`"SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": "80", "ToPort": 80, "CidrIp": "0.0.0.0/0"}], ` + oldTags,
		`"SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8", "Description": "tls"}],
		"SecurityGroupEgress": [{"IpProtocol": "udp", "FromPort": 53, "ToPort": 53, "CidrIp": "10.0.0.2/32"}], ` + newTags, true,
	},
	{"In", "EC2::SecurityGroupIngress", `"GroupId": "${Group}", "IpProtocol": -1, "SourceSecurityGroupId": "${Group}"`, `"Description": "one"`, `"Description": "two"`, true},
	{"Out", "EC2::SecurityGroupEgress", `"GroupId": "${Group}", "IpProtocol": "tcp", "FromPort": 0, "ToPort": 9, "DestinationSecurityGroupId": "${Group}"`, ``, `"Description": "two"`, true},
	{
		"Managed", "IAM::ManagedPolicy", `"ManagedPolicyName": "shared", "Path": "/team/", "Description": "d"`,
		`"PolicyDocument": ` + mayRead, `"PolicyDocument": ` + mayList, true,
	},
	{
		"Role", "IAM::Role", `"RoleName": "worker"`,
		`"AssumeRolePolicyDocument": ` + trustEKS + `, "Policies": [{"PolicyName": "a", "PolicyDocument": ` + mayRead + `}], "ManagedPolicyArns": ["${Managed}"], ` + oldTags,
		`"AssumeRolePolicyDocument": ` + trustEC2 + `, "Policies": [{"PolicyName": "b", "PolicyDocument": ` + mayList + `}], "PermissionsBoundary": "${Managed}",
		"ManagedPolicyArns": ["arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"], "Description": "d", "MaxSessionDuration": "7200", ` + newTags, true,
	},
	{"User", "IAM::User", `"UserName": "ann"`, oldTags, `"ManagedPolicyArns": ["${Managed}"], ` + newTags, true},
	{"Attached", "IAM::ManagedPolicy", `"PolicyDocument": ` + mayRead, `"Roles": ["${Role}"]`, `"Users": ["${User}"]`, false},
	{"Inline", "IAM::Policy", `"PolicyName": "extra", "Roles": ["${Role}"]`, `"PolicyDocument": ` + mayRead, `"Users": ["${User}"], "PolicyDocument": ` + mayList, true},
	{"Profile", "IAM::InstanceProfile", `"InstanceProfileName": "worker"`, `"Roles": []`, `"Roles": ["${Role}"]`, true},
	{
		"Provider", "IAM::OIDCProvider", `"Url": "https://issuer.example.test/id"`,
		`"ClientIdList": ["a"], "ThumbprintList": ["` + strings.Repeat("a", 40) + `"], ` + oldTags,
		`"ClientIdList": ["b"], "ThumbprintList": ["` + strings.Repeat("b", 40) + `"], ` + newTags, true,
	},
	{
		"Template", "EC2::LaunchTemplate", `"LaunchTemplateName": "nodes"`, `"LaunchTemplateData": {"InstanceType": "t3.small"}`,
		`"TagSpecifications": [{"ResourceType": "launch-template", ` + newTags + `}], "LaunchTemplateData": {
			"ImageId": "${Image}", "InstanceType": "t3.large", "UserData": "aGk=", "IamInstanceProfile": {"Arn": "${Profile.Arn}"},
			"MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 2},
			"NetworkInterfaces": [{"DeviceIndex": 0, "NetworkCardIndex": 0, "Groups": ["${Group}"]}],
			"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp3", "Iops": 3000}}]}`, true,
	},
	{
		"Scaling", "AutoScaling::AutoScalingGroup", `"AutoScalingGroupName": "nodes", "MinSize": 0, "VPCZoneIdentifier": ["${Subnet}"],
		"LaunchTemplate": {"LaunchTemplateName": "nodes", "Version": "${Template.LatestVersionNumber}"}`,
		`"MaxSize": "1", "Tags": [{"Key": "a", "Value": "1", "PropagateAtLaunch": "true"}],
		"LifecycleHookSpecificationList": [{"LifecycleHookName": "a", "LifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING"}]`,
		`"MaxSize": 2, "Tags": [{"Key": "b", "Value": "2", "PropagateAtLaunch": false}],
		"LifecycleHookSpecificationList": [{"LifecycleHookName": "b", "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"}]`, true,
	},
	{"Unused", "KMS::Key", ``, `"Description": "one", "Enabled": false`, `"Description": "two", "Enabled": true`, false},
	{"Key", "KMS::Key", ``, `"EnableKeyRotation": true, ` + oldTags, `"EnableKeyRotation": false, ` + newTags, false},
	{"Alias", "KMS::Alias", `"AliasName": "alias/secrets"`, `"TargetKeyId": "${Unused}"`, `"TargetKeyId": "${Key}"`, true},
	{"Logs", "Logs::LogGroup", `"LogGroupName": "/app"`, `"RetentionInDays": 7, ` + oldTags, `"RetentionInDays": "30", ` + newTags, true},
	{"Queue", "SQS::Queue", ``, `"MessageRetentionPeriod": 300, ` + oldTags, `"MessageRetentionPeriod": 600, "SqsManagedSseEnabled": false, ` + newTags, false},
	{"Senders", "SQS::QueuePolicy", `"Queues": ["${Queue}"]`, `"PolicyDocument": ` + mayTake, `"PolicyDocument": ` + maySend, true},
	{
		"Rule", "Events::Rule", `"Name": "changes"`, `"EventPattern": {"source": ["aws.ec2"]}, "Targets": [{"Id": "a", "Arn": "${Queue.Arn}"}], ` + oldTags,
		`"EventPattern": {"source": ["aws.eks"]}, "State": "DISABLED", "Targets": [{"Id": "b", "Arn": "${Queue.Arn}", "InputPath": "$.detail"}], ` + newTags, true,
	},
}

func (l lifecycle) with(members string) string { return strings.Trim(l.fixed+","+members, ",") }

// TestEveryTypeLivesAndDies leaves out the EKS types, which need a real cluster and are tested end to end.
func TestEveryTypeLivesAndDies(t *testing.T) {
	g := start(t)
	g.seed()
	untested := slices.DeleteFunc(g.types.Names(), func(name string) bool { return strings.HasPrefix(name, "AWS::EKS::") })
	requests := make([]resource.Request, len(lifecycles))
	for i, l := range lifecycles {
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == "AWS::"+l.typeName })
		requests[i] = g.live(l)
	}
	if len(untested) > 0 {
		t.Errorf("no case covers %v", untested)
	}
	for i, l := range slices.Backward(lifecycles) {
		typ := g.typeOf(l.typeName)
		g.must(typ.Delete, requests[i])
		if _, err := g.read(typ, requests[i]); !errors.Is(err, resource.ErrNotFound) {
			t.Errorf("%s after its deletion: got %v, want ErrNotFound", l.name, err)
		}
		g.expectListed(typ, requests[i], false)
		g.must(typ.Delete, requests[i])
	}
}

// live makes a resource twice, to see that the second is another, and updates it.
func (g *rig) live(l lifecycle) resource.Request {
	typ := g.typeOf(l.typeName)
	r := resource.Request{StackName: "test", LogicalID: l.name, Properties: g.properties(l.with(l.before))}
	first := g.must(typ.Create, r)
	if l.unique {
		if _, err := g.settle(typ.Create, r); !isRefusal(err) {
			g.t.Fatalf("%s was made over one that exists: %v", l.name, err)
		}
	}
	// Cloud Control deletes by the identifier alone.
	deletion := resource.Request{LogicalID: l.name, ID: first.ID, Properties: resource.Properties{}}
	if typ.StackOnly() {
		deletion.Properties = r.Properties
	}
	g.must(typ.Delete, deletion)
	state := g.must(typ.Create, r)
	// These two only relate resources that have ids of their own.
	if state.UID == first.UID && l.name != "Attachment" && l.name != "Senders" {
		g.t.Errorf("%s has its namesake's id %s", l.name, state.UID)
	}
	g.expectProperties(l.name, state, r.Properties)

	r.ID, r.Previous, r.Properties = state.ID, r.Properties, g.properties(l.with(l.after))
	state = g.must(typ.Update, r)
	g.expectProperties(l.name, state, r.Properties)
	if got := slices.Sorted(maps.Keys(state.Attributes)); !slices.Equal(got, slices.Sorted(slices.Values(typ.Attributes()))) {
		g.t.Errorf("%s has the attributes %v and declares %v", l.name, got, typ.Attributes())
	}
	if !typ.StackOnly() {
		// Cloud Control patches what it has read.
		g.must(typ.Update, resource.Request{LogicalID: l.name, ID: state.ID, Previous: state.Properties, Properties: state.Properties})
	}
	g.expectListed(typ, r, true)
	g.remember(l.name, state)
	return r
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*api.Error](err)
	return ok
}

func (g *rig) expectProperties(name string, state resource.State, want resource.Properties) {
	g.t.Helper()
	for property, value := range want {
		if !covers(state.Properties[property], value) {
			g.t.Errorf("%s.%s is %v, want %v", name, property, state.Properties[property], value)
		}
	}
}

// covers reports whether got has all that want has. Its objects may have more members, and its lists no more items.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool { return !covers(object[name], want[name]) })
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, covers)
	}
	return fmt.Sprint(got) == fmt.Sprint(want) || got == nil && want == ""
}

func (g *rig) expectListed(typ resource.Type, r resource.Request, want bool) {
	g.t.Helper()
	if typ.StackOnly() {
		return
	}
	g.Do(g.t, func(c *api.Call) error {
		ids, err := typ.List(resource.Request{Call: c, Properties: r.Properties})
		if slices.Contains(ids, r.ID) != want {
			g.t.Errorf("%s %s: listed is %t in %v", r.LogicalID, r.ID, !want, ids)
		}
		return err
	})
}
