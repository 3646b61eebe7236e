package podidentity_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

type input = sdk.CreatePodIdentityAssociationInput

const targetRole = "arn:aws:iam::444455556666:role/target"

func TestAssociationsLife(t *testing.T) {
	r := start(t)
	a := check.Must(r.associate("app", func(in *input) { in.TargetRoleArn, in.Tags = new(targetRole), map[string]string{"team": "a"} }))
	check.Equal(t, regexp.MustCompile(`^a-[a-z0-9]{17}$`).MatchString(*a.AssociationId), true)
	check.Equal(t, *a.AssociationArn, "arn:aws:eks:us-east-1:111122223333:podidentityassociation/demo/"+*a.AssociationId)
	check.Equal(t, *a.ExternalId, "us-east-1/111122223333/demo/kube-system/app")
	check.Equal(t, check.Must(r.eks.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceArn: a.AssociationArn})).Tags["team"], "a")
	refused(t, check.ErrorOf(r.associate("app")), "ResourceInUseException", "Association already exists: "+*a.AssociationId)

	check.Equal(t, *check.Must(r.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{DisableSessionTags: new(true)})).TargetRoleArn, targetRole)
	cleared := check.Must(r.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{TargetRoleArn: new("")}))
	if cleared.TargetRoleArn != nil || cleared.ExternalId != nil || !*cleared.DisableSessionTags || *cleared.RoleArn != r.role {
		t.Fatalf("after clearing the target role: %+v", cleared)
	}

	check.Must(r.eks.DeletePodIdentityAssociation(t.Context(), &sdk.DeletePodIdentityAssociationInput{ClusterName: new("demo"), AssociationId: a.AssociationId}))
	_, err := r.eks.DescribePodIdentityAssociation(t.Context(), &sdk.DescribePodIdentityAssociationInput{ClusterName: new("demo"), AssociationId: a.AssociationId})
	refused(t, err, "ResourceNotFoundException", "No service account role association found for ID: "+*a.AssociationId)
	refused(t, check.ErrorOf(r.eks.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceArn: a.AssociationArn})), "NotFoundException")
}

func TestBadAssociationsAreRefused(t *testing.T) {
	r := start(t)
	narrowed := func(policy string) createEdit {
		return func(in *input) { in.Policy, in.DisableSessionTags = &policy, new(true) }
	}
	for words, edit := range map[string]createEdit{
		"namespace contains invalid characters": func(in *input) { in.Namespace = new("Team_A") },
		"namespace is longer":                   func(in *input) { in.Namespace = new(strings.Repeat("a", 64)) },
		"serviceAccount must be":                func(in *input) { in.ServiceAccount = new("a b") },
		"roleArn parameter":                     func(in *input) { in.RoleArn = new("app") },
		"does not exist":                        func(in *input) { in.RoleArn = new(r.role + "2") },
		"targetRoleArn":                         func(in *input) { in.TargetRoleArn = new("arn:aws:iam::444455556666:user/u") },
		"disableSessionTags must be":            func(in *input) { in.Policy = new(iamtest.Allowing("*")) },
		"not a valid session policy":            narrowed("{"),
		"longer than 2048":                      narrowed(iamtest.Allowing("s3:" + strings.Repeat("a", 2048))),
		"between 33 and 126":                    func(in *input) { in.ClientRequestToken = new("short") },
	} {
		refused(t, check.ErrorOf(r.associate("app", edit)), "InvalidParameterException", words)
	}
	refused(t, check.ErrorOf(r.associate("app", func(in *input) { in.RoleArn = new(targetRole) })), "AccessDeniedException", "Cross-account pass role")
	refused(t, check.ErrorOf(r.associate("app", func(in *input) { in.WorkloadIdentityConfig = &types.WorkloadIdentityConfigRequest{} })), "NotImplemented", "workloadIdentityConfig")
	r.SetStatus(t, cluster.Creating)
	refused(t, check.ErrorOf(r.associate("app")), "InvalidRequestException", "not in ACTIVE status")
	check.Equal(t, len(check.Must(r.eks.ListPodIdentityAssociations(t.Context(), &sdk.ListPodIdentityAssociationsInput{ClusterName: new("demo")})).Associations), 0)
}

func TestGivingARoleNeedsPassRole(t *testing.T) {
	r := start(t)
	a := check.Must(r.associate("app"))
	r.eks = sdk.NewFromConfig(r.User(t, "dev", iamtest.Allowing("eks:*")))
	refused(t, check.ErrorOf(r.associate("other")), "AccessDeniedException", "iam:PassRole")
	refused(t, check.ErrorOf(r.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{RoleArn: &r.role})), "AccessDeniedException", "iam:PassRole")
}

func TestClientTokens(t *testing.T) {
	r := start(t)
	token := new(strings.Repeat("t", 36))
	withToken := func(in *input) { in.ClientRequestToken, in.TargetRoleArn = token, new(targetRole) }
	a := check.Must(r.associate("app", withToken))
	storetest.Write(t, r.DB, func(tx *store.Tx) error {
		return tx.Exec("INSERT INTO quotas (name, value) VALUES ('eks.pod-identity-associations', 1)")
	})
	refused(t, check.ErrorOf(r.associate("other")), "ResourceLimitExceededException", "associations per cluster")
	check.Equal(t, *check.Must(r.associate("other", withToken)).AssociationId, *a.AssociationId)

	target := func(token, role *string) string {
		return aws.ToString(check.Must(r.update(a.AssociationId, sdk.UpdatePodIdentityAssociationInput{ClientRequestToken: token, TargetRoleArn: role})).TargetRoleArn)
	}
	check.Equal(t, target(token, nil), targetRole)
	check.Equal(t, target(token, new(targetRole+"2")), targetRole+"2")
	check.Equal(t, target(token, new("")), "")
	check.Equal(t, target(token, new(targetRole+"2")), "") // a replay brings nothing back
}

func TestListingFiltersAndPages(t *testing.T) {
	r := start(t)
	for _, name := range []string{"c", "a", "b"} {
		check.Must(r.associate(name))
	}
	check.Must(r.associate("a", func(in *input) { in.Namespace = new("apps") }))
	list := func(in sdk.ListPodIdentityAssociationsInput) string {
		var names []string
		in.ClusterName, in.MaxResults = new("demo"), aws.Int32(2)
		for pages := sdk.NewListPodIdentityAssociationsPaginator(r.eks, &in); pages.HasMorePages(); {
			for _, a := range check.Must(pages.NextPage(t.Context())).Associations {
				names = append(names, *a.Namespace+"/"+*a.ServiceAccount)
			}
		}
		return strings.Join(names, " ")
	}
	check.Equal(t, list(sdk.ListPodIdentityAssociationsInput{}), "apps/a kube-system/a kube-system/b kube-system/c")
	check.Equal(t, list(sdk.ListPodIdentityAssociationsInput{ServiceAccount: new("a")}), "apps/a kube-system/a")
	check.Equal(t, list(sdk.ListPodIdentityAssociationsInput{Namespace: new("apps")}), "apps/a")
}
