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
)

func TestPolicyVersions(t *testing.T) {
	s, root := start(t)
	ctx, ann := t.Context(), sdk.NewFromConfig(s.User(t, "ann", ""))
	arn := must(root.CreatePolicy(ctx, &sdk.CreatePolicyInput{
		PolicyName: str("p"), Path: str("/a/"), Description: str("why"), PolicyDocument: str(iamtest.Allowing("iam:ListUsers")), Tags: tags("k", "v"),
	})).Policy.Arn
	must(root.AttachUserPolicy(ctx, &sdk.AttachUserPolicyInput{UserName: str("ann"), PolicyArn: arn}))
	next := &sdk.CreatePolicyVersionInput{PolicyArn: arn, PolicyDocument: str(iamtest.Allowing("iam:ListRoles"))}
	for range 4 {
		must(root.CreatePolicyVersion(ctx, next))
	}
	refused(t, errOf(root.CreatePolicyVersion(ctx, next)), "LimitExceeded", "VersionsPerPolicy")
	must(ann.ListUsers(ctx, nil))

	must(root.SetDefaultPolicyVersion(ctx, &sdk.SetDefaultPolicyVersionInput{PolicyArn: arn, VersionId: str("v2")}))
	refused(t, errOf(ann.ListUsers(ctx, nil)), "AccessDenied")
	must(ann.ListRoles(ctx, nil))
	refused(t, errOf(root.DeletePolicyVersion(ctx, &sdk.DeletePolicyVersionInput{PolicyArn: arn, VersionId: str("v2")})), "DeleteConflict")
	must(root.DeletePolicyVersion(ctx, &sdk.DeletePolicyVersionInput{PolicyArn: arn, VersionId: str("v5")}))
	next.SetAsDefault = true
	equal(t, *must(root.CreatePolicyVersion(ctx, next)).PolicyVersion.VersionId, "v6")

	newest := must(root.ListPolicyVersions(ctx, &sdk.ListPolicyVersionsInput{PolicyArn: arn})).Versions[0]
	equal(t, *newest.VersionId == "v6" && newest.IsDefaultVersion && newest.Document == nil, true)
	first := must(root.GetPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: arn, VersionId: str("v1")})).PolicyVersion
	equal(t, must(url.PathUnescape(*first.Document)), iamtest.Allowing("iam:ListUsers"))
	refused(t, errOf(root.GetPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: arn, VersionId: str("v5")})), "NoSuchEntity", "v5")
	p := must(root.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: arn})).Policy
	equal(t, fmt.Sprintln(*p.Arn, *p.DefaultVersionId, *p.AttachmentCount, *p.Description, tagText(p.Tags)), prefix+"policy/a/p v6 1 why k=v\n")
}

func TestAWSsPoliciesAreSharedAndReadOnly(t *testing.T) {
	s, root := start(t)
	s.AddAccount(t, otherAccount)
	ctx := t.Context()
	s.Role(t, "r", trustEC2, readOnly, readOnly)
	must(root.CreateUser(ctx, &sdk.CreateUserInput{UserName: str("u"), PermissionsBoundary: str(readOnly)}))

	p := must(root.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: str(readOnly)})).Policy
	equal(t, [2]int32{*p.AttachmentCount, *p.PermissionsBoundaryUsageCount}, [2]int32{1, 1})
	equal(t, *must(sdk.NewFromConfig(s.RootOf(t, otherAccount)).GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: p.Arn})).Policy.AttachmentCount, 0)
	v := must(root.GetPolicyVersion(ctx, &sdk.GetPolicyVersionInput{PolicyArn: p.Arn, VersionId: p.DefaultVersionId})).PolicyVersion
	equal(t, strings.Contains(must(url.PathUnescape(*v.Document)), `"iam:List*"`), true)
	equal(t, len(must(root.ListPolicies(ctx, &sdk.ListPoliciesInput{OnlyAttached: true})).Policies), 1)
	equal(t, len(must(root.ListPolicies(ctx, &sdk.ListPoliciesInput{Scope: types.PolicyScopeTypeLocal})).Policies), 0)
	equal(t, *must(root.ListAttachedRolePolicies(ctx, &sdk.ListAttachedRolePoliciesInput{RoleName: str("r")})).AttachedPolicies[0].PolicyName, "IAMReadOnlyAccess")
	for in, want := range map[sdk.ListEntitiesForPolicyInput][2]int{
		{}:                                   {1, 1},
		{EntityFilter: types.EntityTypeRole}: {0, 1},
		{PolicyUsageFilter: types.PolicyUsageTypePermissionsBoundary}: {1, 0},
	} {
		in.PolicyArn = p.Arn
		holders := must(root.ListEntitiesForPolicy(ctx, &in))
		equal(t, [2]int{len(holders.PolicyUsers), len(holders.PolicyRoles)}, want)
	}

	refused(t, errOf(root.DeletePolicy(ctx, &sdk.DeletePolicyInput{PolicyArn: p.Arn})), "AccessDenied", "outside your own account")
	refused(t, errOf(root.TagPolicy(ctx, &sdk.TagPolicyInput{PolicyArn: p.Arn, Tags: tags("a", "b")})), "AccessDenied")
	attach := func(arn string) error {
		return errOf(root.AttachRolePolicy(ctx, &sdk.AttachRolePolicyInput{RoleName: str("r"), PolicyArn: &arn}))
	}
	refused(t, attach("arn:aws:iam::aws:policy/aws-service-role/AmazonEKSServiceRolePolicy"), "PolicyNotAttachable")
	refused(t, attach("arn:aws:iam::aws:policy/NoSuchThing"), "NoSuchEntity", "NoSuchThing", "only some of AWS's policies")
	refused(t, attach("AmazonEKSClusterPolicy"), "InvalidInput", "is not valid")
	refused(t, errOf(root.DetachRolePolicy(ctx, &sdk.DetachRolePolicyInput{RoleName: str("r"), PolicyArn: str(admin)})), "NoSuchEntity")
	var last error
	for _, p := range must(root.ListPolicies(ctx, &sdk.ListPoliciesInput{PathPrefix: str("/service-role/"), MaxItems: aws.Int32(1)})).Policies {
		equal(t, attach(*p.Arn), nil)
	}
	for i := range 9 {
		last = attach(*must(root.CreatePolicy(ctx, &sdk.CreatePolicyInput{PolicyName: str(fmt.Sprint("p", i)), PolicyDocument: str(iamtest.Allowing("s3:*"))})).Policy.Arn)
	}
	refused(t, last, "LimitExceeded", "PoliciesPerRole")
	equal(t, len(must(root.ListAttachedRolePolicies(ctx, &sdk.ListAttachedRolePoliciesInput{RoleName: str("r")})).AttachedPolicies), 10)
}

func TestInlinePoliciesShareASizeLimitThatIgnoresWhiteSpace(t *testing.T) {
	s, root := start(t)
	s.User(t, "ann", "")
	ctx, large := t.Context(), iamtest.Allowing("s3:"+strings.Repeat("x", 1100))+strings.Repeat(" ", 5000)
	put := func(name, text string) error {
		return errOf(root.PutUserPolicy(ctx, &sdk.PutUserPolicyInput{UserName: str("ann"), PolicyName: &name, PolicyDocument: &text}))
	}
	equal(t, errors.Join(put("a", large), put("a", large)), nil)
	refused(t, put("b", large), "LimitExceeded", "2048")
	refused(t, put("a", *document(`{"Effect":"Allow","Action":"*","Resource":"*","Condition":{"Foo":{"a":"b"}}}`)), "MalformedPolicyDocument", "Statement[0].Condition.Foo")
	refused(t, put("a", strings.Repeat(" ", 131073)), "ValidationError", "131072")
	got := must(root.GetUserPolicy(ctx, &sdk.GetUserPolicyInput{UserName: str("ANN"), PolicyName: str("a")}))
	equal(t, *got.UserName+must(url.PathUnescape(*got.PolicyDocument)), "ann"+large)
	equal(t, fmt.Sprint(must(root.ListUserPolicies(ctx, &sdk.ListUserPoliciesInput{UserName: str("ann")})).PolicyNames), "[a]")
	refused(t, errOf(root.GetUserPolicy(ctx, &sdk.GetUserPolicyInput{UserName: str("ann"), PolicyName: str("b")})), "NoSuchEntity", "user policy with name b")
}
