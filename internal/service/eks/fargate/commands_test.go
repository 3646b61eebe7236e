package fargate

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
)

const (
	invalid  = "InvalidParameterException"
	inUse    = "ResourceInUseException"
	exceeded = "ResourceLimitExceededException"
)

func TestCreateRefusals(t *testing.T) {
	r := serve(t)
	public, vpc := r.Cluster.SubnetIDs[0], r.Cluster.VPCID
	gateway := r.ec2.Call("CreateInternetGateway").Get("internetGateway/internetGatewayId")
	table := r.ec2.Call("CreateRouteTable", "VpcId="+vpc).Get("routeTable/routeTableId")
	r.ec2.Call("AttachInternetGateway", "VpcId="+vpc, "InternetGatewayId="+gateway)
	r.ec2.Call("CreateRoute", "RouteTableId="+table, "DestinationCidrBlock=0.0.0.0/0", "GatewayId="+gateway)
	r.ec2.Call("AssociateRouteTable", "RouteTableId="+table, "SubnetId="+public)
	foreign := r.ec2.Subnet(r.ec2.VPC("10.9.0.0/16"), "10.9.0.0/24", "a")
	if got := r.create(r.request("taken", "default")).Subnets; !slices.Equal(got, r.Cluster.SubnetIDs[1:]) {
		t.Errorf("the default subnets are %v, and not the cluster's private one", got)
	}
	six := map[string]string{"a": "", "b": "", "c": "", "d": "", "e": "", "f": ""}
	for _, c := range []struct {
		edit        func(*createRequest)
		code, words string
	}{
		{func(in *createRequest) { *in.FargateProfileName = "taken" }, inUse, "already exists"},
		{func(in *createRequest) { *in.FargateProfileName = "eks-own" }, invalid, "reserved prefix"},
		{func(in *createRequest) { *in.FargateProfileName = strings.Repeat("p", 101) }, invalid, "at most 100"},
		{func(in *createRequest) { in.Selectors = nil }, invalid, "at least one selector"},
		{func(in *createRequest) { in.Selectors = slices.Repeat(in.Selectors, 6) }, exceeded, "Selectors"},
		{func(in *createRequest) { in.Selectors[0].Labels = six }, exceeded, "Label pairs"},
		{func(in *createRequest) { in.Selectors[0].Namespace = nil }, invalid, "namespace"},
		{func(in *createRequest) { in.Selectors[0].Labels = map[string]string{"a": "[b]"} }, invalid, "label"},
		{func(in *createRequest) { in.Subnets = []string{public} }, invalid, "Subnet " + public + " provided in Fargate Profile is not a private subnet"},
		{func(in *createRequest) { in.Subnets = []string{foreign} }, invalid, "must belong to the VPC"},
		{func(in *createRequest) { in.Subnets = []string{"subnet-00000000000000000"} }, invalid, "subnet-00000000000000000"},
		{func(in *createRequest) { in.PodExecutionRoleArn = &r.NodeRole }, invalid, "does not trust " + podsPrincipal},
		{func(in *createRequest) { *in.PodExecutionRoleArn += "-absent" }, invalid, "does not exist"},
		{func(in *createRequest) { in.Tags = map[string]string{"aws:own": ""} }, invalid, "reserved"},
	} {
		in := r.request("new", "default")
		c.edit(in)
		_, err := r.eks.CreateFargateProfile(t.Context(), in)
		refused(t, err, c.code, c.words)
	}
	_, err := ekssdk.NewFromConfig(r.User(t, "ann", iamtest.Allowing("eks:*"))).CreateFargateProfile(t.Context(), r.request("new", "default"))
	refused(t, err, "AccessDeniedException", "iam:PassRole")
	if status := r.describe("new").Status; status != gone {
		t.Errorf("a refused profile is %s", status)
	}
}

func TestOfTwoRacingTenthProfilesOneWins(t *testing.T) {
	r := serve(t)
	first := r.request("p0", "default")
	first.ClientRequestToken = new(strings.Repeat("t", 40))
	original := r.create(first)
	for i := 1; i < 9; i++ {
		r.create(r.request(fmt.Sprint("p", i), "default"))
	}
	var racing sync.WaitGroup
	errs := make([]error, 2)
	for i := range errs {
		racing.Go(func() {
			_, errs[i] = r.eks.CreateFargateProfile(t.Context(), r.request(fmt.Sprint("tenth", i), "default"))
		})
	}
	racing.Wait()
	winner := slices.Index(errs, nil)
	if winner < 0 {
		t.Fatalf("both lost: %v", errs)
	}
	refused(t, errs[1-winner], exceeded, "Fargate profiles")
	if replayed := r.create(first); *replayed.FargateProfileArn != *original.FargateProfileArn {
		t.Errorf("a replay at the quota gave %s", *replayed.FargateProfileArn)
	}
	var names []string
	for pages := ekssdk.NewListFargateProfilesPaginator(r.eks, &ekssdk.ListFargateProfilesInput{ClusterName: new("demo"), MaxResults: new(int32(4))}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		must(t, err)
		names = append(names, page.FargateProfileNames...)
	}
	if len(names) != 10 || !slices.IsSorted(names) {
		t.Errorf("the profiles are %v", names)
	}
}

func TestAProfileHoldsWhatItNeeds(t *testing.T) {
	r := serve(t)
	in := r.request("web", "shop-*")
	in.Selectors[0].Labels, in.Tags = map[string]string{"tier": "w?b"}, map[string]string{"team": "a"}
	r.create(in)
	r.create(r.request("jobs", "batch"))
	if p := r.describe("web"); p.Status != types.FargateProfileStatusCreating || p.Tags["team"] != "a" || p.Selectors[0].Labels["tier"] != "w?b" ||
		*p.Selectors[0].Namespace != "shop-*" || !strings.Contains(*p.FargateProfileArn, ":fargateprofile/demo/web/") {
		t.Errorf("the profile is %+v", p)
	}
	_, err := r.eks.DeleteCluster(t.Context(), &ekssdk.DeleteClusterInput{Name: new("demo")})
	refused(t, err, inUse, "Cluster has Fargate Profiles in ACTIVE/CREATING state")

	iam := iamsdk.NewFromConfig(r.Root(t))
	task, err := iam.DeleteServiceLinkedRole(t.Context(), &iamsdk.DeleteServiceLinkedRoleInput{RoleName: new("AWSServiceRoleForAmazonEKSForFargate")})
	must(t, err)
	deletion, err := iam.GetServiceLinkedRoleDeletionStatus(t.Context(), &iamsdk.GetServiceLinkedRoleDeletionStatusInput{DeletionTaskId: task.DeletionTaskId})
	must(t, err)
	if deletion.Status != "FAILED" {
		t.Errorf("deleting the service-linked role is %s", deletion.Status)
	}

	must(t, r.delete("web"))
	must(t, r.delete("web"))
	refused(t, r.delete("jobs"), inUse, "web in status DELETING")
	refused(t, r.delete("absent"), "ResourceNotFoundException", "No Fargate Profile found with name: absent.")
	_, err = r.eks.CreateFargateProfile(t.Context(), r.request("new", "default"))
	refused(t, err, inUse, "web in status DELETING")
}
