package iam_test

import (
	"reflect"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// Each operation is run with plausible names, so that it gets as far as asking for permission.
func TestEveryOperationAsksForItsOwnAction(t *testing.T) {
	s, _ := start(t)
	nobody := s.User(t, "nobody", "")
	for _, op := range s.IAM.API().Operations {
		in := reflect.New(op.InType)
		for _, f := range reflect.VisibleFields(op.InType) {
			if value := plausible[f.Name]; value != "" {
				in.Elem().FieldByIndex(f.Index).SetString(value)
			}
		}
		if description := in.Elem().FieldByName("Description"); description.Kind() == reflect.Pointer {
			description.Set(reflect.ValueOf(str("text")))
		}
		err := as(t, s, nobody, func(c *api.Call) error { return check.ErrorOf(op.Run(c, in.Interface())) })
		if !api.AccessDenied.Is(err) || !strings.Contains(err.Error(), "perform: iam:"+op.Name()+" on") {
			t.Errorf("%s: %v", op.Name(), err)
		}
	}
}

var plausible = map[string]string{
	"UserName": "nobody", "GroupName": "g", "RoleName": "r", "InstanceProfileName": "i", "PolicyName": "p", "PolicyArn": readOnly,
	"OpenIDConnectProviderArn": prefix + "oidc-provider/example.com", "URL": "https://example.com", "AWSServiceName": "eks.amazonaws.com",
	"AccessKeyID": "AKIAAAAAAAAAAAAAAAAA", "Status": "Active", "PolicySourceArn": prefix + "user/nobody",
}

func TestEachChangeDecidesTheNextRequest(t *testing.T) {
	s, root := start(t)
	ctx, user, group := t.Context(), str("ann"), str("devs")
	ann := sdk.NewFromConfig(s.User(t, *user, ""))
	try := func() error { return check.ErrorOf(ann.ListRoles(ctx, nil)) }
	refused(t, try(), "AccessDenied", "User: "+prefix+"user/ann is not authorized to perform: iam:ListRoles on resource: "+prefix+"role/ "+
		"because no identity-based policy allows the iam:ListRoles action")

	check.Must(root.CreateGroup(ctx, &sdk.CreateGroupInput{GroupName: group}))
	check.Must(root.AttachGroupPolicy(ctx, &sdk.AttachGroupPolicyInput{GroupName: group, PolicyArn: str(readOnly)}))
	check.Must(root.AddUserToGroup(ctx, &sdk.AddUserToGroupInput{GroupName: group, UserName: user}))
	check.Equal(t, try(), nil)

	check.Must(root.PutGroupPolicy(ctx, &sdk.PutGroupPolicyInput{GroupName: group, PolicyName: str("no"), PolicyDocument: document(`{"Effect":"Deny","Action":"IAM:listroles","Resource":"*"}`)}))
	refused(t, try(), "AccessDenied", "with an explicit deny in an identity-based policy")
	check.Must(root.DeleteGroupPolicy(ctx, &sdk.DeleteGroupPolicyInput{GroupName: group, PolicyName: str("no")}))
	check.Equal(t, try(), nil)

	check.Must(root.PutUserPermissionsBoundary(ctx, &sdk.PutUserPermissionsBoundaryInput{UserName: user, PermissionsBoundary: str("arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy")}))
	refused(t, try(), "AccessDenied", "no permissions boundary allows")
	check.Must(root.PutUserPermissionsBoundary(ctx, &sdk.PutUserPermissionsBoundaryInput{UserName: user, PermissionsBoundary: str(admin)}))
	check.Equal(t, try(), nil)

	check.Must(root.RemoveUserFromGroup(ctx, &sdk.RemoveUserFromGroupInput{GroupName: group, UserName: user}))
	refused(t, try(), "AccessDenied", "no identity-based policy")
	check.Must(root.DeleteUserPermissionsBoundary(ctx, &sdk.DeleteUserPermissionsBoundaryInput{UserName: user}))
	check.Equal(t, check.Must(root.GetUser(ctx, &sdk.GetUserInput{UserName: user})).User.PermissionsBoundary, nil)
}

func TestGlobalConditionKeys(t *testing.T) {
	s, root := start(t)
	ctx, ann := t.Context(), sdk.NewFromConfig(s.User(t, "ann", ""))
	check.Must(root.TagUser(ctx, &sdk.TagUserInput{UserName: str("ann"), Tags: tags("team", "a")}))
	id := *check.Must(root.GetUser(ctx, &sdk.GetUserInput{UserName: str("ann")})).User.UserId
	for _, condition := range []string{
		`"StringEquals":{"aws:username":"ann","aws:userid":"` + id + `","aws:PrincipalType":"User","aws:PrincipalTag/Team":"a"}`,
		`"StringEquals":{"aws:PrincipalAccount":"` + iamtest.Account + `","aws:ResourceAccount":"${aws:PrincipalAccount}","aws:RequestedRegion":"us-east-1"}`,
		`"ArnEquals":{"aws:PrincipalArn":"` + prefix + `user/ann"}`,
		`"IpAddress":{"aws:SourceIp":"127.0.0.0/8"}`,
		`"Bool":{"aws:SecureTransport":false,"aws:PrincipalIsAWSService":false,"aws:ViaAWSService":false}`,
		`"StringLike":{"aws:UserAgent":"aws-sdk-go-v2/*"}`,
		`"DateGreaterThan":{"aws:CurrentTime":"2020-01-01T00:00:00Z"},"NumericGreaterThan":{"aws:EpochTime":1600000000}`,
		`"Null":{"aws:TokenIssueTime":true,"aws:MultiFactorAuthPresent":true,"aws:SourceIdentity":true}`,
	} {
		check.Must(root.PutUserPolicy(ctx, &sdk.PutUserPolicyInput{
			UserName: str("ann"), PolicyName: str("p"), PolicyDocument: document(`{"Effect":"Allow","Action":"*","Resource":"*","Condition":{` + condition + `}}`),
		}))
		if _, err := ann.ListRoles(ctx, nil, func(o *sdk.Options) { o.Region = "eu-west-3" }); err != nil {
			t.Errorf("%s: %v", condition, err)
		}
	}
}

func TestADelegateCanOnlyMakeBoundedRolesForItsTeam(t *testing.T) {
	s, _ := start(t)
	s.Role(t, "foreign", trustEC2)
	ctx, dev := t.Context(), sdk.NewFromConfig(s.User(t, "dev", *document(`
		{"Effect":"Allow","Action":"iam:CreateRole","Resource":"` + prefix + `role/team/*","Condition":{"StringEquals":{"iam:PermissionsBoundary":"` + readOnly + `"}}},
		{"Effect":"Allow","Action":"iam:TagRole","Resource":"*","Condition":{"StringEquals":{"aws:RequestTag/team":"a"}}},
		{"Effect":"Allow","Action":"iam:AttachRolePolicy","Resource":"*","Condition":{"StringEquals":
			{"iam:ResourceTag/team":"a","aws:ResourceTag/team":"a","iam:PermissionsBoundary":"` + readOnly + `","iam:PolicyARN":"` + admin + `"}}}`)))
	create := func(path string, boundary *string, team string) error {
		return check.ErrorOf(dev.CreateRole(ctx, &sdk.CreateRoleInput{RoleName: str("r"), Path: &path, PermissionsBoundary: boundary, Tags: tags("team", team), AssumeRolePolicyDocument: &trustEC2}))
	}
	refused(t, create("/team/", nil, "a"), "AccessDenied", "iam:CreateRole")
	refused(t, create("/", str(readOnly), "a"), "AccessDenied", "iam:CreateRole")
	refused(t, create("/team/", str(readOnly), "b"), "AccessDenied", "iam:TagRole")
	check.Equal(t, create("/team/", str(readOnly), "a"), nil)
	attach := func(role, arn string) error {
		return check.ErrorOf(dev.AttachRolePolicy(ctx, &sdk.AttachRolePolicyInput{RoleName: &role, PolicyArn: &arn}))
	}
	check.Equal(t, attach("r", admin), nil)
	refused(t, attach("r", readOnly), "AccessDenied")
	refused(t, attach("foreign", admin), "AccessDenied")
	refused(t, attach("missing", admin), "AccessDenied")
}

func TestDenialsAreExplained(t *testing.T) {
	s, _ := start(t)
	ann := s.User(t, "ann", *document(`{"Sid":"Paris","Effect":"Allow","Action":"eks:*","Resource":"*","Condition":{"StringEquals":{"aws:RequestedRegion":"eu-west-3"}}}`))
	list := func(c *api.Call) error { return c.Authorize("eks:ListClusters", "*") }
	explained(t, as(t, s, ann, list), api.AccessDenied, "inline policy test of user ann", "Paris", "aws:RequestedRegion", testenv.Region)
	explained(t, asService(t, s, list), api.AccessDenied, "eks.amazonaws.com")
	foreign := func(c *api.Call) error { return c.Authorize("iam:PassRole", "arn:aws:iam::"+otherAccount+":role/r") }
	explained(t, as(t, s, s.Root(t), foreign), api.AccessDenied, otherAccount)
	explained(t, as(t, s, s.User(t, "admin", iamtest.Allowing("*")), foreign), api.AccessDenied, otherAccount)
	explained(t, asService(t, s, func(c *api.Call) error { return c.As(api.Principal{Kind: api.Anonymous}, list) }), api.AccessDenied, "not signed")
}

func BenchmarkAuthorize(b *testing.B) {
	s := iamtest.New(b)
	s.Serve(b)
	err := as(b, s, s.User(b, "ann", iamtest.Allowing("eks:*")), func(c *api.Call) error {
		for b.Loop() {
			if err := c.Authorize("eks:ListClusters", "*"); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
}
