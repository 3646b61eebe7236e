package sts_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestASessionHasTheRolesIdentityUntilItExpires(t *testing.T) {
	s := start(t)
	ctx := t.Context()
	role := check.Must(s.root.CreateRole(ctx, &iamsdk.CreateRoleInput{RoleName: str("r"), Path: str("/p/"), AssumeRolePolicyDocument: &trustAccount})).Role
	check.Equal(t, *check.Must(s.whoami(s.Root(t))).Arn, prefix+"root")
	session := check.Must(s.assume(s.Root(t), *role.Arn, seconds(900)))
	who := check.Must(s.whoami(session))
	check.Equal(t, *who.Arn+" "+*who.UserId, "arn:aws:sts::"+iamtest.Account+":assumed-role/r/work "+*role.RoleId+":work")
	check.Equal(t, *check.Must(s.root.GetRole(ctx, &iamsdk.GetRoleInput{RoleName: str("r")})).Role.RoleLastUsed.Region, testenv.Region)

	explained(t, s.may(session, "eks:ListClusters"), api.AccessDenied)
	s.allowIf("r", `"StringEquals":{"aws:PrincipalArn":"`+*role.Arn+`","aws:PrincipalType":"AssumedRole"},"Null":{"aws:TokenIssueTime":false,"aws:username":true}`)
	check.Equal(t, s.may(session, "eks:ListClusters"), nil)

	key := check.Must(session.Credentials.Retrieve(ctx))
	for _, token := range []string{"", key.SessionToken[1:]} {
		refused(t, check.ErrorOf(s.whoami(s.Config(key.AccessKeyID, key.SecretAccessKey, token))), "InvalidClientTokenId")
	}
	check.Equal(t, s.Clock.Advance(ctx, 15*time.Minute), nil)
	refused(t, check.ErrorOf(s.whoami(session)), "ExpiredToken")
	fresh := check.Must(s.assume(s.Root(t), *role.Arn))
	explained(t, s.may(session, "eks:ListClusters"), api.ExpiredToken, "assumed-role/r/work", "expired at 20")

	check.Equal(t, s.Clock.Advance(ctx, 24*time.Hour+time.Minute), nil)
	check.Must(s.assume(s.Root(t), *role.Arn))
	explained(t, s.may(session, "eks:ListClusters"), api.UnknownKey, "more than a day ago")
	explained(t, s.may(fresh, "eks:ListClusters"), api.ExpiredToken)
}

func TestWhoMayAssumeARole(t *testing.T) {
	s := start(t)
	s.AddAccount(t, otherAccount)
	bare, allowed := s.User(t, "bare", ""), s.User(t, "allowed", iamtest.Allowing("sts:AssumeRole"))
	foreign := iamsdk.NewFromConfig(s.RootOf(t, otherAccount))
	abroad := func(name, principal string) string {
		return *check.Must(foreign.CreateRole(t.Context(), &iamsdk.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: str(iamtest.Trusting("AWS", principal))})).Role.Arn
	}
	for role, want := range map[string][3]bool{ // the root, the bare user and the allowed user
		s.Role(t, "account", trustAccount):                                     {true, false, true},
		s.Role(t, "named", iamtest.Trusting("AWS", prefix+"user/bare")):        {false, true, false},
		s.Role(t, "service", iamtest.Trusting("Service", "ec2.amazonaws.com")): {},
		abroad("account", iamtest.Account):                                     {true, false, true},
		abroad("named", prefix+"user/bare"):                                    {},
		abroad("own", otherAccount):                                            {},
		prefix + "role/missing":                                                {},
	} {
		for i, caller := range []aws.Config{s.Root(t), bare, allowed} {
			session, err := s.assume(caller, role)
			if (err == nil) != want[i] {
				t.Fatalf("caller %d on %s: %v", i, role, err)
			} else if err != nil {
				refused(t, err, "AccessDenied", "is not authorized to perform: sts:AssumeRole on resource: "+role)
			} else {
				check.Equal(t, *check.Must(s.whoami(session)).Account, strings.Split(role, ":")[4])
			}
		}
	}
}

func TestTrustFollowsIdsAndNotNames(t *testing.T) {
	s := start(t)
	ctx, first := t.Context(), s.Role(t, "first", trustAccount)
	trust := trustIf("AWS", first, "sts:AssumeRole", `"ArnEquals":{"aws:PrincipalArn":"`+first+`"}`)
	second := s.Role(t, "second", trust)
	shown := func(role string) string {
		return check.Must(url.PathUnescape(*check.Must(s.root.GetRole(ctx, &iamsdk.GetRoleInput{RoleName: &role})).Role.AssumeRolePolicyDocument))
	}
	old := check.Must(s.assume(s.Root(t), first))
	oldID, _, _ := strings.Cut(*check.Must(s.whoami(old)).UserId, ":")
	check.Must(s.assume(old, second))

	check.Must(s.root.DeleteRole(ctx, &iamsdk.DeleteRoleInput{RoleName: str("first")}))
	s.Role(t, "first", trustAccount, admin)
	explained(t, s.may(old, "eks:ListClusters"), api.UnknownKey, first+", which was deleted")
	recreated := check.Must(s.assume(s.Root(t), first))
	refused(t, check.ErrorOf(s.assume(recreated, second)), "AccessDenied")
	check.Equal(t, shown("second"), strings.Replace(trust, first, oldID, 1))
	check.Must(s.root.UpdateAssumeRolePolicy(ctx, &iamsdk.UpdateAssumeRolePolicyInput{RoleName: str("second"), PolicyDocument: &trust}))
	check.Must(s.assume(recreated, second))

	ann := s.User(t, "ann", "")
	third := s.Role(t, "third", iamtest.Trusting("AWS", prefix+"user/ann"))
	check.Must(s.root.UpdateUser(ctx, &iamsdk.UpdateUserInput{UserName: str("ann"), NewUserName: str("anna")}))
	check.Must(s.assume(ann, third))
	refused(t, check.ErrorOf(s.assume(s.User(t, "ann", ""), third)), "AccessDenied")
	check.Equal(t, shown("third"), iamtest.Trusting("AWS", prefix+"user/anna"))
}

func TestBadRequestsToAssumeARole(t *testing.T) {
	s := start(t)
	role := s.Role(t, "r", trustIf("AWS", iamtest.Account, "sts:AssumeRole", `"StringEquals":{"sts:ExternalId":"agreed","sts:RoleSessionName":"work"}`))
	type input = sdk.AssumeRoleInput
	agreed := func(in *input) { in.ExternalId = str("agreed") }
	check.Must(s.assume(s.Root(t), role, agreed))
	for name, c := range map[string]struct {
		change      func(*input)
		code, words string
	}{
		"no external id":     {func(in *input) { in.ExternalId = nil }, "AccessDenied", "sts:AssumeRole"},
		"other name":         {func(in *input) { in.RoleSessionName = str("play") }, "AccessDenied", "sts:AssumeRole"},
		"tags":               {func(in *input) { in.Tags = []types.Tag{{Key: str("a"), Value: str("b")}} }, "AccessDenied", "sts:TagSession"},
		"source identity":    {func(in *input) { in.SourceIdentity = str("ann") }, "AccessDenied", "sts:SetSourceIdentity"},
		"slash in name":      {func(in *input) { in.RoleSessionName = str("a/b") }, "ValidationError", "roleSessionName"},
		"not an ARN":         {func(in *input) { in.RoleArn = str("the-role-that-i-want-to-have") }, "ValidationError", "RoleArn"},
		"too short":          {seconds(899), "ValidationError", "900"},
		"past the limit":     {seconds(3601), "ValidationError", "MaxSessionDuration"},
		"stray transitive":   {func(in *input) { in.TransitiveTagKeys = []string{"a"} }, "InvalidParameterValue", "transitive"},
		"malformed policy":   {func(in *input) { in.Policy = str("{") }, "MalformedPolicyDocument", "line 1"},
		"long policy":        {func(in *input) { in.Policy = str(strings.Repeat(" ", 2049)) }, "ValidationError", "2048"},
		"unknown policy ARN": {func(in *input) { in.PolicyArns = []types.PolicyDescriptorType{{Arn: str(prefix + "policy/none")}} }, "MalformedPolicyDocument", "policy/none"},
		"MFA":                {func(in *input) { in.TokenCode = str("123456") }, "NotImplemented", "TokenCode"},
	} {
		t.Run(name, func(t *testing.T) {
			refused(t, check.ErrorOf(s.assume(s.Root(t), role, agreed, c.change)), c.code, c.words)
		})
	}
}

func TestAChainCarriesTransitiveTagsAndTheSourceIdentity(t *testing.T) {
	s := start(t)
	ctx, trust := t.Context(), trustIf("AWS", iamtest.Account, "sts:*", `"StringEquals":{"aws:RequestTag/team":"a","sts:SourceIdentity":"ann"}`)
	first, second := s.Role(t, "first", trust, admin), s.Role(t, "second", trust)
	for _, name := range []string{"first", "second"} {
		check.Must(s.root.UpdateRole(ctx, &iamsdk.UpdateRoleInput{RoleName: &name, MaxSessionDuration: aws.Int32(7200)}))
	}
	check.Must(s.root.TagRole(ctx, &iamsdk.TagRoleInput{RoleName: str("second"), Tags: []iamtypes.Tag{{Key: str("TEAM"), Value: str("own")}, {Key: str("tier"), Value: str("1")}}}))
	s.allowIf("second", `"StringEquals":{"aws:PrincipalTag/team":"a","aws:PrincipalTag/tier":"1","aws:SourceIdentity":"ann"},"Null":{"aws:PrincipalTag/local":true}`)
	parent := check.Must(s.assume(s.Root(t), first, seconds(7200), func(in *sdk.AssumeRoleInput) {
		in.Tags = []types.Tag{{Key: str("team"), Value: str("a")}, {Key: str("local"), Value: str("x")}}
		in.TransitiveTagKeys, in.SourceIdentity = []string{"Team"}, str("ann")
	}))
	child := check.Must(s.assume(parent, second))
	check.Equal(t, s.may(child, "eks:ListClusters"), nil)
	check.Equal(t, s.may(check.Must(s.assume(child, second)), "eks:ListClusters"), nil)

	refused(t, check.ErrorOf(s.assume(parent, second, seconds(3601))), "ValidationError", "role chaining")
	refused(t, check.ErrorOf(s.assume(parent, second, func(in *sdk.AssumeRoleInput) { in.SourceIdentity = str("bob") })), "ValidationError", "already set")
	refused(t, check.ErrorOf(s.assume(parent, second, func(in *sdk.AssumeRoleInput) { in.Tags = []types.Tag{{Key: str("TEAM"), Value: str("b")}} })), "InvalidParameterValue", "conflicts")
}

func TestSessionPoliciesOnlyNarrow(t *testing.T) {
	s := start(t)
	ctx, role := t.Context(), s.Role(t, "r", trustAccount, "arn:aws:iam::aws:policy/IAMFullAccess")
	inline := check.Must(s.assume(s.Root(t), role, func(in *sdk.AssumeRoleInput) {
		in.Policy = str(`{"Statement":{"Effect":"Allow","Action":["iam:List*","eks:*"],"Resource":"*"}}`)
	}))
	check.Must(iamsdk.NewFromConfig(inline).ListRoles(ctx, nil))
	explained(t, s.may(inline, "iam:CreateRole"), api.AccessDenied, "session policy")
	explained(t, s.may(inline, "eks:ListClusters"), api.AccessDenied, "identity-based policy")

	arn := check.Must(s.root.CreatePolicy(ctx, &iamsdk.CreatePolicyInput{PolicyName: str("p"), PolicyDocument: str(iamtest.Allowing("iam:Get*"))})).Policy.Arn
	managed := check.Must(s.assume(s.Root(t), role, func(in *sdk.AssumeRoleInput) { in.PolicyArns = []types.PolicyDescriptorType{{Arn: arn}} }))
	check.Equal(t, s.may(managed, "iam:GetRole"), nil)
	check.Must(s.root.DeletePolicy(ctx, &iamsdk.DeletePolicyInput{PolicyArn: arn}))
	explained(t, s.may(managed, "iam:GetRole"), api.AccessDenied, "session policy")
}

func TestAServiceActsOnlyThroughARoleThatTrustsIt(t *testing.T) {
	const service, cluster = "pods.eks.amazonaws.com", "arn:aws:eks:us-east-1:" + iamtest.Account + ":cluster/a"
	s := start(t)
	role := s.Role(t, "r", trustIf("Service", service, "sts:*", `"StringEquals":{"aws:SourceAccount":"`+iamtest.Account+`","aws:SourceArn":"`+cluster+`","aws:RequestTag/ns":"a"}`))
	s.allowIf("r", `"StringEquals":{"aws:PrincipalTag/ns":"a"}`)
	target := s.Role(t, "target", iamtest.Trusting("AWS", role), admin)
	inCall := func(command func(*api.Call) error) error {
		return s.DB.Write(t.Context(), func(tx *store.Tx) error {
			return command(s.Calls.AsService(tx, "eks.amazonaws.com", api.NewScope(iamtest.Account, testenv.Region)))
		})
	}
	var session sts.Session
	assume := func(change func(*sts.ServiceRequest)) error {
		r := sts.ServiceRequest{Service: service, RoleARN: role, SessionName: "pod", Duration: 6 * time.Hour, Tags: map[string]string{"ns": "a"}, TransitiveTags: []string{"ns"}, SourceARN: cluster}
		change(&r)
		return inCall(func(c *api.Call) (err error) {
			session, err = s.STS.AssumeForService(c, r)
			return err
		})
	}
	explained(t, assume(func(r *sts.ServiceRequest) { r.Service = "eks.amazonaws.com" }), api.AccessDenied, "trust policy of role r")
	explained(t, assume(func(r *sts.ServiceRequest) { r.SourceARN += "b" }), api.AccessDenied, "aws:SourceArn")
	explained(t, assume(func(r *sts.ServiceRequest) { r.RoleARN += "x" }), api.AccessDenied, "There is no role")
	check.Equal(t, assume(func(*sts.ServiceRequest) {}), nil)

	client := s.Config(session.AccessKeyID, session.Secret, session.Token)
	check.Equal(t, s.Clock.Advance(t.Context(), 5*time.Hour), nil)
	check.Equal(t, s.may(client, "s3:GetObject"), nil)
	check.Must(s.assume(client, target))
	explained(t, inCall(func(c *api.Call) error {
		check.Equal(t, s.STS.EndSession(c.Tx, session.AccessKeyID), nil)
		return c.As(session.Principal, func(c *api.Call) error { return c.Authorize("s3:GetObject", "*") })
	}), api.AccessDenied, "session has ended")
}
