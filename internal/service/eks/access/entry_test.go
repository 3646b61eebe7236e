package access

import (
	"slices"
	"strings"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

type createInput = ekssdk.CreateAccessEntryInput

func (r *rig) principals(policyARN *string) (all []string) {
	r.t.Helper()
	pages := ekssdk.NewListAccessEntriesPaginator(r.eks, &ekssdk.ListAccessEntriesInput{ClusterName: demo, AssociatedPolicyArn: policyARN, MaxResults: new(int32(1))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(r.t.Context())
		check.OK(r.t, err)
		all = append(all, page.AccessEntries...)
	}
	return all
}

func wantList(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAnEntrysLife(t *testing.T) {
	r, ctx := newRig(t, cluster.API), t.Context()
	role, err := iamsdk.NewFromConfig(r.Root(t)).CreateRole(ctx, &iamsdk.CreateRoleInput{
		RoleName: new("dev"), Path: new("/teams/"), AssumeRolePolicyDocument: new(iamtest.Trusting("AWS", iamtest.Account)),
	})
	check.OK(t, err)
	principal := role.Role.Arn
	made, err := r.eks.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: principal, KubernetesGroups: []string{"b", "a", "b"}, Tags: map[string]string{"k": "v"}})
	check.OK(t, err)
	e := made.AccessEntry
	wantList(t, []string{*e.Type, *e.Username, e.Tags["k"]}, "STANDARD", "arn:aws:sts::111122223333:assumed-role/dev/{{SessionName}}", "v")
	if !strings.HasPrefix(*e.AccessEntryArn, "arn:aws:eks:us-east-1:111122223333:access-entry/demo/role/111122223333/dev/") {
		t.Errorf("the entry's ARN is %s", *e.AccessEntryArn)
	}
	wantList(t, r.principals(nil), *principal, rootARN)
	wantList(t, r.principals(new(accesspolicy.ClusterAdmin.ARN())), rootARN)

	renamed, err := r.eks.UpdateAccessEntry(ctx, &ekssdk.UpdateAccessEntryInput{ClusterName: demo, PrincipalArn: principal, Username: new("dev:{{SessionName}}")})
	check.OK(t, err)
	wantList(t, e.KubernetesGroups, "a", "b")
	wantList(t, append(renamed.AccessEntry.KubernetesGroups, *renamed.AccessEntry.Username), "dev:{{SessionName}}")
	r.done(r.eks.UpdateAccessEntry(ctx, &ekssdk.UpdateAccessEntryInput{ClusterName: demo, PrincipalArn: principal, KubernetesGroups: []string{"c"}}))
	described, err := r.eks.DescribeAccessEntry(ctx, &ekssdk.DescribeAccessEntryInput{ClusterName: demo, PrincipalArn: principal})
	check.OK(t, err)
	wantList(t, append(described.AccessEntry.KubernetesGroups, *described.AccessEntry.Username), "c", *e.Username)

	r.grant(*principal, accesspolicy.View)
	r.done(r.eks.DeleteAccessEntry(ctx, &ekssdk.DeleteAccessEntryInput{ClusterName: demo, PrincipalArn: principal}))
	_, err = r.eks.DescribeAccessEntry(ctx, &ekssdk.DescribeAccessEntryInput{ClusterName: demo, PrincipalArn: principal})
	gatewaytest.Refused(t, err, "ResourceNotFoundException", "principalArn")
	_, err = r.eks.ListTagsForResource(ctx, &ekssdk.ListTagsForResourceInput{ResourceArn: e.AccessEntryArn})
	gatewaytest.Refused(t, err, "NotFoundException")
	r.admit(*principal)
	wantList(t, r.principals(new(accesspolicy.View.ARN())))
}

func TestCreateAccessEntryRefuses(t *testing.T) {
	r := newRig(t, cluster.API)
	role, user := r.role("dev"), userARN("alice")
	r.User(t, "alice", "")
	r.AddAccount(t, "444455556666")
	foreign, err := iamsdk.NewFromConfig(r.RootOf(t, "444455556666")).CreateRole(t.Context(),
		&iamsdk.CreateRoleInput{RoleName: new("far"), AssumeRolePolicyDocument: new(iamtest.Trusting("AWS", "444455556666"))})
	check.OK(t, err)
	linked, err := iamsdk.NewFromConfig(r.Root(t)).CreateServiceLinkedRole(t.Context(), &iamsdk.CreateServiceLinkedRoleInput{AWSServiceName: new("eks.amazonaws.com")})
	check.OK(t, err)
	const invalid = "InvalidParameterException"
	for _, c := range []struct {
		in          createInput
		code, words string
	}{
		{createInput{PrincipalArn: new(rootARN)}, "ResourceInUseException", "already in use"},
		{createInput{PrincipalArn: new("dev")}, invalid, "not an ARN"},
		{createInput{PrincipalArn: new(role + "x")}, invalid, "invalid principal"},
		{createInput{PrincipalArn: new(sessionARN(role, "s"))}, invalid, "names a session"},
		{createInput{PrincipalArn: linked.Role.Arn}, invalid, "service-linked"},
		{createInput{PrincipalArn: &user, Type: new("EC2_LINUX")}, invalid, "needs an IAM role"},
		{createInput{PrincipalArn: foreign.Role.Arn, Type: new("FARGATE_LINUX")}, invalid, "own account"},
		{createInput{PrincipalArn: &role, Type: new("LINUX")}, invalid, "must be one of"},
		{createInput{PrincipalArn: &role, Type: new("HYPERPOD_LINUX")}, "NotImplemented", "HYPERPOD_LINUX"},
		{createInput{PrincipalArn: &role, Type: new("EC2_LINUX"), Username: new("a")}, invalid, "username cannot be set"},
		{createInput{PrincipalArn: &role, Type: new("EC2_LINUX"), KubernetesGroups: []string{"a"}}, invalid, "kubernetesGroups cannot be set"},
		{createInput{PrincipalArn: &role, KubernetesGroups: []string{"system:masters"}}, invalid, "The kubernetes group name system:masters is invalid, it cannot start with system:"},
		{createInput{PrincipalArn: &role, KubernetesGroups: []string{"a\nb"}}, invalid, "printable"},
		{createInput{PrincipalArn: &role, Username: new("eks:admin")}, invalid, "cannot start with eks:"},
		{createInput{PrincipalArn: &role, Username: new("{{SessionName}}:admin")}, invalid, "needs a colon"},
		{createInput{PrincipalArn: &role, Username: new("a:{{EC2PrivateDNSName}}")}, invalid, "only placeholders"},
		{createInput{PrincipalArn: &role, Tags: map[string]string{"aws:a": "b"}}, invalid, "reserved"},
	} {
		c.in.ClusterName = demo
		_, err := r.eks.CreateAccessEntry(t.Context(), &c.in)
		gatewaytest.Refused(t, err, c.code, c.words)
	}
	wantList(t, r.principals(nil), rootARN)
	r.admit(*foreign.Role.Arn)
	_, err = ekssdk.NewFromConfig(r.RootOf(t, "444455556666")).ListAccessEntries(t.Context(), &ekssdk.ListAccessEntriesInput{ClusterName: demo})
	gatewaytest.Refused(t, err, "ResourceNotFoundException", "No cluster found")
}

func TestNodeTypesFixTheUser(t *testing.T) {
	r := newRig(t, cluster.API)
	for kind, want := range map[string]string{
		"EC2_LINUX":     "system:node:{{EC2PrivateDNSName}} system:nodes",
		"EC2":           "system:node:{{EC2PrivateDNSName}} system:nodes",
		"EC2_WINDOWS":   "system:node:{{EC2PrivateDNSName}} eks:kube-proxy-windows system:nodes",
		"FARGATE_LINUX": "system:node:{{SessionName}} system:bootstrappers system:node-proxier system:nodes",
		"HYBRID_LINUX":  "system:node:{{SessionName}} system:nodes",
	} {
		out, err := r.eks.CreateAccessEntry(t.Context(), &createInput{ClusterName: demo, PrincipalArn: new(r.role(kind)), Type: &kind})
		check.OK(t, err)
		e := out.AccessEntry
		wantList(t, append([]string{*e.Username}, e.KubernetesGroups...), strings.Fields(want)...)
		update := &ekssdk.UpdateAccessEntryInput{ClusterName: demo, PrincipalArn: e.PrincipalArn}
		same, err := r.eks.UpdateAccessEntry(t.Context(), update)
		check.OK(t, err)
		wantList(t, append([]string{*same.AccessEntry.Username}, same.AccessEntry.KubernetesGroups...), strings.Fields(want)...)
		update.Username = e.Username
		_, err = r.eks.UpdateAccessEntry(t.Context(), update)
		gatewaytest.Refused(t, err, "InvalidParameterException", "username cannot be set")
	}
}

func TestARenamedUserHasOneEntry(t *testing.T) {
	r := newRig(t, cluster.API)
	token := r.token(r.User(t, "alice", ""))
	r.admit(userARN("alice"), "ops")
	r.done(iamsdk.NewFromConfig(r.Root(t)).UpdateUser(t.Context(), &iamsdk.UpdateUserInput{UserName: new("alice"), NewUserName: new("alicia")}))
	wantList(t, r.login(token).Groups, "ops")
	_, err := r.eks.CreateAccessEntry(t.Context(), &createInput{ClusterName: demo, PrincipalArn: new(userARN("alicia"))})
	gatewaytest.Refused(t, err, "ResourceInUseException", userARN("alice"))

	r.done(r.eks.DeleteAccessEntry(t.Context(), &ekssdk.DeleteAccessEntryInput{ClusterName: demo, PrincipalArn: new(userARN("alice"))}))
	r.turnedAway(token, "no access entry for "+userARN("alicia"))
	r.admit(userARN("alicia"))
	wantList(t, r.login(token).Groups)
}

func TestClientTokensAndTheQuota(t *testing.T) {
	r, ctx := newRig(t, cluster.API), t.Context()
	role := r.role("dev")
	create := createInput{ClusterName: demo, PrincipalArn: &role, ClientRequestToken: new(strings.Repeat("c", 40))}
	first, err := r.eks.CreateAccessEntry(ctx, &create)
	check.OK(t, err)
	r.asRoot(func(c *api.Call) error {
		return c.Tx.Exec("INSERT INTO quotas (name, value) VALUES ($1, 2)", entryQuota.Name)
	})
	again, err := r.eks.CreateAccessEntry(ctx, &create)
	check.OK(t, err)
	wantList(t, []string{*again.AccessEntry.AccessEntryArn}, *first.AccessEntry.AccessEntryArn)
	create.Username = new("other")
	_, err = r.eks.CreateAccessEntry(ctx, &create)
	gatewaytest.Refused(t, err, "InvalidParameterException", "already used")
	_, err = r.eks.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: new(r.role("third"))})
	gatewaytest.Refused(t, err, "ResourceLimitExceededException", "Access entries per cluster")

	update := func(groups ...string) []string {
		out, err := r.eks.UpdateAccessEntry(ctx, &ekssdk.UpdateAccessEntryInput{
			ClusterName: demo, PrincipalArn: &role, KubernetesGroups: groups, ClientRequestToken: new(strings.Repeat("u", 40)),
		})
		check.OK(t, err)
		return out.AccessEntry.KubernetesGroups
	}
	wantList(t, update("admins"), "admins")
	wantList(t, update("viewers"), "viewers")
	wantList(t, update("admins"), "viewers")
}

func TestAccessPolicies(t *testing.T) {
	r, ctx := newRig(t, cluster.API), t.Context()
	role, node := r.role("dev"), r.role("node")
	r.admit(role)
	r.done(r.eks.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: &node, Type: new("EC2_LINUX")}))
	r.grant(role, accesspolicy.View, "a")
	r.grant(role, accesspolicy.View, "team-*", "b")
	listed, err := r.eks.ListAssociatedAccessPolicies(ctx, &ekssdk.ListAssociatedAccessPoliciesInput{ClusterName: demo, PrincipalArn: &role})
	if err != nil || len(listed.AssociatedAccessPolicies) != 1 {
		t.Fatalf("got %+v, %v", listed, err)
	}
	wantList(t, listed.AssociatedAccessPolicies[0].AccessScope.Namespaces, "team-*", "b")

	unscoped, overscoped := grantInput(role, accesspolicy.Edit), grantInput(role, accesspolicy.Edit, "a")
	unscoped.AccessScope.Type, overscoped.AccessScope.Type = types.AccessScopeTypeNamespace, types.AccessScopeTypeCluster
	for in, want := range map[*ekssdk.AssociateAccessPolicyInput][2]string{
		unscoped:   {"InvalidParameterException", "must have a namespace"},
		overscoped: {"InvalidParameterException", "must be empty"},
		grantInput(role, accesspolicy.Edit, "Team A"):   {"InvalidParameterException", `"Team A"`},
		grantInput(node, accesspolicy.Edit):             {"InvalidParameterException", "EC2_LINUX"},
		grantInput(role, "AmazonEKSSecretReaderPolicy"): {"NotImplemented", "AmazonEKSSecretReaderPolicy"},
		grantInput(role, "Invented"):                    {"ResourceNotFoundException", "policyArn"},
		grantInput(role+"x", accesspolicy.Edit):         {"ResourceNotFoundException", "principalArn"},
	} {
		_, err := r.eks.AssociateAccessPolicy(ctx, in)
		gatewaytest.Refused(t, err, want[0], want[1])
	}
	remove := &ekssdk.DisassociateAccessPolicyInput{ClusterName: demo, PrincipalArn: &role, PolicyArn: new(accesspolicy.View.ARN())}
	r.done(r.eks.DisassociateAccessPolicy(ctx, remove))
	_, err = r.eks.DisassociateAccessPolicy(ctx, remove)
	gatewaytest.Refused(t, err, "ResourceNotFoundException", "policyArn")

	offered, err := r.eks.ListAccessPolicies(ctx, &ekssdk.ListAccessPoliciesInput{})
	check.OK(t, err)
	var names []string
	for _, p := range offered.AccessPolicies {
		names = append(names, *p.Name)
		r.grant(role, accesspolicy.Name(strings.TrimPrefix(*p.Arn, accesspolicy.ARNPrefix)))
	}
	wantList(t, names, "AmazonEKSAdminPolicy", "AmazonEKSAdminViewPolicy", "AmazonEKSClusterAdminPolicy", "AmazonEKSEditPolicy", "AmazonEKSViewPolicy")
}

func TestConditionKeysConfineADelegate(t *testing.T) {
	r, ctx := newRig(t, cluster.API), t.Context()
	role := r.role("dev")
	delegate := ekssdk.NewFromConfig(r.User(t, "lead", `{"Version":"2012-10-17","Statement":[
		{"Effect":"Allow","Action":"eks:CreateAccessEntry","Resource":"arn:aws:eks:*:*:cluster/demo",
		 "Condition":{"ForAllValues:StringLike":{"eks:kubernetesGroups":"team-*"},"ArnLike":{"eks:principalArn":"arn:aws:iam::*:role/dev*"}}},
		{"Effect":"Allow","Action":["eks:AssociateAccessPolicy","eks:DisassociateAccessPolicy"],"Resource":"arn:aws:eks:*:*:access-entry/demo/role/*",
		 "Condition":{"StringEquals":{"eks:accessScope":"namespace","eks:accessEntryType":"STANDARD","eks:policyArn":"`+accesspolicy.View.ARN()+`"},
		 "ForAllValues:StringLike":{"eks:namespaces":"team-*"}}}]}`))
	refused := func(_ any, err error) {
		t.Helper()
		gatewaytest.Refused(t, err, "AccessDeniedException")
	}
	refused(delegate.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: &role, KubernetesGroups: []string{"admins"}}))
	refused(delegate.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: new(userARN("lead"))}))
	_, err := delegate.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: &role, Type: new("EC2_LINUX")})
	gatewaytest.Refused(t, err, "AccessDeniedException", "iam:PassRole")
	r.done(delegate.CreateAccessEntry(ctx, &createInput{ClusterName: demo, PrincipalArn: &role, KubernetesGroups: []string{"team-a"}}))

	refused(delegate.AssociateAccessPolicy(ctx, grantInput(role, accesspolicy.View)))
	refused(delegate.AssociateAccessPolicy(ctx, grantInput(role, accesspolicy.View, "team-a", "kube-system")))
	refused(delegate.AssociateAccessPolicy(ctx, grantInput(role, accesspolicy.Edit, "team-a")))
	r.done(delegate.AssociateAccessPolicy(ctx, grantInput(role, accesspolicy.View, "team-a")))
	r.done(delegate.DisassociateAccessPolicy(ctx, &ekssdk.DisassociateAccessPolicyInput{ClusterName: demo, PrincipalArn: &role, PolicyArn: new(accesspolicy.View.ARN())}))
	refused(delegate.DeleteAccessEntry(ctx, &ekssdk.DeleteAccessEntryInput{ClusterName: demo, PrincipalArn: &role}))
	refused(delegate.DescribeAccessEntry(ctx, &ekssdk.DescribeAccessEntryInput{ClusterName: new("missing"), PrincipalArn: &role}))
}
