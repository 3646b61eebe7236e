//go:build slow

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

// TestEveryEKSTypeLivesAndDies is for the EKS types what package catalog's test is for those that need no cluster.
func TestEveryEKSTypeLivesAndDies(t *testing.T) {
	s := harness.Start(t)
	in := s.ClusterInput("typed")
	subnets := `["` + strings.Join(in.ResourcesVpcConfig.SubnetIds, `","`) + `"]`
	user, _ := s.User("ann")
	const retag, retagged = `{"op":"add","path":"/Tags","value":[{"Key":"team","Value":"b"}]}`, `[{"Key":"team","Value":"b"}]`
	set := func(path, value string) string { return fmt.Sprintf(`{"op":"add","path":%q,"value":%s},`, path, value) }
	cases := []struct {
		name, properties, patch string
		want                    []string
	}{
		{
			"Cluster", fmt.Sprintf(`"Name":"typed","RoleArn":%q,"ResourcesVpcConfig":{"SubnetIds":%s},"AccessConfig":{"AuthenticationMode":"API_AND_CONFIG_MAP"}`, *in.RoleArn, subnets),
			set("/ResourcesVpcConfig/EndpointPrivateAccess", "true") + set("/UpgradePolicy/SupportType", `"STANDARD"`) + set("/AccessConfig/AuthenticationMode", `"API"`) +
				set("/Logging", `{"ClusterLogging":{"EnabledTypes":[{"Type":"authenticator"}]}}`) + retag,
			[]string{`"EndpointPrivateAccess":true`, `"STANDARD"`, `"API"`, `[{"Type":"authenticator"}]`, retagged},
		},
		{
			"Nodegroup", fmt.Sprintf(`"NodeRole":%q,"Subnets":%s,"ScalingConfig":{"MinSize":0,"MaxSize":1,"DesiredSize":1},"Labels":{"old":"x"}`, s.NodeRole(), subnets),
			set("/ScalingConfig/MaxSize", "2") + set("/Labels", `{"new":"y"}`) + set("/Taints", `[{"Key":"k","Effect":"PREFER_NO_SCHEDULE"}]`) + `{"op":"add","path":"/Tags","value":{"team":"b"}}`,
			[]string{`"MaxSize":2`, `"Labels":{"new":"y"}`, `"PREFER_NO_SCHEDULE"`, `"Tags":{"team":"b"}`},
		},
		{"Addon", `"AddonName":"eks-pod-identity-agent"`, set("/ConfigurationValues", `"{\"podLabels\":{\"a\":\"b\"}}"`) + retag, []string{"podLabels", retagged}},
		{
			"AccessEntry", fmt.Sprintf(`"PrincipalArn":%q,"AccessPolicies":[{"PolicyArn":"arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy","AccessScope":{"Type":"cluster"}}]`, user),
			set("/KubernetesGroups", `["devs"]`) + set("/AccessPolicies/0/AccessScope", `{"Type":"namespace","Namespaces":["shop"]}`) + retag,
			[]string{`["devs"]`, `["shop"]`, retagged},
		},
		{
			"PodIdentityAssociation", fmt.Sprintf(`"Namespace":"default","ServiceAccount":"app","RoleArn":%q`, s.Role("first", trustPods)),
			set("/RoleArn", fmt.Sprintf("%q", s.Role("second", trustPods))) + retag, []string{"role/second", retagged},
		},
		{
			"FargateProfile", fmt.Sprintf(`"PodExecutionRoleArn":%q,"Subnets":[%q],"Selectors":[{"Namespace":"batch","Labels":[{"Key":"a","Value":"b"}]}]`,
				s.Role("fargate", harness.TrustPolicy("eks-fargate-pods.amazonaws.com"), "AmazonEKSFargatePodExecutionRolePolicy"), privateSubnetBeside(s, in.ResourcesVpcConfig.SubnetIds[0])),
			retag, []string{`"Labels":[{"Key":"a","Value":"b"}]`, retagged},
		},
		{
			"IdentityProviderConfig", `"Type":"oidc","Oidc":{"IssuerUrl":"https://issuer.example.test","ClientId":"kubernetes","RequiredClaims":[{"Key":"a","Value":"b"}]}`,
			retag, []string{`"RequiredClaims":[{"Key":"a","Value":"b"}]`, retagged},
		},
	}

	control, ctx := cloudcontrol.NewFromConfig(s.Config(s.Keys())), t.Context()
	ids := make([]string, len(cases))
	listed := func(i int) bool {
		out, err := control.ListResources(ctx, &cloudcontrol.ListResourcesInput{TypeName: new("AWS::EKS::" + cases[i].name), ResourceModel: new(`{"ClusterName":"typed"}`)})
		harness.Check(t, err)
		return slices.ContainsFunc(out.ResourceDescriptions, func(d types.ResourceDescription) bool { return *d.Identifier == ids[i] })
	}
	for i, c := range cases {
		typeName := new("AWS::EKS::" + c.name)
		if i > 0 {
			c.properties += `,"ClusterName":"typed"`
		}
		created, err := control.CreateResource(ctx, &cloudcontrol.CreateResourceInput{TypeName: typeName, DesiredState: new("{" + c.properties + "}")})
		harness.Check(t, err)
		ids[i] = awaitControlRequest(t, control, created.ProgressEvent)
		updated, err := control.UpdateResource(ctx, &cloudcontrol.UpdateResourceInput{TypeName: typeName, Identifier: &ids[i], PatchDocument: new("[" + c.patch + "]")})
		harness.Check(t, err)
		awaitControlRequest(t, control, updated.ProgressEvent)
		read, err := control.GetResource(ctx, &cloudcontrol.GetResourceInput{TypeName: typeName, Identifier: &ids[i]})
		harness.Check(t, err)
		for _, want := range c.want {
			if got := *read.ResourceDescription.Properties; !strings.Contains(got, want) {
				t.Errorf("the %s lacks %s: %s", c.name, want, got)
			}
		}
		if !listed(i) {
			t.Errorf("the %s %s is not listed", c.name, ids[i])
		}
	}
	requireAutoModeRefused(t, control, ids[0], "["+strings.TrimSuffix(set("/ComputeConfig", `{"NodePools":["system"]}`), ",")+"]")
	for i, c := range slices.Backward(cases) {
		deleted, err := control.DeleteResource(ctx, &cloudcontrol.DeleteResourceInput{TypeName: new("AWS::EKS::" + c.name), Identifier: &ids[i]})
		harness.Check(t, err)
		awaitControlRequest(t, control, deleted.ProgressEvent)
		if listed(i) {
			t.Errorf("the %s %s is still listed", c.name, ids[i])
		}
	}
}

func requireAutoModeRefused(t *testing.T, control *cloudcontrol.Client, cluster, patch string) {
	updated, err := control.UpdateResource(t.Context(), &cloudcontrol.UpdateResourceInput{TypeName: new("AWS::EKS::Cluster"), Identifier: &cluster, PatchDocument: &patch})
	harness.Check(t, err)
	harness.Eventually(t, "the update to fail", func() error {
		out, err := control.GetResourceRequestStatus(t.Context(), &cloudcontrol.GetResourceRequestStatusInput{RequestToken: updated.ProgressEvent.RequestToken})
		harness.Check(t, err)
		if out.ProgressEvent.OperationStatus == types.OperationStatusFailed {
			requireContains(t, "the reason", *out.ProgressEvent.StatusMessage, "Auto Mode")
		}
		return harness.Equal(out.ProgressEvent.OperationStatus, types.OperationStatusFailed)
	})
}

// awaitControlRequest requires success, and returns the resource's identifier.
func awaitControlRequest(t *testing.T, control *cloudcontrol.Client, event *types.ProgressEvent) string {
	t.Helper()
	out, err := cloudcontrol.NewResourceRequestSuccessWaiter(control, func(o *cloudcontrol.ResourceRequestSuccessWaiterOptions) {
		o.MinDelay, o.MaxDelay = time.Second, time.Second
	}).
		WaitForOutput(t.Context(), &cloudcontrol.GetResourceRequestStatusInput{RequestToken: event.RequestToken}, harness.Patience)
	if err != nil {
		last, _ := control.GetResourceRequestStatus(t.Context(), &cloudcontrol.GetResourceRequestStatusInput{RequestToken: event.RequestToken})
		status, _ := json.Marshal(last)
		t.Fatalf("%s of an %s: %v: %s", event.Operation, *event.TypeName, err, status)
	}
	return *out.ProgressEvent.Identifier
}

// privateSubnetBeside makes a subnet with no route out in another subnet's VPC.
func privateSubnetBeside(s *harness.Server, subnet string) string {
	var out struct {
		VPC    string `xml:"subnetSet>item>vpcId"`
		Subnet string `xml:"subnet>subnetId"`
		Table  string `xml:"routeTable>routeTableId"`
	}
	s.EC2("DescribeSubnets", url.Values{"SubnetId.1": {subnet}}, &out)
	s.EC2("CreateSubnet", url.Values{"VpcId": {out.VPC}, "CidrBlock": {"10.0.200.0/24"}}, &out)
	s.EC2("CreateRouteTable", url.Values{"VpcId": {out.VPC}}, &out)
	s.EC2("AssociateRouteTable", url.Values{"RouteTableId": {out.Table}, "SubnetId": {out.Subnet}}, nil)
	return out.Subnet
}
