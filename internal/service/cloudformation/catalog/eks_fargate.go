package catalog

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type fargateProfile struct {
	FargateProfileName               string     `cfn:",name"`
	ClusterName, PodExecutionRoleArn string     `cfn:",required,createOnly"`
	Subnets                          []string   `cfn:",createOnly"`
	Selectors                        []selector `cfn:",required,createOnly" wire:"-" json:"-"`
	Tags                             tagList    `wire:"-" json:"-"`
}

type selector struct {
	Namespace string `cfn:",required"`
	Labels    tagList
}

type apiSelector struct {
	Namespace string
	Labels    map[string]string
}

type fargateView struct {
	fargateProfile
	eksState
	FargateProfileArn string
	APISelectors      []apiSelector `json:"selectors"`
}

func fargateNames(r *run) in {
	cluster, name := halves(r.ID)
	return in{"ClusterName": cluster, "FargateProfileName": name}
}

func describeFargateProfile(r *run) (fargateView, error) {
	v, err := get[fargateView](r, "eks:DescribeFargateProfile", fargateNames(r), "FargateProfile")
	v.fargateProfile.Tags = listTags(v.eksState.Tags)
	v.Selectors = mapped(v.APISelectors, func(s apiSelector) selector { return selector{s.Namespace, listTags(s.Labels)} })
	return v, err
}

func fargateProfileType() resource.Definition {
	return resource.Declaration[fargateProfile]{
		Name: "AWS::EKS::FargateProfile", Attributes: []string{"Arn"}, MaxName: 63, Missing: []string{eksNotFound}, Busy: []string{eksInUse},
		Create: func(r *run, p fargateProfile) (string, error) {
			return join(p.ClusterName, p.FargateProfileName), r.Do("eks:CreateFargateProfile", struct {
				fargateProfile
				Selectors []apiSelector
				Tags      map[string]string
			}{p, mapped(p.Selectors, func(s selector) apiSelector { return apiSelector{s.Namespace, s.Labels.byKey()} }), r.Tags(p.Tags.byKey())})
		},
		AfterCreate: []resource.Step[fargateProfile]{awaitActive[fargateProfile](describeFargateProfile, time.Hour)},
		Read: func(r *run, _ fargateProfile) (resource.Found[fargateProfile], error) {
			v, err := describeFargateProfile(r)
			return resource.Found[fargateProfile]{Properties: v.fargateProfile, UID: v.FargateProfileArn, Attributes: resource.Attributes{"Arn": v.FargateProfileArn}}, err
		},
		Update: func(r *run, old, p fargateProfile) error {
			v, err := describeFargateProfile(r)
			if err != nil {
				return err
			}
			return retagEKS(r, v.FargateProfileArn, old.Tags.byKey(), p.Tags.byKey())
		},
		Delete:   func(r *run, _ fargateProfile) error { return r.Do("eks:DeleteFargateProfile", fargateNames(r)) },
		Deleting: watchDeletion(describeFargateProfile),
		List: func(r *run, parent fargateProfile) ([]string, error) {
			return inCluster(r, "eks:ListFargateProfiles", parent.ClusterName, "FargateProfileNames", func(name string) string { return join(parent.ClusterName, name) })
		},
	}
}
