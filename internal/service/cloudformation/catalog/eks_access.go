package catalog

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type accessEntry struct {
	ClusterName, PrincipalArn string `cfn:",required,createOnly"`
	Type                      string `cfn:",createOnly"`
	Username                  string
	KubernetesGroups          []string
	AccessPolicies            []accessPolicy `wire:"-"`
	Tags                      tagList        `wire:"-" json:"-"`
}

type accessPolicy struct {
	PolicyArn   string `cfn:",required"`
	AccessScope struct {
		Type       string `cfn:",required"`
		Namespaces []string
	} `cfn:",required"`
}

type accessEntryView struct {
	accessEntry
	eksState
	AccessEntryArn string
}

func entryNames(id string) in {
	principal, cluster := halves(id)
	return in{"ClusterName": cluster, "PrincipalArn": principal}
}

func describeAccessEntry(r *run) (accessEntryView, error) {
	return get[accessEntryView](r, "eks:DescribeAccessEntry", entryNames(r.ID), "AccessEntry")
}

func accessEntryType() resource.Definition {
	return resource.Declaration[accessEntry]{
		Name: "AWS::EKS::AccessEntry", Attributes: []string{"AccessEntryArn"}, Missing: []string{eksNotFound},
		Create: func(r *run, p accessEntry) (string, error) {
			id, b := join(p.PrincipalArn, p.ClusterName), batch{r: r}
			b.do("eks:CreateAccessEntry", struct {
				accessEntry
				Tags map[string]string
			}{p, r.Tags(p.Tags.byKey())})
			setAccessPolicies(&b, id, nil, p.AccessPolicies)
			return id, b.err
		},
		Read: func(r *run, _ accessEntry) (resource.Found[accessEntry], error) {
			v, err := describeAccessEntry(r)
			if err == nil {
				v.accessEntry.Tags = listTags(v.eksState.Tags)
				v.AccessPolicies, err = all[accessPolicy](r, "eks:ListAssociatedAccessPolicies", entryNames(r.ID), "AssociatedAccessPolicies")
			}
			return resource.Found[accessEntry]{Properties: v.accessEntry, UID: v.AccessEntryArn, Attributes: resource.Attributes{"AccessEntryArn": v.AccessEntryArn}}, err
		},
		Update: func(r *run, old, p accessEntry) error {
			v, err := describeAccessEntry(r)
			b := batch{r, cmp.Or(err, retagEKS(r, v.AccessEntryArn, old.Tags.byKey(), p.Tags.byKey()))}
			b.when(old.Username != p.Username || !sameSet(old.KubernetesGroups, p.KubernetesGroups), "eks:UpdateAccessEntry",
				naming(in{"Username": p.Username, "KubernetesGroups": orEmpty(p.KubernetesGroups)}, entryNames(r.ID)))
			setAccessPolicies(&b, r.ID, old.AccessPolicies, p.AccessPolicies)
			return b.err
		},
		Delete: func(r *run, _ accessEntry) error { return r.Do("eks:DeleteAccessEntry", entryNames(r.ID)) },
		List: func(r *run, parent accessEntry) ([]string, error) {
			return inCluster(r, "eks:ListAccessEntries", parent.ClusterName, "AccessEntries", func(arn string) string { return join(arn, parent.ClusterName) })
		},
	}
}

func setAccessPolicies(b *batch, id string, old, policies []accessPolicy) {
	arn := func(p accessPolicy) string { return p.PolicyArn }
	for _, removed := range without(mapped(old, arn), mapped(policies, arn)) {
		b.undo("eks:DisassociateAccessPolicy", naming(in{"PolicyArn": removed}, entryNames(id)), eksNotFound)
	}
	for _, p := range without(policies, old) {
		b.do("eks:AssociateAccessPolicy", naming(in{"PolicyArn": p.PolicyArn, "AccessScope": p.AccessScope}, entryNames(id)))
	}
}
