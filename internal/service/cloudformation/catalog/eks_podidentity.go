package catalog

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type podIdentity struct {
	ClusterName, Namespace, ServiceAccount string `cfn:",required,createOnly"`
	RoleArn                                string `cfn:",required"`
	TargetRoleArn, Policy                  string
	DisableSessionTags                     *bool
	Tags                                   tagList `wire:"-" json:"-"`
}

type podIdentityView struct {
	podIdentity
	eksState
	AssociationArn, AssociationID, ExternalID string
}

// podIdentityNames takes apart an ARN that ends in podidentityassociation/CLUSTER/ID.
func podIdentityNames(arn string) in {
	_, rest, _ := strings.Cut(arn, "/")
	cluster, id, _ := strings.Cut(rest, "/")
	return in{"ClusterName": cluster, "AssociationId": id}
}

func podIdentityType() resource.Definition {
	return resource.Declaration[podIdentity]{
		Name: "AWS::EKS::PodIdentityAssociation", Attributes: []string{"AssociationArn", "AssociationId", "ExternalId"}, Missing: []string{eksNotFound},
		Create: func(r *run, p podIdentity) (string, error) {
			return getText(r, "eks:CreatePodIdentityAssociation", struct {
				podIdentity
				Tags map[string]string
			}{p, r.Tags(p.Tags.byKey())}, "Association", "AssociationArn")
		},
		Read: func(r *run, _ podIdentity) (resource.Found[podIdentity], error) {
			v, err := get[podIdentityView](r, "eks:DescribePodIdentityAssociation", podIdentityNames(r.ID), "Association")
			v.podIdentity.Tags = listTags(v.eksState.Tags)
			return resource.Found[podIdentity]{Properties: v.podIdentity, UID: v.AssociationArn, Attributes: resource.Attributes{
				"AssociationArn": v.AssociationArn, "AssociationId": v.AssociationID, "ExternalId": v.ExternalID,
			}}, err
		},
		Update: func(r *run, old, p podIdentity) error {
			b := batch{r, retagEKS(r, r.ID, old.Tags.byKey(), p.Tags.byKey())}
			old.Tags = p.Tags
			b.when(!resource.Same(old, p), "eks:UpdatePodIdentityAssociation", naming(in{
				"RoleArn": p.RoleArn, "TargetRoleArn": &p.TargetRoleArn, "Policy": &p.Policy, "DisableSessionTags": or(p.DisableSessionTags, false),
			}, podIdentityNames(r.ID)))
			return b.err
		},
		Delete: func(r *run, _ podIdentity) error {
			return r.Do("eks:DeletePodIdentityAssociation", podIdentityNames(r.ID))
		},
		List: func(r *run, parent podIdentity) ([]string, error) {
			return inCluster(r, "eks:ListPodIdentityAssociations", parent.ClusterName, "Associations", func(v podIdentityView) string { return v.AssociationArn })
		},
	}
}
