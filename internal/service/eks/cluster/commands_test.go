package cluster_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/kms"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const clusterPolicy = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"

// fixture serves the commands with no reconciler behind them, so a cluster stays as they left it.
type fixture struct {
	*iamtest.Server
	t       *testing.T
	service *cluster.Service
	client  *sdk.Client
	role    string
	subnets []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, Server: iamtest.New(t, fleet.Schema, ec2.Schema, kms.Schema, eksapi.Schema, cluster.Schema)}
	network := ec2.New(ec2.Config{DB: f.DB, Clock: f.Clock, Log: f.Log})
	keys := kms.New(f.IAM)
	f.service = cluster.New(cluster.Config{
		Calls: f.Calls, Network: network, Sessions: f.STS, Keys: keys, PublicHost: "127.0.0.1", IssuerBase: "https://127.0.0.1:4566",
		Hooks: []cluster.Hooks{cluster.LinkedRoleHooks(f.IAM)},
		Obtainable: func(c pinned.Component) error {
			if strings.HasPrefix(c.Version, "1.32") {
				return errors.New("it is not in the cache")
			}
			return nil
		},
	})
	f.Serve(t, network.API(), keys.API(), eks.API(f.service))
	f.client = sdk.NewFromConfig(f.Root(t))
	f.role = f.Role(t, "cluster", iamtest.Trusting("Service", eksapi.ServicePrincipal), clusterPolicy)
	var described struct {
		IDs []string `xml:"subnetSet>item>subnetId"`
	}
	f.ec2("DescribeSubnets", &described)
	f.subnets = described.IDs[:2]
	return f
}

func (f *fixture) ec2(action string, out any) {
	f.t.Helper()
	keys, err := f.Root(f.t).Credentials.Retrieve(f.t.Context())
	client := awsclient.Client{Endpoint: f.URL, Region: testenv.Region, Credentials: keys}
	if err = errors.Join(err, client.Query(f.t.Context(), "ec2", "2016-11-15", action, url.Values{}, out)); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) input(name string) *sdk.CreateClusterInput {
	return &sdk.CreateClusterInput{Name: &name, RoleArn: aws.String(f.role), ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: f.subnets}}
}

func (f *fixture) create(in *sdk.CreateClusterInput) *types.Cluster {
	f.t.Helper()
	out, err := f.client.CreateCluster(f.t.Context(), in)
	if err != nil {
		f.t.Fatal(err)
	}
	return out.Cluster
}

// settle does to the rows what the reconciler would.
func (f *fixture) settle() {
	storetest.Write(f.t, f.DB, func(tx *store.Tx) error {
		return errors.Join(tx.Exec("UPDATE eks_clusters SET status = 'ACTIVE'"), tx.Exec("UPDATE eks_updates SET status = 'Successful'"))
	})
}

func TestRefusedCreatesNameTheCauseAndLeaveNothing(t *testing.T) {
	f := newFixture(t)
	f.create(f.input("taken"))
	distrustful := f.Role(t, "distrustful", iamtest.Trusting("Service", "ec2.amazonaws.com"), clusterPolicy)
	powerless := f.Role(t, "powerless", iamtest.Trusting("Service", eksapi.ServicePrincipal))
	const invalid = "InvalidParameterException"
	type input = sdk.CreateClusterInput
	for says, c := range map[string]struct {
		code   string
		change func(*input)
	}{
		"already exists with name: taken": {"ResourceInUseException", func(in *input) { in.Name = aws.String("taken") }},
		"invalid characters":              {invalid, func(in *input) { in.Name = aws.String("a b") }},
		"at most 100":                     {invalid, func(in *input) { in.Name = aws.String(strings.Repeat("a", 101)) }},
		"unsupported Kubernetes version":  {invalid, func(in *input) { in.Version = aws.String("1.19") }},
		"not in the cache":                {invalid, func(in *input) { in.Version = aws.String("1.32") }},
		"could not be assumed":            {invalid, func(in *input) { in.RoleArn = &distrustful }},
		"ec2:DescribeSubnets":             {invalid, func(in *input) { in.RoleArn = &powerless }},
		"not the ARN of an IAM role":      {invalid, func(in *input) { in.RoleArn = aws.String("cluster") }},
		"Cross-account":                   {"AccessDeniedException", func(in *input) { in.RoleArn = aws.String("arn:aws:iam::444455556666:role/cluster") }},
		"Subnet Id is required":           {invalid, func(in *input) { in.ResourcesVpcConfig.SubnetIds = nil }},
		"two different AZs":               {invalid, func(in *input) { in.ResourcesVpcConfig.SubnetIds = f.subnets[:1] }},
		"subnet-0123456789abcdef0":        {invalid, func(in *input) { in.ResourcesVpcConfig.SubnetIds = []string{f.subnets[0], "subnet-0123456789abcdef0"} }},
		"sg-0123456789abcdef0":            {invalid, func(in *input) { in.ResourcesVpcConfig.SecurityGroupIds = []string{"sg-0123456789abcdef0"} }},
		"between 33 and 126":              {invalid, func(in *input) { in.ClientRequestToken = aws.String("short") }},
		"aws: is reserved":                {invalid, func(in *input) { in.Tags = map[string]string{"aws:x": "y"} }},
		"overlaps the VPC": {invalid, func(in *input) {
			in.KubernetesNetworkConfig = &types.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: aws.String("172.31.0.0/24")}
		}},
		"must be true if": {invalid, func(in *input) {
			in.AccessConfig = &types.CreateAccessConfigRequest{BootstrapClusterCreatorAdminPermissions: aws.Bool(false)}
		}},
		"authenticationMode": {invalid, func(in *input) { in.AccessConfig = &types.CreateAccessConfigRequest{AuthenticationMode: "OPEN"} }},
		"computeConfig":      {"NotImplemented", func(in *input) { in.ComputeConfig = &types.ComputeConfigRequest{Enabled: aws.Bool(true)} }},
		"kubeSchedulerConfig": {"NotImplemented", func(in *input) {
			in.KubeSchedulerConfig = &types.KubeSchedulerConfigRequest{}
		}},
	} {
		t.Run(says, func(t *testing.T) {
			in := f.input("new")
			c.change(in)
			_, err := f.client.CreateCluster(t.Context(), in)
			gatewaytest.Refused(t, err, c.code, says)
		})
	}
	var groups struct {
		Names []string `xml:"securityGroupInfo>item>groupName"`
	}
	f.ec2("DescribeSecurityGroups", &groups)
	if all := storetest.Load(t, f.DB, cluster.All); len(all) != 1 || len(groups.Names) != 2 {
		t.Errorf("there are %d clusters and the groups %v; want the first cluster's and the VPC's default", len(all), groups.Names)
	}
}

func TestPassingTheRoleIsItsOwnDecision(t *testing.T) {
	f := newFixture(t)
	_, err := sdk.NewFromConfig(f.User(t, "eks-only", iamtest.Allowing("eks:*"))).CreateCluster(t.Context(), f.input("a"))
	gatewaytest.Refused(t, err, "AccessDeniedException", "iam:PassRole")
}

func TestAReplayedCreateReturnsTheOriginalEvenAtQuota(t *testing.T) {
	f := newFixture(t)
	storetest.Write(t, f.DB, func(tx *store.Tx) error { return f.service.Quotas()[0].Set(tx, 1) })
	in := f.input("a")
	in.ClientRequestToken = aws.String(strings.Repeat("t", 36))
	first := f.create(in)
	if again := f.create(in); !again.CreatedAt.Equal(*first.CreatedAt) {
		t.Errorf("the replay made another cluster at %s", again.CreatedAt)
	}
	if first.Status != types.ClusterStatusCreating || first.Endpoint != nil || first.Identity != nil || first.CertificateAuthority.Data != nil {
		t.Errorf("a new cluster shows %+v", first)
	}
	in.Name = aws.String("b")
	_, err := f.client.CreateCluster(t.Context(), in)
	gatewaytest.Refused(t, err, "InvalidParameterException", "other parameters")
	_, err = f.client.CreateCluster(t.Context(), f.input("b"))
	gatewaytest.Refused(t, err, "ResourceLimitExceededException", "eks.clusters")
}

func TestAnotherScopeCanNeitherSeeNorTagACluster(t *testing.T) {
	f := newFixture(t)
	arn := f.create(f.input("a")).Arn
	f.AddAccount(t, "444455556666")
	elsewhere := f.Root(t)
	elsewhere.Region = "eu-west-1"
	for _, config := range []aws.Config{elsewhere, f.RootOf(t, "444455556666")} {
		client := sdk.NewFromConfig(config)
		_, err := client.DescribeCluster(t.Context(), &sdk.DescribeClusterInput{Name: aws.String("a")})
		gatewaytest.Refused(t, err, "ResourceNotFoundException", "No cluster found for name: a.")
		if _, err = client.TagResource(t.Context(), &sdk.TagResourceInput{ResourceArn: arn, Tags: map[string]string{"k": "v"}}); err == nil {
			t.Error("it tagged the cluster")
		}
		if listed, err := client.ListClusters(t.Context(), nil); err != nil || len(listed.Clusters) != 0 {
			t.Errorf("it lists %v, %v", listed, err)
		}
	}
}

func TestCurrentTagsDecideAccess(t *testing.T) {
	f := newFixture(t)
	in := f.input("a")
	in.Tags = map[string]string{"team": "red", "old": "x"}
	arn := f.create(in).Arn
	blue := sdk.NewFromConfig(f.User(t, "blue", `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"eks:*","Resource":"*",
		"Condition":{"StringEquals":{"aws:ResourceTag/team":"blue"}}}}`))
	_, err := blue.DescribeCluster(t.Context(), &sdk.DescribeClusterInput{Name: in.Name})
	gatewaytest.Refused(t, err, "AccessDeniedException")

	_, err1 := f.client.TagResource(t.Context(), &sdk.TagResourceInput{ResourceArn: arn, Tags: map[string]string{"team": "blue"}})
	_, err2 := blue.UntagResource(t.Context(), &sdk.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"old"}})
	listed, err3 := blue.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceArn: arn})
	if err := errors.Join(err1, err2, err3); err != nil || !cmp.Equal(listed.Tags, map[string]string{"team": "blue"}) {
		t.Errorf("got %v, %v", listed, err)
	}
	_, err = f.client.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceArn: aws.String(*arn + "x")})
	gatewaytest.Refused(t, err, "NotFoundException")
}

func TestUpdatesComeOneAtATimeAndAnOldTokenChangesNothing(t *testing.T) {
	f := newFixture(t)
	name := f.create(f.input("a")).Name
	protect := func(on bool, token string) (*sdk.UpdateClusterConfigOutput, error) {
		return f.client.UpdateClusterConfig(t.Context(), &sdk.UpdateClusterConfigInput{Name: name, DeletionProtection: &on, ClientRequestToken: aws.String(strings.Repeat(token, 36))})
	}
	deleteIt := func() error {
		_, err := f.client.DeleteCluster(t.Context(), &sdk.DeleteClusterInput{Name: name})
		return err
	}
	_, err := protect(true, "1")
	gatewaytest.Refused(t, err, "InvalidRequestException", "not in ACTIVE status")
	f.settle()
	_, err = f.client.UpdateClusterConfig(t.Context(), &sdk.UpdateClusterConfigInput{Name: name, UpgradePolicy: &types.UpgradePolicyRequest{}})
	gatewaytest.Refused(t, err, "InvalidParameterException", "No changes needed")
	first, err := protect(true, "1")
	if err != nil || first.Update.Type != types.UpdateTypeDeletionProtectionUpdate || first.Update.Status != types.UpdateStatusInProgress {
		t.Fatalf("got %+v, %v", first, err)
	}
	_, err = protect(false, "2")
	gatewaytest.Refused(t, err, "ResourceInUseException", *first.Update.Id)
	f.settle()
	gatewaytest.Refused(t, deleteIt(), "InvalidRequestException", "deletion protection")

	if _, err := protect(false, "1"); err != nil { // the same token with new arguments applies them
		t.Fatal(err)
	}
	f.settle()
	if replayed, err := protect(true, "1"); err != nil || *replayed.Update.Id != *first.Update.Id {
		t.Fatalf("got %+v, %v", replayed, err)
	}
	if listed, err := f.client.ListUpdates(t.Context(), &sdk.ListUpdatesInput{Name: name}); err != nil || len(listed.UpdateIds) != 2 {
		t.Errorf("got %v, %v", listed, err)
	}
	if err := deleteIt(); err != nil {
		t.Errorf("the replay brought the protection back: %v", err)
	}
}

func TestVersionsComeNewestFirstInPages(t *testing.T) {
	var got []string
	pages := sdk.NewDescribeClusterVersionsPaginator(newFixture(t).client, &sdk.DescribeClusterVersionsInput{MaxResults: aws.Int32(2)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range page.ClusterVersions {
			if v.DefaultVersion {
				*v.ClusterVersion += " (default)"
			}
			got = append(got, *v.ClusterVersion)
		}
	}
	if diff := cmp.Diff([]string{"1.37", "1.36", "1.35", "1.34 (default)", "1.33", "1.32"}, got); diff != "" {
		t.Error(diff)
	}
}
