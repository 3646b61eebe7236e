package kms_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/kms"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	day          = 24 * time.Hour
	otherAccount = "444455556666"
	rootARN      = "arn:aws:iam::" + iamtest.Account + ":root"
	userPrefix   = "arn:aws:iam::" + iamtest.Account + ":user/"
)

var secret = []byte("attack at dawn")

type fixture struct {
	*iamtest.Server
	t    *testing.T
	root *sdk.Client
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, kms.Schema), t: t}
	f.Serve(t, kms.New(f.IAM).API())
	f.root = sdk.NewFromConfig(f.Root(t))
	return f
}

// key makes a key whose policy has these statements, or the default one, and returns its ARN.
func (f *fixture) key(statements string) *string {
	in := &sdk.CreateKeyInput{}
	if statements != "" {
		in.Policy = new(`{"Version":"2012-10-17","Statement":[` + statements + `]}`)
	}
	return check.Must(f.root.CreateKey(f.t.Context(), in)).KeyMetadata.Arn
}

func (f *fixture) advance(by time.Duration) {
	if err := f.Clock.Advance(f.t.Context(), by); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) encrypt(as *sdk.Client, key *string, context map[string]string) error {
	return check.ErrorOf(as.Encrypt(f.t.Context(), &sdk.EncryptInput{KeyId: key, Plaintext: secret, EncryptionContext: context}))
}

func allow(principal, action string) string {
	return fmt.Sprintf(`{"Effect":"Allow","Principal":{"AWS":%q},"Action":%q,"Resource":"*"}`, principal, action)
}

func TestCiphertextOpensOnlyWholeAndWithItsContext(t *testing.T) {
	f, ctx := start(t), t.Context()
	key, context := f.key(""), map[string]string{"a": "bc"}
	check.Must(f.root.CreateAlias(ctx, &sdk.CreateAliasInput{AliasName: new("alias/app"), TargetKeyId: key}))
	made := check.Must(f.root.Encrypt(ctx, &sdk.EncryptInput{KeyId: new("alias/app"), Plaintext: secret, EncryptionContext: context}))
	if *made.KeyId != *key || bytes.Contains(made.CiphertextBlob, secret) {
		t.Fatalf("got %q under %s", made.CiphertextBlob, *made.KeyId)
	}
	if got := check.Must(f.root.Decrypt(ctx, &sdk.DecryptInput{CiphertextBlob: made.CiphertextBlob, EncryptionContext: context})); !bytes.Equal(got.Plaintext, secret) {
		t.Errorf("decrypted %q", got.Plaintext)
	}
	for _, wrong := range []map[string]string{nil, {"ab": "c"}, {"a": "bc", "d": ""}} {
		gatewaytest.Refused(t, check.ErrorOf(f.root.Decrypt(ctx, &sdk.DecryptInput{CiphertextBlob: made.CiphertextBlob, EncryptionContext: wrong})), "InvalidCiphertextException")
	}
	for i := range made.CiphertextBlob {
		damaged := slices.Clone(made.CiphertextBlob)
		damaged[i] ^= 1
		if check.ErrorOf(f.root.Decrypt(ctx, &sdk.DecryptInput{CiphertextBlob: damaged, EncryptionContext: context})) == nil {
			t.Errorf("it opened with byte %d changed", i)
		}
	}
	other := f.key("")
	gatewaytest.Refused(t, check.ErrorOf(f.root.Decrypt(ctx, &sdk.DecryptInput{CiphertextBlob: made.CiphertextBlob, EncryptionContext: context, KeyId: other})), "IncorrectKeyException")
	moved := check.Must(f.root.ReEncrypt(ctx, &sdk.ReEncryptInput{CiphertextBlob: made.CiphertextBlob, SourceEncryptionContext: context, DestinationKeyId: other}))
	if got := check.Must(f.root.Decrypt(ctx, &sdk.DecryptInput{CiphertextBlob: moved.CiphertextBlob, KeyId: other})); !bytes.Equal(got.Plaintext, secret) {
		t.Errorf("after ReEncrypt it decrypted to %q", got.Plaintext)
	}
}

func TestRotationKeepsOldDataKeysReadable(t *testing.T) {
	f, ctx := start(t), t.Context()
	key := f.key("")
	generate := func() *sdk.GenerateDataKeyOutput {
		return check.Must(f.root.GenerateDataKey(ctx, &sdk.GenerateDataKeyInput{KeyId: key, KeySpec: types.DataKeySpecAes256}))
	}
	check.Must(f.root.EnableKeyRotation(ctx, &sdk.EnableKeyRotationInput{KeyId: key, RotationPeriodInDays: new(int32(90))}))
	first := generate()
	f.advance(89 * day)
	if *generate().KeyMaterialId != *first.KeyMaterialId {
		t.Error("it rotated early")
	}
	f.advance(2 * day)
	second := generate()
	check.Must(f.root.DisableKeyRotation(ctx, &sdk.DisableKeyRotationInput{KeyId: key}))
	f.advance(200 * day)
	if *second.KeyMaterialId == *first.KeyMaterialId || *generate().KeyMaterialId != *second.KeyMaterialId {
		t.Error("it did not rotate exactly once")
	}
	got := check.Must(f.root.Decrypt(ctx, &sdk.DecryptInput{CiphertextBlob: first.CiphertextBlob}))
	if len(got.Plaintext) != 32 || !bytes.Equal(got.Plaintext, first.Plaintext) {
		t.Errorf("the first data key came back as %x", got.Plaintext)
	}
}

func TestAKeyIsDeletedAfterItsWaitingPeriod(t *testing.T) {
	f, ctx := start(t), t.Context()
	key := f.key("")
	alias := &sdk.CreateAliasInput{AliasName: new("alias/app"), TargetKeyId: key}
	check.Must(f.root.CreateAlias(ctx, alias))
	gatewaytest.Refused(t, check.ErrorOf(f.root.CreateAlias(ctx, alias)), "AlreadyExistsException")
	schedule := &sdk.ScheduleKeyDeletionInput{KeyId: key, PendingWindowInDays: new(int32(7))}
	check.Must(f.root.ScheduleKeyDeletion(ctx, schedule))
	gatewaytest.Refused(t, f.encrypt(f.root, key, nil), "KMSInvalidStateException", "pending deletion")
	check.Must(f.root.CancelKeyDeletion(ctx, &sdk.CancelKeyDeletionInput{KeyId: key}))
	gatewaytest.Refused(t, f.encrypt(f.root, key, nil), "DisabledException")
	check.Must(f.root.ScheduleKeyDeletion(ctx, schedule))
	f.advance(7*day + time.Minute)
	gatewaytest.Refused(t, check.ErrorOf(f.root.DescribeKey(ctx, &sdk.DescribeKeyInput{KeyId: key})), "NotFoundException")
	if n := len(check.Must(f.root.ListKeys(ctx, &sdk.ListKeysInput{})).Keys) + len(check.Must(f.root.ListAliases(ctx, &sdk.ListAliasesInput{})).Aliases); n != 0 {
		t.Errorf("%d keys and aliases are left", n)
	}
	alias.TargetKeyId = f.key("")
	check.Must(f.root.CreateAlias(ctx, alias))
}

func TestTheKeyPolicyDecidesEvenInsideItsAccount(t *testing.T) {
	f, ctx := start(t), t.Context()
	admin, plain := sdk.NewFromConfig(f.User(t, "admin", iamtest.Allowing("kms:*"))), sdk.NewFromConfig(f.User(t, "plain", ""))
	f.AddAccount(t, otherAccount)
	stranger := sdk.NewFromConfig(f.RootOf(t, otherAccount))

	byIAM := f.key("")
	narrow := f.key(allow(rootARN, "kms:PutKeyPolicy") + "," + allow(userPrefix+"plain", "kms:Encrypt") + "," + allow(otherAccount, "kms:*"))
	for name, c := range map[string]struct {
		as      *sdk.Client
		key     *string
		allowed bool
	}{
		"IAM allows, and the key defers to it": {admin, byIAM, true},
		"IAM is silent":                        {plain, byIAM, false},
		"another account, not named":           {stranger, byIAM, false},
		"IAM allows, and the key does not":     {admin, narrow, false},
		"root, and the key does not allow":     {f.root, narrow, false},
		"the key names the user":               {plain, narrow, true},
		"the key names another account":        {stranger, narrow, true},
	} {
		if err := f.encrypt(c.as, c.key, nil); (err == nil) != c.allowed {
			t.Errorf("%s: got %v", name, err)
		}
	}
	gatewaytest.Refused(t, check.ErrorOf(stranger.DisableKey(ctx, &sdk.DisableKeyInput{KeyId: narrow})), "AccessDeniedException", "across accounts")

	lockout := &sdk.PutKeyPolicyInput{KeyId: byIAM, Policy: new(`{"Statement":` + allow(rootARN, "kms:Encrypt") + `}`)}
	gatewaytest.Refused(t, check.ErrorOf(f.root.PutKeyPolicy(ctx, lockout)), "MalformedPolicyDocumentException", "in the future")
	lockout.BypassPolicyLockoutSafetyCheck = true
	check.Must(f.root.PutKeyPolicy(ctx, lockout))
	gatewaytest.Refused(t, check.ErrorOf(f.root.PutKeyPolicy(ctx, lockout)), "AccessDeniedException")
}

func TestAGrantAllowsWhatItSaysUntilItIsRetired(t *testing.T) {
	f, ctx := start(t), t.Context()
	user, key := sdk.NewFromConfig(f.User(t, "app", "")), f.key("")
	ours := map[string]string{"team": "a"}
	request := sdk.CreateGrantInput{
		KeyId: key, GranteePrincipal: new(userPrefix + "app"), Name: new("app"), Operations: []types.GrantOperation{"Encrypt", "CreateGrant", "RetireGrant"},
		Constraints: &types.GrantConstraints{EncryptionContextSubset: ours},
	}
	made := check.Must(f.root.CreateGrant(ctx, &request))
	if again := check.Must(f.root.CreateGrant(ctx, &request)); *again.GrantId != *made.GrantId {
		t.Error("a retry made a second grant")
	}
	if err := f.encrypt(user, key, map[string]string{"team": "a", "more": "x"}); err != nil {
		t.Error(err)
	}
	gatewaytest.Refused(t, f.encrypt(user, key, map[string]string{"team": "b"}), "AccessDeniedException")
	gatewaytest.Refused(t, check.ErrorOf(user.DescribeKey(ctx, &sdk.DescribeKeyInput{KeyId: key})), "AccessDeniedException")
	wider, unconstrained := request, request
	wider.Operations, unconstrained.Constraints = []types.GrantOperation{"Decrypt"}, nil
	gatewaytest.Refused(t, check.ErrorOf(user.CreateGrant(ctx, &wider)), "AccessDeniedException")
	gatewaytest.Refused(t, check.ErrorOf(user.CreateGrant(ctx, &unconstrained)), "AccessDeniedException")

	listed := check.Must(f.root.ListGrants(ctx, &sdk.ListGrantsInput{KeyId: key})).Grants
	if len(listed) != 1 || *listed[0].KeyId != *key || listed[0].Constraints.EncryptionContextSubset["team"] != "a" || *listed[0].IssuingAccount != rootARN {
		t.Errorf("listed %+v", listed)
	}
	retire := &sdk.RetireGrantInput{GrantToken: made.GrantToken}
	gatewaytest.Refused(t, check.ErrorOf(sdk.NewFromConfig(f.User(t, "other", "")).RetireGrant(ctx, retire)), "AccessDeniedException")
	elsewhere := func(o *sdk.Options) { o.Region = "eu-west-1" }
	gatewaytest.Refused(t, check.ErrorOf(f.root.RetireGrant(ctx, retire, elsewhere)), "NotFoundException")
	check.Must(user.RetireGrant(ctx, retire))
	gatewaytest.Refused(t, f.encrypt(user, key, ours), "AccessDeniedException")
}

func TestRefusals(t *testing.T) {
	f, ctx := start(t), t.Context()
	key := f.key("")
	check.Must(f.root.CreateAlias(ctx, &sdk.CreateAliasInput{AliasName: new("alias/app"), TargetKeyId: key}))
	elsewhere := f.Root(t)
	elsewhere.Region = "eu-west-1"
	for _, c := range []struct {
		err        error
		code, word string
	}{
		{check.ErrorOf(f.root.CreateKey(ctx, &sdk.CreateKeyInput{KeySpec: types.KeySpecRsa2048})), "NotImplemented", "RSA_2048"},
		{check.ErrorOf(f.root.CreateKey(ctx, &sdk.CreateKeyInput{MultiRegion: new(true)})), "NotImplemented", "MultiRegion"},
		{check.ErrorOf(f.root.CreateKey(ctx, &sdk.CreateKeyInput{Policy: new("{")})), "MalformedPolicyDocumentException", "policy"},
		{check.ErrorOf(f.root.CreateKey(ctx, &sdk.CreateKeyInput{Tags: []types.Tag{{TagKey: new("aws:x"), TagValue: new("")}}})), "TagException", "reserved"},
		{check.ErrorOf(f.root.CreateAlias(ctx, &sdk.CreateAliasInput{AliasName: new("app"), TargetKeyId: key})), "InvalidAliasNameException", "alias/"},
		{check.ErrorOf(f.root.DisableKey(ctx, &sdk.DisableKeyInput{KeyId: new("alias/app")})), "InvalidArnException", "Aliases"},
		{check.ErrorOf(f.root.Encrypt(ctx, &sdk.EncryptInput{KeyId: key, Plaintext: make([]byte, 4097)})), "ValidationException", "4096"},
		{check.ErrorOf(f.root.Encrypt(ctx, &sdk.EncryptInput{KeyId: key, Plaintext: secret, DryRun: new(true)})), "DryRunOperationException", "DryRun"},
		{check.ErrorOf(f.root.GenerateDataKey(ctx, &sdk.GenerateDataKeyInput{KeyId: key})), "ValidationException", "key spec"},
		{check.ErrorOf(f.root.ScheduleKeyDeletion(ctx, &sdk.ScheduleKeyDeletionInput{KeyId: key, PendingWindowInDays: new(int32(6))})), "ValidationException", "between 7 and 30"},
		{check.ErrorOf(f.root.CreateGrant(ctx, &sdk.CreateGrantInput{KeyId: key, GranteePrincipal: new(userPrefix + "nobody"), Operations: []types.GrantOperation{"Encrypt"}})), "InvalidArnException", "nobody"},
		{f.encrypt(sdk.NewFromConfig(elsewhere), key, nil), "NotFoundException", "us-east-1"},
		{f.encrypt(sdk.NewFromConfig(elsewhere), new("alias/app"), nil), "NotFoundException", "alias/app"},
	} {
		gatewaytest.Refused(t, c.err, c.code, c.word)
	}
}
