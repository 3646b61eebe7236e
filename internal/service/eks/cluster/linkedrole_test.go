package cluster_test

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
)

func TestTheFirstClusterMakesTheServiceLinkedRole(t *testing.T) {
	f := newFixture(t)
	dev := sdk.NewFromConfig(f.User(t, "dev", `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["eks:*","iam:PassRole"],"Resource":"*"}]}`))
	_, err := dev.CreateCluster(t.Context(), f.input("first"))
	gatewaytest.Refused(t, err, "AccessDeniedException", "iam:CreateServiceLinkedRole", iamtest.Account)
	first := f.create(f.input("first"))
	if _, err := dev.CreateCluster(t.Context(), f.input("second")); err != nil {
		t.Fatal(err)
	}

	roles := iam.NewFromConfig(f.Root(t))
	task, err := roles.DeleteServiceLinkedRole(t.Context(), &iam.DeleteServiceLinkedRoleInput{RoleName: new("AWSServiceRoleForAmazonEKS")})
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := roles.GetServiceLinkedRoleDeletionStatus(t.Context(), &iam.GetServiceLinkedRoleDeletionStatusInput{DeletionTaskId: task.DeletionTaskId})
	if err != nil || outcome.Status != "FAILED" || outcome.Reason.RoleUsageList[0].Resources[0] != *first.Arn {
		t.Errorf("deleting the role of two clusters: %+v, %v", outcome, err)
	}
}
