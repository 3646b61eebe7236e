package iam_test

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestWhatAUserCannotHaveIsAbsent(t *testing.T) {
	s, root := start(t)
	ctx, alice := t.Context(), str("alice")
	unprivileged := sdk.NewFromConfig(s.User(t, *alice, ""))
	for name, empty := range map[string]bool{
		"MFA devices":         isEmpty(check.Must(root.ListMFADevices(ctx, &sdk.ListMFADevicesInput{UserName: alice})).MFADevices),
		"SSH keys":            isEmpty(check.Must(root.ListSSHPublicKeys(ctx, &sdk.ListSSHPublicKeysInput{UserName: alice})).SSHPublicKeys),
		"certificates":        isEmpty(check.Must(root.ListSigningCertificates(ctx, &sdk.ListSigningCertificatesInput{UserName: alice})).Certificates),
		"service credentials": isEmpty(check.Must(root.ListServiceSpecificCredentials(ctx, &sdk.ListServiceSpecificCredentialsInput{UserName: alice})).ServiceSpecificCredentials),
		"virtual devices":     isEmpty(check.Must(root.ListVirtualMFADevices(ctx, &sdk.ListVirtualMFADevicesInput{AssignmentStatus: "Assigned"})).VirtualMFADevices),
		"aliases":             isEmpty(check.Must(root.ListAccountAliases(ctx, nil)).AccountAliases),
	} {
		if !empty {
			t.Errorf("the reply has no empty list of %s", name)
		}
	}
	refused(t, check.ErrorOf(root.GetLoginProfile(ctx, &sdk.GetLoginProfileInput{UserName: alice})), "NoSuchEntity", "Login Profile for User alice")
	refused(t, check.ErrorOf(root.DeleteLoginProfile(ctx, &sdk.DeleteLoginProfileInput{UserName: alice})), "NoSuchEntity", "Login Profile for User alice")
	refused(t, check.ErrorOf(root.ListMFADevices(ctx, &sdk.ListMFADevicesInput{UserName: str("bob")})), "NoSuchEntity", "user with name bob")
	refused(t, check.ErrorOf(root.ListMFADevices(ctx, &sdk.ListMFADevicesInput{MaxItems: new(int32(1001))})), "ValidationError", "maxItems")
	refused(t, check.ErrorOf(unprivileged.ListMFADevices(ctx, nil)), "AccessDenied", "iam:ListMFADevices")
	refused(t, check.ErrorOf(unprivileged.ListAccountAliases(ctx, nil)), "AccessDenied", "iam:ListAccountAliases")
}

// isEmpty tells an empty list from a missing one, on which scripts that index the reply would fail.
func isEmpty[T any](list []T) bool { return list != nil && len(list) == 0 }
