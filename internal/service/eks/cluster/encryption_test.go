package cluster_test

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	kmssdk "github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
)

func TestAClusterReportsOnItsKey(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	keys := kmssdk.NewFromConfig(f.Root(t))
	made, err := keys.CreateKey(ctx, nil)
	check(made, err)
	key, in := made.KeyMetadata.Arn, f.input("demo")
	in.Version, in.EncryptionConfig = new("1.33"), []types.EncryptionConfig{{Provider: &types.Provider{KeyArn: key}}}

	keyless := f.User(t, "keyless", `{"Statement":{"Effect":"Allow","Action":["eks:*","iam:*","kms:DescribeKey"],"Resource":"*"}}`)
	_, err = sdk.NewFromConfig(keyless).CreateCluster(ctx, in)
	gatewaytest.Refused(t, err, "InvalidParameterException", "kms:CreateGrant")
	if shown := f.create(in).EncryptionConfig; len(shown) != 1 || *shown[0].Provider.KeyArn != *key || shown[0].Resources[0] != "secrets" { //nolint:staticcheck // Terraform reads it
		t.Errorf("the encryptionConfig is %+v", shown)
	}
	f.settle()
	_, err = f.client.AssociateEncryptionConfig(ctx, &sdk.AssociateEncryptionConfigInput{ClusterName: in.Name, EncryptionConfig: in.EncryptionConfig})
	gatewaytest.Refused(t, err, "InvalidParameterException", "already enabled")

	shows := func(want types.ClusterIssueCode) {
		t.Helper()
		out, err := f.client.DescribeCluster(ctx, &sdk.DescribeClusterInput{Name: in.Name})
		check(out, err)
		var got types.ClusterIssueCode
		for _, issue := range out.Cluster.Health.Issues {
			got += issue.Code
		}
		if got != want {
			t.Errorf("the health is %q, want %q", got, want)
		}
	}
	check(keys.DisableKey(ctx, &kmssdk.DisableKeyInput{KeyId: key}))
	shows(types.ClusterIssueCodeKmsKeyDisabled)
	_, err = f.client.UpdateClusterVersion(ctx, &sdk.UpdateClusterVersionInput{Name: in.Name, Version: new("1.34")})
	gatewaytest.Refused(t, err, "InvalidRequestException", "is disabled")
	check(keys.EnableKey(ctx, &kmssdk.EnableKeyInput{KeyId: key}))
	shows("")
	grants, err := keys.ListGrants(ctx, &kmssdk.ListGrantsInput{KeyId: key})
	check(grants, err)
	check(keys.RevokeGrant(ctx, &kmssdk.RevokeGrantInput{KeyId: key, GrantId: grants.Grants[0].GrantId}))
	shows(types.ClusterIssueCodeKmsGrantRevoked)
	check(keys.ScheduleKeyDeletion(ctx, &kmssdk.ScheduleKeyDeletionInput{KeyId: key}))
	shows(types.ClusterIssueCodeKmsKeyMarkedForDeletion)
}
