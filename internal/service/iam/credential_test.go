package iam_test

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestAKeyStopsWorkingAtOnceAndSaysWhy(t *testing.T) {
	s, root := start(t)
	ctx, config := t.Context(), s.User(t, "ann", iamtest.Allowing("iam:*AccessKey*"))
	ann, key := sdk.NewFromConfig(config), check.Must(config.Credentials.Retrieve(ctx))
	look := func(id, token string) error {
		return s.DB.Read(ctx, func(tx *store.Tx) error { return check.ErrorOf(s.IAM.Credential(tx, id, token, s.Clock.Now())) })
	}
	setStatus := func(status types.StatusType) {
		check.Must(root.UpdateAccessKey(ctx, &sdk.UpdateAccessKeyInput{UserName: str("ann"), AccessKeyId: &key.AccessKeyID, Status: status}))
	}
	check.Must(ann.CreateAccessKey(ctx, nil))
	refused(t, check.ErrorOf(ann.CreateAccessKey(ctx, nil)), "LimitExceeded", "AccessKeysPerUser")
	explained(t, look(key.AccessKeyID, "stale"), api.UnknownKey, "AWS_SESSION_TOKEN")

	setStatus(types.StatusTypeInactive)
	refused(t, check.ErrorOf(ann.ListAccessKeys(ctx, nil)), "InvalidClientTokenId")
	explained(t, look(key.AccessKeyID, ""), api.UnknownKey, "user/ann is inactive")
	setStatus(types.StatusTypeActive)
	check.Equal(t, len(check.Must(ann.ListAccessKeys(ctx, nil)).AccessKeyMetadata), 2)

	s.User(t, "bob", "")
	refused(t, check.ErrorOf(root.DeleteAccessKey(ctx, &sdk.DeleteAccessKeyInput{UserName: str("bob"), AccessKeyId: &key.AccessKeyID})), "NoSuchEntity")
	check.Must(ann.DeleteAccessKey(ctx, &sdk.DeleteAccessKeyInput{AccessKeyId: &key.AccessKeyID}))
	refused(t, check.ErrorOf(ann.ListAccessKeys(ctx, nil)), "InvalidClientTokenId")
	explained(t, look(key.AccessKeyID, ""), api.UnknownKey, "user/ann was deleted at 20")
	explained(t, look("AKIAAAAAAAAAAAAAAAAA", ""), api.UnknownKey, "not issued by this server")
	for _, notAnID := range []string{key.SecretAccessKey, "AKIA\x00", "ASIA\xff", ""} {
		explained(t, look(notAnID, ""), api.UnknownKey, "The access key in the request does not have the form of one")
	}
}

func TestAccounts(t *testing.T) {
	s, root := start(t)
	ctx := t.Context()
	create := func(id string) error {
		return s.DB.Write(ctx, func(tx *store.Tx) error { return check.ErrorOf(s.IAM.CreateAccount(tx, id, s.Clock.Now())) })
	}
	check.Equal(t, create(iamtest.Account).Error(), "EntityAlreadyExists: The account "+iamtest.Account+" already exists.")
	check.Equal(t, api.InvalidParameter.Is(create("12345")), true)
	check.Equal(t, api.InvalidParameter.Is(create(otherAccount+"\n")), true)
	check.Equal(t, s.DB.Read(ctx, func(tx *store.Tx) error { return check.ErrorOf(s.IAM.RootKey(tx, otherAccount)) }), store.ErrNotFound)

	operator := check.Must(s.Root(t).Credentials.Retrieve(ctx)).AccessKeyID
	second := check.Must(root.CreateAccessKey(ctx, nil)).AccessKey.AccessKeyId
	check.Equal(t, check.Must(s.Root(t).Credentials.Retrieve(ctx)).AccessKeyID, operator)
	refused(t, check.ErrorOf(root.DeleteAccessKey(ctx, &sdk.DeleteAccessKeyInput{AccessKeyId: &operator})), "InvalidInput", "operator")
	check.Must(root.DeleteAccessKey(ctx, &sdk.DeleteAccessKeyInput{AccessKeyId: second}))
}

func TestClosedAccountKeepsOnlyItsID(t *testing.T) {
	s, root := start(t)
	ctx := t.Context()
	s.AddAccount(t, otherAccount)
	ann := s.User(t, "ann", iamtest.Allowing("iam:*"))
	check.Must(root.CreateGroup(ctx, &sdk.CreateGroupInput{GroupName: str("g")}))
	check.Must(root.AddUserToGroup(ctx, &sdk.AddUserToGroupInput{GroupName: str("g"), UserName: str("ann")}))
	s.Role(t, "r", trustEC2, "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy")

	check.Equal(t, s.DB.Write(ctx, func(tx *store.Tx) error { return s.IAM.CloseAccount(tx, iamtest.Account, s.Clock.Now()) }), nil)
	refused(t, check.ErrorOf(root.ListRoles(ctx, nil)), "InvalidClientTokenId")
	refused(t, check.ErrorOf(sdk.NewFromConfig(ann).ListRoles(ctx, nil)), "InvalidClientTokenId")
	check.Equal(t, s.DB.Read(ctx, func(tx *store.Tx) error { return check.ErrorOf(s.IAM.Entity(tx, prefix+"role/r")) }) != nil, true)
	check.Must(sdk.NewFromConfig(s.RootOf(t, otherAccount)).ListRoles(ctx, nil))
	open := check.Must(store.Load(ctx, s.DB, s.IAM.Accounts))
	check.Equal(t, len(open) == 1 && open[0].Root.Account == otherAccount, true)
	err := s.DB.Write(ctx, func(tx *store.Tx) error {
		return check.ErrorOf(s.IAM.CreateAccount(tx, iamtest.Account, s.Clock.Now()))
	})
	check.Equal(t, err.Error(), "EntityAlreadyExists: The account "+iamtest.Account+" was deleted, and its id cannot be used again.")
}

func TestEntityNeedsTheExactARNOfAPrincipal(t *testing.T) {
	s, root := start(t)
	id := check.Must(root.CreateRole(t.Context(), &sdk.CreateRoleInput{RoleName: str("r"), Path: str("/p/"), AssumeRolePolicyDocument: &trustEC2})).Role.RoleId
	check.Must(root.CreateGroup(t.Context(), &sdk.CreateGroupInput{GroupName: str("g")}))
	find := func(resource string) (iam.Entity, error) {
		return store.Load(t.Context(), s.DB, func(tx *store.Tx) (iam.Entity, error) { return s.IAM.Entity(tx, prefix+resource) })
	}
	check.Equal(t, check.Must(find("role/p/r")), iam.Entity{Kind: api.AssumedRole, ID: *id, ARN: prefix + "role/p/r", Account: iamtest.Account, Name: "r", Path: "/p/"})
	check.Equal(t, check.Must(find("root")).ID, iamtest.Account)
	for _, resource := range []string{"role/r", "role/p/R", "group/g"} {
		check.Equal(t, check.ErrorOf(find(resource)), store.ErrNotFound)
	}
}
