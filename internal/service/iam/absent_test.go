package iam_test

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
)

func TestWhatAUserCannotHaveIsAbsent(t *testing.T) {
	s, root := start(t)
	ctx, alice := t.Context(), str("alice")
	unprivileged := sdk.NewFromConfig(s.User(t, *alice, ""))
	for name, empty := range map[string]bool{
		"MFA devices":         isEmpty(must(root.ListMFADevices(ctx, &sdk.ListMFADevicesInput{UserName: alice})).MFADevices),
		"SSH keys":            isEmpty(must(root.ListSSHPublicKeys(ctx, &sdk.ListSSHPublicKeysInput{UserName: alice})).SSHPublicKeys),
		"certificates":        isEmpty(must(root.ListSigningCertificates(ctx, &sdk.ListSigningCertificatesInput{UserName: alice})).Certificates),
		"service credentials": isEmpty(must(root.ListServiceSpecificCredentials(ctx, &sdk.ListServiceSpecificCredentialsInput{UserName: alice})).ServiceSpecificCredentials),
		"virtual devices":     isEmpty(must(root.ListVirtualMFADevices(ctx, &sdk.ListVirtualMFADevicesInput{AssignmentStatus: "Assigned"})).VirtualMFADevices),
		"aliases":             isEmpty(must(root.ListAccountAliases(ctx, nil)).AccountAliases),
	} {
		if !empty {
			t.Errorf("the reply has no empty list of %s", name)
		}
	}
	refused(t, errOf(root.GetLoginProfile(ctx, &sdk.GetLoginProfileInput{UserName: alice})), "NoSuchEntity", "Login Profile for User alice")
	refused(t, errOf(root.DeleteLoginProfile(ctx, &sdk.DeleteLoginProfileInput{UserName: alice})), "NoSuchEntity", "Login Profile for User alice")
	refused(t, errOf(root.ListMFADevices(ctx, &sdk.ListMFADevicesInput{UserName: str("bob")})), "NoSuchEntity", "user with name bob")
	refused(t, errOf(root.ListMFADevices(ctx, &sdk.ListMFADevicesInput{MaxItems: new(int32(1001))})), "ValidationError", "maxItems")
	refused(t, errOf(unprivileged.ListMFADevices(ctx, nil)), "AccessDenied", "iam:ListMFADevices")
	refused(t, errOf(unprivileged.ListAccountAliases(ctx, nil)), "AccessDenied", "iam:ListAccountAliases")
}

// isEmpty tells an empty list from a missing one, on which scripts that index the reply would fail.
func isEmpty[T any](list []T) bool { return list != nil && len(list) == 0 }
