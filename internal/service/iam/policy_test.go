package iam_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestPolicyVersions(t *testing.T) {
	s, root := start(t)
	ctx, ann := t.Context(), sdk.NewFromConfig(s.User(t, "ann", ""))
	arn := check.Must(root.CreatePolicy(ctx, &sdk.CreatePolicyInput{
		PolicyName: str("p"), Path: str("/a/"), Description: str("why"), PolicyDocument: str(iamtest.Allowing("iam:ListUsers")), Tags: tags("k", "v"),
	})).Policy.Arn
	check.Must(root.AttachUserPolicy(ctx, &sdk.AttachUserPolicyInput{UserName: str("ann"), PolicyArn: arn}))
	next := &sdk.CreatePolicyVersionInput{PolicyArn: arn, PolicyDocument: str(iamtest.Allowing("iam:ListRoles"))}
	for range 4 {
		check.Must(root.CreatePolicyVersion(ctx, next))
	}
	refused(t, check.ErrorOf(root.CreatePolicyVersion(ctx, next)), "LimitExceeded", "VersionsPerPolicy")
	check.Must(ann.ListUsers(ctx, nil))

	check.Must(root.SetDefaultPolicyVersion(ctx, &sdk.SetDefaultPolicyVersionInput{PolicyArn: arn, VersionId: str("v2")}))
	refused(t, check.ErrorOf(ann.ListUsers(ctx, nil)), "AccessDenied")
	check.Must(ann.ListRoles(ctx, nil))
	refused(t, check.ErrorOf(root.DeletePolicyVersion(ctx, &sdk.DeletePolicyVersionInput{PolicyArn: arn, VersionId: str("v2")})), "DeleteConflict")
	check.Must(root.DeletePolicyVersion(ctx, &sdk.DeletePolicyVersionInput{PolicyArn: arn, VersionId: str("v5")}))
	next.SetAsDefault = true
	check.Equal(t, *check.Must(root.CreatePolicyVersion(ctx, next)).PolicyVersion.VersionId, "v6")

	newest := check.Must(root.ListPolicyVersions(ctx, &sdk.ListPolicyVersionsInput{PolicyArn: arn})).Versions[0]
	check.Equal(t, *newest.VersionId == "v6" && newest.IsDefaultVersion && newest.Document == nil, true)
	first := check.Must(root.GetPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: arn, VersionId: str("v1")})).PolicyVersion
	check.Equal(t, check.Must(url.PathUnescape(*first.Document)), iamtest.Allowing("iam:ListUsers"))
	refused(t, check.ErrorOf(root.GetPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: arn, VersionId: str("v5")})), "NoSuchEntity", "v5")
	p := check.Must(root.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: arn})).Policy
	check.Equal(t, fmt.Sprintln(*p.Arn, *p.DefaultVersionId, *p.AttachmentCount, *p.Description, tagText(p.Tags)), prefix+"policy/a/p v6 1 why k=v\n")
}

func TestAWSsPoliciesAreSharedAndReadOnly(t *testing.T) {
	s, root := start(t)
	s.AddAccount(t, otherAccount)
	ctx := t.Context()
	s.Role(t, "r", trustEC2, readOnly, readOnly)
	check.Must(root.CreateUser(ctx, &sdk.CreateUserInput{UserName: str("u"), PermissionsBoundary: str(readOnly)}))

	p := check.Must(root.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: str(readOnly)})).Policy
	check.Equal(t, [2]int32{*p.AttachmentCount, *p.PermissionsBoundaryUsageCount}, [2]int32{1, 1})
	check.Equal(t, *check.Must(sdk.NewFromConfig(s.RootOf(t, otherAccount)).GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: p.Arn})).Policy.AttachmentCount, 0)
	v := check.Must(root.GetPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: p.Arn, VersionId: p.DefaultVersionId})).PolicyVersion
	check.Equal(t, strings.Contains(check.Must(url.PathUnescape(*v.Document)), `"iam:List*"`), true)
	check.Equal(t, len(check.Must(root.ListPolicies(ctx, &sdk.ListPoliciesInput{OnlyAttached: true})).Policies), 1)
	check.Equal(t, len(check.Must(root.ListPolicies(ctx, &sdk.ListPoliciesInput{Scope: types.PolicyScopeTypeLocal})).Policies), 0)
	check.Equal(t, *check.Must(root.ListAttachedRolePolicies(ctx, &sdk.ListAttachedRolePoliciesInput{RoleName: str("r")})).AttachedPolicies[0].PolicyName, "IAMReadOnlyAccess")
	for in, want := range map[sdk.ListEntitiesForPolicyInput][2]int{
		{}:                                   {1, 1},
		{EntityFilter: types.EntityTypeRole}: {0, 1},
		{PolicyUsageFilter: types.PolicyUsageTypePermissionsBoundary}: {1, 0},
	} {
		in.PolicyArn = p.Arn
		holders := check.Must(root.ListEntitiesForPolicy(ctx, &in))
		check.Equal(t, [2]int{len(holders.PolicyUsers), len(holders.PolicyRoles)}, want)
	}

	refused(t, check.ErrorOf(root.DeletePolicy(ctx, &sdk.DeletePolicyInput{PolicyArn: p.Arn})), "AccessDenied", "outside your own account")
	refused(t, check.ErrorOf(root.TagPolicy(ctx, &sdk.TagPolicyInput{PolicyArn: p.Arn, Tags: tags("a", "b")})), "AccessDenied")
	attach := func(arn string) error {
		return check.ErrorOf(root.AttachRolePolicy(ctx, &sdk.AttachRolePolicyInput{RoleName: str("r"), PolicyArn: &arn}))
	}
	refused(t, attach("arn:aws:iam::aws:policy/aws-service-role/AmazonEKSServiceRolePolicy"), "PolicyNotAttachable")
	refused(t, attach("arn:aws:iam::aws:policy/NoSuchThing"), "NoSuchEntity", "NoSuchThing", "only some of AWS's policies")
	refused(t, attach("AmazonEKSClusterPolicy"), "InvalidInput", "is not valid")
	refused(t, check.ErrorOf(root.DetachRolePolicy(ctx, &sdk.DetachRolePolicyInput{RoleName: str("r"), PolicyArn: str(admin)})), "NoSuchEntity")
	var last error
	for _, p := range check.Must(root.ListPolicies(ctx, &sdk.ListPoliciesInput{PathPrefix: str("/service-role/"), MaxItems: aws.Int32(1)})).Policies {
		check.Equal(t, attach(*p.Arn), nil)
	}
	for i := range 9 {
		last = attach(*check.Must(root.CreatePolicy(ctx, &sdk.CreatePolicyInput{PolicyName: str(fmt.Sprint("p", i)), PolicyDocument: str(iamtest.Allowing("s3:*"))})).Policy.Arn)
	}
	refused(t, last, "LimitExceeded", "PoliciesPerRole")
	check.Equal(t, len(check.Must(root.ListAttachedRolePolicies(ctx, &sdk.ListAttachedRolePoliciesInput{RoleName: str("r")})).AttachedPolicies), 10)
}

func TestInlinePoliciesShareASizeLimitThatIgnoresWhiteSpace(t *testing.T) {
	s, root := start(t)
	s.User(t, "ann", "")
	ctx, large := t.Context(), iamtest.Allowing("s3:"+strings.Repeat("x", 1100))+strings.Repeat(" ", 5000)
	put := func(name, text string) error {
		return check.ErrorOf(root.PutUserPolicy(ctx, &sdk.PutUserPolicyInput{UserName: str("ann"), PolicyName: &name, PolicyDocument: &text}))
	}
	check.Equal(t, errors.Join(put("a", large), put("a", large)), nil)
	refused(t, put("b", large), "LimitExceeded", "2048")
	refused(t, put("a", *document(`{"Effect":"Allow","Action":"*","Resource":"*","Condition":{"Foo":{"a":"b"}}}`)), "MalformedPolicyDocument", "Statement[0].Condition.Foo")
	refused(t, put("a", strings.Repeat(" ", 131073)), "ValidationError", "131072")
	got := check.Must(root.GetUserPolicy(ctx, &sdk.GetUserPolicyInput{UserName: str("ANN"), PolicyName: str("a")}))
	check.Equal(t, *got.UserName+check.Must(url.PathUnescape(*got.PolicyDocument)), "ann"+large)
	check.Equal(t, fmt.Sprint(check.Must(root.ListUserPolicies(ctx, &sdk.ListUserPoliciesInput{UserName: str("ann")})).PolicyNames), "[a]")
	refused(t, check.ErrorOf(root.GetUserPolicy(ctx, &sdk.GetUserPolicyInput{UserName: str("ann"), PolicyName: str("b")})), "NoSuchEntity", "user policy with name b")
}
