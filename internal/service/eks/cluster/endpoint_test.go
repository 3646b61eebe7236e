package cluster_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// addToEC2 calls EC2, and returns the id of the VPC, subnet or security group that the call made.
func (f *fixture) addToEC2(action string, params url.Values) string {
	f.t.Helper()
	var made struct {
		VPC    string `xml:"vpc>vpcId"`
		Subnet string `xml:"subnet>subnetId"`
		Group  string `xml:"groupId"`
	}
	keys, err := f.Root(f.t).Credentials.Retrieve(f.t.Context())
	client := awsclient.Client{Endpoint: f.URL, Region: testenv.Region, Credentials: keys}
	if err = errors.Join(err, client.Query(f.t.Context(), "ec2", awsclient.EC2Version, action, params, &made)); err != nil {
		f.t.Fatal(err)
	}
	return made.VPC + made.Subnet + made.Group
}

func TestUpdatesOfTheVPCConfig(t *testing.T) {
	f := newFixture(t)
	foreign, vpc := f.subnets, f.addToEC2("CreateVpc", url.Values{"CidrBlock": {"10.0.0.0/16"}})
	var subnets []string
	for i, zone := range []string{"a", "b", "b", "c"} {
		subnets = append(subnets, f.addToEC2("CreateSubnet", url.Values{"VpcId": {vpc}, "CidrBlock": {fmt.Sprintf("10.0.%d.0/24", i)}, "AvailabilityZone": {testenv.Region + zone}}))
	}
	group := f.addToEC2("CreateSecurityGroup", url.Values{"VpcId": {vpc}, "GroupName": {"extra"}, "GroupDescription": {"extra"}})
	type config = types.VpcConfigRequest
	in := f.input("a")
	in.ResourcesVpcConfig = &config{SubnetIds: subnets[:2], EndpointPublicAccess: new(false)}
	_, err := f.client.CreateCluster(t.Context(), in)
	gatewaytest.Refused(t, err, "InvalidParameterException", "cannot both be false")
	in.ResourcesVpcConfig.EndpointPrivateAccess = new(true)
	f.create(in)
	update := func(c config) (*sdk.UpdateClusterConfigOutput, error) {
		f.settle()
		return f.client.UpdateClusterConfig(t.Context(), &sdk.UpdateClusterConfigInput{Name: in.Name, ResourcesVpcConfig: &c})
	}

	for words, c := range map[string]config{
		"cannot both be false":    {EndpointPrivateAccess: new(false)},
		`"192.0.2.1/24"`:          {PublicAccessCidrs: []string{"192.0.2.1/24"}},
		"40":                      {PublicAccessCidrs: slices.Repeat([]string{"192.0.2.0/24"}, 41)},
		"No changes":              {SubnetIds: []string{subnets[1], subnets[0]}, PublicAccessCidrs: []string{"0.0.0.0/0"}},
		"Only one type of update": {EndpointPublicAccess: new(true), SecurityGroupIds: []string{group}},
		"cannot leave its VPC":    {SubnetIds: foreign},
		"exact set of AZs":        {SubnetIds: subnets},
		"sg-0":                    {SecurityGroupIds: []string{"sg-0"}},
	} {
		_, err := update(c)
		gatewaytest.Refused(t, err, "InvalidParameterException", words)
	}

	for want, c := range map[string]config{
		`EndpointAccessUpdate true true ["192.0.2.0/24"]`:                                         {EndpointPublicAccess: new(true), PublicAccessCidrs: []string{"192.0.2.0/24"}},
		fmt.Sprintf(`VpcConfigUpdate [%q,%q,%q] [%q]`, subnets[0], subnets[1], subnets[2], group): {SubnetIds: subnets[:3], SecurityGroupIds: []string{group}},
	} {
		out, err := update(c)
		if err != nil {
			t.Fatal(err)
		}
		got := string(out.Update.Type)
		for _, p := range out.Update.Params {
			got += " " + *p.Value
		}
		if got != want {
			t.Errorf("got the update %s, want %s", got, want)
		}
	}
	described, err := f.client.DescribeCluster(t.Context(), &sdk.DescribeClusterInput{Name: in.Name})
	if err != nil {
		t.Fatal(err)
	}
	c := described.Cluster.ResourcesVpcConfig
	if got, want := fmt.Sprint(c.EndpointPublicAccess, c.PublicAccessCidrs, c.SubnetIds, c.SecurityGroupIds), fmt.Sprint(true, []string{"192.0.2.0/24"}, subnets[:3], []string{group}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
