package iam_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestARoleIsReturnedWithAWSsFields(t *testing.T) {
	_, root := start(t)
	ctx := t.Context()
	trust := "{\r\n \"Version\": \"2012-10-17\", \"Statement\": {\"Effect\": \"Allow\", \"Action\": \"sts:AssumeRole\", \"Principal\": {\"Service\": \"ec2.amazonaws.com\"}}}"
	made := check.Must(root.CreateRole(ctx, &sdk.CreateRoleInput{
		RoleName: str("Web"), Path: str("/team/a/"), AssumeRolePolicyDocument: str("\uFEFF" + trust), Description: str("a <b> & c"),
		MaxSessionDuration: aws.Int32(7200), PermissionsBoundary: str(readOnly), Tags: tags("b", "", "a", "1"),
	})).Role
	check.Equal(t, *made.Arn, prefix+"role/team/a/Web")
	check.Equal(t, made.Description == nil && made.MaxSessionDuration == nil, true)

	got := check.Must(root.GetRole(ctx, &sdk.GetRoleInput{RoleName: str("wEB")})).Role
	check.Equal(t, *got.RoleId, *made.RoleId)
	check.Equal(t, len(*got.RoleId), 21)
	check.Equal(t, check.Must(url.PathUnescape(*got.AssumeRolePolicyDocument)), trust)
	check.Equal(t, strings.ContainsAny(*got.AssumeRolePolicyDocument, `{" +`), false)
	check.Equal(t, *got.Description, "a <b> & c")
	check.Equal(t, *got.MaxSessionDuration, 7200)
	check.Equal(t, *got.PermissionsBoundary.PermissionsBoundaryArn, readOnly)
	check.Equal(t, tagText(got.Tags), "a=1 b=")
	check.Equal(t, got.RoleLastUsed.LastUsedDate, nil)

	check.Must(root.UpdateRole(ctx, &sdk.UpdateRoleInput{RoleName: str("web"), MaxSessionDuration: aws.Int32(3600)}))
	check.Must(root.UpdateRoleDescription(ctx, &sdk.UpdateRoleDescriptionInput{RoleName: str("web"), Description: str("")}))
	listed := check.Must(root.ListRoles(ctx, nil)).Roles[0]
	check.Equal(t, *listed.MaxSessionDuration, 3600)
	check.Equal(t, listed.Description == nil && listed.Tags == nil && listed.PermissionsBoundary == nil && listed.RoleLastUsed == nil, true)

	check.Must(root.DeleteRole(ctx, &sdk.DeleteRoleInput{RoleName: str("web")}))
	refused(t, check.ErrorOf(root.GetRole(ctx, &sdk.GetRoleInput{RoleName: str("web")})), "NoSuchEntity", "The role with name web cannot be found.")
}

func TestABadRoleIsRefusedAndLeavesNothing(t *testing.T) {
	s, root := start(t)
	s.Role(t, "taken", trustEC2)
	type input = sdk.CreateRoleInput
	for name, c := range map[string]struct {
		change      func(*input)
		code, words string
	}{
		"name in other case": {func(in *input) { in.RoleName = str("TAKEN") }, "EntityAlreadyExists", "Role with name taken already exists."},
		"long name":          {func(in *input) { in.RoleName = str(strings.Repeat("x", 65)) }, "ValidationError", "less than or equal to 64"},
		"slash in name":      {func(in *input) { in.RoleName = str("a/b") }, "ValidationError", "at 'roleName'"},
		"newline in name":    {func(in *input) { in.RoleName = str("a\n") }, "ValidationError", "at 'roleName'"},
		"open path":          {func(in *input) { in.Path = str("/a") }, "ValidationError", "at 'path'"},
		"reserved path":      {func(in *input) { in.Path = str("/aws-service-role/x/") }, "InvalidInput", "Service linked"},
		"short session":      {func(in *input) { in.MaxSessionDuration = aws.Int32(900) }, "ValidationError", "3600"},
		"dash in text":       {func(in *input) { in.Description = str("a \u2014 b") }, "ValidationError", "at 'description'"},
		"repeated tag":       {func(in *input) { in.Tags = tags("a", "1", "A", "2") }, "InvalidInput", "Duplicate tag keys"},
		"reserved tag":       {func(in *input) { in.Tags = tags("AWS:x", "1") }, "InvalidInput", "reserved"},
		"missing boundary":   {func(in *input) { in.PermissionsBoundary = str(prefix + "policy/none") }, "NoSuchEntity", "policy/none"},
		"not JSON":           {func(in *input) { in.AssumeRolePolicyDocument = str("{\n,") }, "MalformedPolicyDocument", "line 2"},
		"identity policy":    {func(in *input) { in.AssumeRolePolicyDocument = str(iamtest.Allowing("*")) }, "MalformedPolicyDocument", "Statement"},
		"unknown principal":  {func(in *input) { in.AssumeRolePolicyDocument = str(iamtest.Trusting("AWS", prefix+"user/ghost")) }, "MalformedPolicyDocument", "Invalid principal in policy"},
		"itself":             {func(in *input) { in.AssumeRolePolicyDocument = str(iamtest.Trusting("AWS", prefix+"role/new")) }, "MalformedPolicyDocument", "itself"},
		"long trust policy": {func(in *input) {
			in.AssumeRolePolicyDocument = str(iamtest.Trusting("Service", strings.Repeat("x", 2048)))
		}, "LimitExceeded", "ACLSizePerRole"},
		"unbuilt option": {func(in *input) { in.MaxSigninSessionDuration = aws.Int32(3600) }, "NotImplemented", "MaxSigninSessionDuration"},
	} {
		t.Run(name, func(t *testing.T) {
			in := input{RoleName: str("new"), AssumeRolePolicyDocument: &trustEC2}
			c.change(&in)
			refused(t, check.ErrorOf(root.CreateRole(t.Context(), &in)), c.code, c.words)
			check.Equal(t, len(check.Must(root.ListRoles(t.Context(), nil)).Roles), 1)
		})
	}
}

func TestDeleteConflictsNameWhatIsInTheWay(t *testing.T) {
	s, root := start(t)
	ctx, user, role, group, profile := t.Context(), str("ann"), str("web"), str("devs"), str("hosts")
	key := check.Must(s.User(t, *user, iamtest.Allowing("s3:*")).Credentials.Retrieve(ctx)).AccessKeyID
	own := check.Must(root.CreatePolicy(ctx, &sdk.CreatePolicyInput{PolicyName: str("own"), PolicyDocument: str(iamtest.Allowing("s3:*"))})).Policy.Arn
	s.Role(t, *role, trustEC2, *own)
	check.Must(root.CreateGroup(ctx, &sdk.CreateGroupInput{GroupName: group}))
	check.Must(root.AddUserToGroup(ctx, &sdk.AddUserToGroupInput{GroupName: group, UserName: user}))
	check.Must(root.CreateInstanceProfile(ctx, &sdk.CreateInstanceProfileInput{InstanceProfileName: profile}))
	check.Must(root.AddRoleToInstanceProfile(ctx, &sdk.AddRoleToInstanceProfileInput{InstanceProfileName: profile, RoleName: role}))
	check.Must(root.PutUserPermissionsBoundary(ctx, &sdk.PutUserPermissionsBoundaryInput{UserName: user, PermissionsBoundary: own}))
	check.Must(root.CreatePolicyVersion(ctx, &sdk.CreatePolicyVersionInput{PolicyArn: own, PolicyDocument: str(iamtest.Allowing("ec2:*"))}))
	deleteUser := func() error { return check.ErrorOf(root.DeleteUser(ctx, &sdk.DeleteUserInput{UserName: user})) }
	deleteRole := func() error { return check.ErrorOf(root.DeleteRole(ctx, &sdk.DeleteRoleInput{RoleName: role})) }
	deleteGroup := func() error { return check.ErrorOf(root.DeleteGroup(ctx, &sdk.DeleteGroupInput{GroupName: group})) }
	deletePolicy := func() error { return check.ErrorOf(root.DeletePolicy(ctx, &sdk.DeletePolicyInput{PolicyArn: own})) }
	deleteProfile := func() error {
		return check.ErrorOf(root.DeleteInstanceProfile(ctx, &sdk.DeleteInstanceProfileInput{InstanceProfileName: profile}))
	}

	refused(t, deletePolicy(), "DeleteConflict", prefix+"role/web", prefix+"user/ann")
	refused(t, deleteGroup(), "DeleteConflict", "ann")
	refused(t, deleteUser(), "DeleteConflict", "devs")
	check.Must(root.RemoveUserFromGroup(ctx, &sdk.RemoveUserFromGroupInput{GroupName: group, UserName: user}))
	refused(t, deleteUser(), "DeleteConflict", key)
	check.Must(root.DeleteAccessKey(ctx, &sdk.DeleteAccessKeyInput{UserName: user, AccessKeyId: &key}))
	refused(t, deleteUser(), "DeleteConflict", "must delete policies first", "test")
	check.Must(root.DeleteUserPolicy(ctx, &sdk.DeleteUserPolicyInput{UserName: user, PolicyName: str("test")}))
	refused(t, deleteProfile(), "DeleteConflict", "web")
	refused(t, deleteRole(), "DeleteConflict", "hosts")
	check.Must(root.RemoveRoleFromInstanceProfile(ctx, &sdk.RemoveRoleFromInstanceProfileInput{InstanceProfileName: profile, RoleName: role}))
	refused(t, deleteRole(), "DeleteConflict", "must detach all policies first", *own)
	check.Must(root.DetachRolePolicy(ctx, &sdk.DetachRolePolicyInput{RoleName: role, PolicyArn: own}))
	check.Equal(t, errors.Join(deleteUser(), deleteGroup(), deleteRole(), deleteProfile()), nil)
	refused(t, deletePolicy(), "DeleteConflict", "v2")
	check.Must(root.DeletePolicyVersion(ctx, &sdk.DeletePolicyVersionInput{PolicyArn: own, VersionId: str("v2")}))
	check.Equal(t, deletePolicy(), nil)
}

func TestListsArePagedWithinOneAccount(t *testing.T) {
	s, root := start(t)
	s.AddAccount(t, otherAccount)
	ctx, other := t.Context(), sdk.NewFromConfig(s.RootOf(t, otherAccount))
	for name, path := range map[string]string{"d": "/x/", "B": "/x/y/", "a": "/x/", "a-b": "/x/", "c": "/"} {
		check.Must(root.CreateUser(ctx, &sdk.CreateUserInput{UserName: &name, Path: &path}))
	}
	var names []string
	for pages := sdk.NewListUsersPaginator(root, &sdk.ListUsersInput{PathPrefix: str("/x/"), MaxItems: aws.Int32(3)}); pages.HasMorePages(); {
		for _, u := range check.Must(pages.NextPage(ctx)).Users {
			names = append(names, *u.UserName)
		}
	}
	check.Equal(t, strings.Join(names, " "), "a a-b B d")

	first := check.Must(root.ListUsers(ctx, &sdk.ListUsersInput{MaxItems: aws.Int32(1)}))
	check.Equal(t, first.IsTruncated, true)
	refused(t, check.ErrorOf(root.ListRoles(ctx, &sdk.ListRolesInput{Marker: first.Marker})), "ValidationError", "token")
	refused(t, check.ErrorOf(other.ListUsers(ctx, &sdk.ListUsersInput{Marker: first.Marker})), "ValidationError", "token")
	refused(t, check.ErrorOf(root.ListUsers(ctx, &sdk.ListUsersInput{MaxItems: aws.Int32(0)})), "ValidationError", "maxItems")
	elsewhere := check.Must(root.ListUsers(ctx, &sdk.ListUsersInput{Marker: first.Marker}, func(o *sdk.Options) { o.Region = "eu-west-3" }))
	check.Equal(t, len(elsewhere.Users), 4)

	check.Equal(t, len(check.Must(other.ListUsers(ctx, nil)).Users), 0)
	own := check.Must(root.CreatePolicy(ctx, &sdk.CreatePolicyInput{PolicyName: str("own"), PolicyDocument: str(iamtest.Allowing("s3:*"))})).Policy.Arn
	check.Must(other.CreateUser(ctx, &sdk.CreateUserInput{UserName: str("a")}))
	refused(t, check.ErrorOf(other.GetPolicy(ctx, &sdk.GetPolicyInput{PolicyArn: own})), "AccessDenied")
	refused(t, check.ErrorOf(other.AttachUserPolicy(ctx, &sdk.AttachUserPolicyInput{UserName: str("a"), PolicyArn: own})), "NoSuchEntity")
}

func TestRenamingKeepsIdsAndMemberships(t *testing.T) {
	s, root := start(t)
	ctx, ann := t.Context(), sdk.NewFromConfig(s.User(t, "ann", iamtest.Allowing("iam:GetUser")))
	s.User(t, "bob", "")
	before := check.Must(ann.GetUser(ctx, nil)).User
	check.Must(root.CreateGroup(ctx, &sdk.CreateGroupInput{GroupName: str("devs")}))
	check.Must(root.AddUserToGroup(ctx, &sdk.AddUserToGroupInput{GroupName: str("devs"), UserName: str("ann")}))
	refused(t, check.ErrorOf(root.UpdateUser(ctx, &sdk.UpdateUserInput{UserName: str("ann"), NewUserName: str("BOB")})), "EntityAlreadyExists")
	check.Must(root.UpdateUser(ctx, &sdk.UpdateUserInput{UserName: str("ann"), NewUserName: str("Ann"), NewPath: str("/p/")}))
	check.Must(root.UpdateGroup(ctx, &sdk.UpdateGroupInput{GroupName: str("devs"), NewGroupName: str("ops")}))

	after := check.Must(ann.GetUser(ctx, nil)).User
	check.Equal(t, *after.UserId+*after.Arn, *before.UserId+prefix+"user/p/Ann")
	check.Equal(t, *check.Must(root.GetGroup(ctx, &sdk.GetGroupInput{GroupName: str("ops")})).Users[0].UserName, "Ann")
	check.Equal(t, *check.Must(root.ListGroupsForUser(ctx, &sdk.ListGroupsForUserInput{UserName: str("ann")})).Groups[0].Arn, prefix+"group/ops")
	check.Equal(t, len(check.Must(root.ListGroups(ctx, nil)).Groups), 1)
	check.Equal(t, *check.Must(root.GetUser(ctx, nil)).User.Arn, prefix+"root")
}

func TestTagKeysIgnoreCaseOnlyOnUsersAndRoles(t *testing.T) {
	s, root := start(t)
	ctx, name := t.Context(), str("x")
	s.Role(t, *name, trustEC2)
	check.Must(root.CreateInstanceProfile(ctx, &sdk.CreateInstanceProfileInput{InstanceProfileName: name, Tags: tags("team", "a")}))
	check.Must(root.TagRole(ctx, &sdk.TagRoleInput{RoleName: name, Tags: tags("team", "a", "gone", "1")}))
	check.Must(root.TagRole(ctx, &sdk.TagRoleInput{RoleName: name, Tags: tags("Team", "b")}))
	check.Must(root.UntagRole(ctx, &sdk.UntagRoleInput{RoleName: name, TagKeys: []string{"GONE", "never"}}))
	check.Must(root.TagInstanceProfile(ctx, &sdk.TagInstanceProfileInput{InstanceProfileName: name, Tags: tags("Team", "b")}))
	check.Equal(t, tagText(check.Must(root.ListRoleTags(ctx, &sdk.ListRoleTagsInput{RoleName: name})).Tags), "Team=b")
	check.Equal(t, tagText(check.Must(root.ListInstanceProfileTags(ctx, &sdk.ListInstanceProfileTagsInput{InstanceProfileName: name})).Tags), "Team=b team=a")

	var many []string
	for i := range 50 {
		many = append(many, fmt.Sprint("k", i), "")
	}
	refused(t, check.ErrorOf(root.TagRole(ctx, &sdk.TagRoleInput{RoleName: name, Tags: tags(many...)})), "LimitExceeded", "50")
}

func TestConcurrentCreatesStayWithinARaisedQuota(t *testing.T) {
	s, root := start(t)
	quotas := s.IAM.API().Quotas
	roles := quotas[slices.IndexFunc(quotas, func(q api.Quota) bool { return q.Name == "iam.roles" })]
	storetest.Write(t, s.DB, func(tx *store.Tx) error { return roles.Set(tx, 3) })
	var wg sync.WaitGroup
	results := make([]error, 8)
	for i := range results {
		wg.Go(func() {
			results[i] = check.ErrorOf(root.CreateRole(t.Context(), &sdk.CreateRoleInput{RoleName: str(fmt.Sprint("r", i)), AssumeRolePolicyDocument: &trustEC2}))
		})
	}
	wg.Wait()
	failures := slices.DeleteFunc(results, func(err error) bool { return err == nil })
	check.Equal(t, len(failures), 5)
	for _, err := range failures {
		refused(t, err, "LimitExceeded", "slipway quota set iam.roles")
	}
	check.Must(root.CreateServiceLinkedRole(t.Context(), &sdk.CreateServiceLinkedRoleInput{AWSServiceName: str("eks.amazonaws.com")}))
}

func TestInstanceProfiles(t *testing.T) {
	s, root := start(t)
	ctx, first, second := t.Context(), s.Role(t, "first", trustEC2), s.Role(t, "second", trustEC2)
	var made iam.InstanceProfile
	for _, role := range []string{first, second} {
		check.Equal(t, asService(t, s, func(c *api.Call) (err error) {
			made, err = s.IAM.PutServiceInstanceProfile(c, "eks-1", role)
			return err
		}), nil)
	}
	find := func(account, name string) (iam.InstanceProfile, error) {
		return store.Load(ctx, s.DB, func(tx *store.Tx) (iam.InstanceProfile, error) { return s.IAM.InstanceProfile(tx, account, name) })
	}
	check.Equal(t, check.Must(find(iamtest.Account, made.ARN)), iam.InstanceProfile{ID: made.ID, ARN: prefix + "instance-profile/eks-1", Name: "eks-1", RoleARN: second})
	check.Equal(t, check.ErrorOf(find(otherAccount, made.ARN)), store.ErrNotFound)
	check.Equal(t, check.ErrorOf(find(iamtest.Account, prefix+"instance-profile/p/eks-1")), store.ErrNotFound)
	check.Equal(t, *check.Must(root.GetInstanceProfile(ctx, &sdk.GetInstanceProfileInput{InstanceProfileName: &made.Name})).InstanceProfile.Roles[0].Arn, second)
	check.Equal(t, len(check.Must(root.ListInstanceProfilesForRole(ctx, &sdk.ListInstanceProfilesForRoleInput{RoleName: str("first")})).InstanceProfiles), 0)

	add := &sdk.AddRoleToInstanceProfileInput{InstanceProfileName: &made.Name, RoleName: str("first")}
	refused(t, check.ErrorOf(root.AddRoleToInstanceProfile(ctx, add)), "LimitExceeded", "second")
	adder := sdk.NewFromConfig(s.User(t, "adder", iamtest.Allowing("iam:Add*")))
	refused(t, check.ErrorOf(adder.AddRoleToInstanceProfile(ctx, add)), "AccessDenied", "iam:PassRole")

	for range 2 {
		check.Equal(t, asService(t, s, func(c *api.Call) error { return s.IAM.DeleteServiceInstanceProfile(c, made.Name) }), nil)
	}
	check.Equal(t, len(check.Must(root.ListInstanceProfiles(ctx, nil)).InstanceProfiles), 0)
}
