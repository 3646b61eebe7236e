package catalog

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type addon struct {
	ClusterName, AddonName string                     `cfn:",required,createOnly"`
	NamespaceConfig        struct{ Namespace string } `cfn:",createOnly"`
	addonSettings
	ResolveConflicts string
	PreserveOnDelete *bool   `wire:"-"`
	Tags             tagList `wire:"-" json:"-"`
}

type addonSettings struct {
	AddonVersion, ConfigurationValues, ServiceAccountRoleArn string
	PodIdentityAssociations                                  []podRole `json:"-"`
}

type podRole struct {
	ServiceAccount, RoleArn string `cfn:",required"`
}

type addonView struct {
	addon
	eksState
	AddonArn     string
	Associations []string `json:"podIdentityAssociations"`
}

func addonNames(r *run) in {
	cluster, name := halves(r.ID)
	return in{"ClusterName": cluster, "AddonName": name}
}

func describeAddon(r *run) (addonView, error) {
	v, err := get[addonView](r, "eks:DescribeAddon", addonNames(r), "Addon")
	v.addon.Tags = listTags(v.eksState.Tags)
	for _, arn := range v.Associations {
		role, err := get[podRole](r, "eks:DescribePodIdentityAssociation", podIdentityNames(arn), "Association")
		if resource.HasCode(err, eksNotFound) {
			continue
		}
		if err != nil {
			return v, err
		}
		v.PodIdentityAssociations = append(v.PodIdentityAssociations, role)
	}
	return v, err
}

func addonType() resource.Definition {
	subject := func(r *run) in {
		cluster, name := halves(r.ID)
		return in{"Name": cluster, "AddonName": name}
	}
	return resource.Declaration[addon]{
		Name: "AWS::EKS::Addon", Attributes: []string{"Arn"}, Missing: []string{eksNotFound}, Busy: []string{eksInUse},
		Create: func(r *run, p addon) (string, error) {
			return join(p.ClusterName, p.AddonName), r.Do("eks:CreateAddon", struct {
				addon
				Tags map[string]string
			}{p, r.Tags(p.Tags.byKey())})
		},
		AfterCreate: []resource.Step[addon]{awaitActive[addon](describeAddon, 20*time.Minute)},
		Read: func(r *run, _ addon) (resource.Found[addon], error) {
			v, err := describeAddon(r)
			return resource.Found[addon]{Properties: v.addon, UID: v.AddonArn, Attributes: resource.Attributes{"Arn": v.AddonArn}}, err
		},
		Update: func(r *run, old, p addon) error {
			v, err := describeAddon(r)
			if err != nil {
				return err
			}
			return retagEKS(r, v.AddonArn, old.Tags.byKey(), p.Tags.byKey())
		},
		AfterUpdate: []resource.Step[addon]{eksUpdate("eks:UpdateAddon", describeAddon, subject, addonChange)},
		Delete: func(r *run, p addon) error {
			return r.Do("eks:DeleteAddon", naming(in{"Preserve": p.PreserveOnDelete}, addonNames(r)))
		},
		Deleting: watchDeletion(describeAddon),
		List: func(r *run, parent addon) ([]string, error) {
			return inCluster(r, "eks:ListAddons", parent.ClusterName, "Addons", func(name string) string { return join(parent.ClusterName, name) })
		},
	}
}

func addonChange(r *run, live addonView, old, p addon) in {
	change := in{}
	if p.AddonVersion != "" && wanted(live.AddonVersion, old.AddonVersion, p.AddonVersion) {
		change["AddonVersion"] = p.AddonVersion
	}
	if wanted(live.ConfigurationValues, old.ConfigurationValues, p.ConfigurationValues) {
		change["ConfigurationValues"] = &p.ConfigurationValues
	}
	if wanted(live.ServiceAccountRoleArn, old.ServiceAccountRoleArn, p.ServiceAccountRoleArn) {
		change["ServiceAccountRoleArn"] = &p.ServiceAccountRoleArn
	}
	if wanted(live.PodIdentityAssociations, old.PodIdentityAssociations, p.PodIdentityAssociations) {
		change["PodIdentityAssociations"] = orEmpty(p.PodIdentityAssociations)
	}
	names := addonNames(r)
	names["ResolveConflicts"] = p.ResolveConflicts
	return naming(change, names)
}
