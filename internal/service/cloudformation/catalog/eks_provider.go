package catalog

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type identityProvider struct {
	IdentityProviderConfigName string       `cfn:",name"`
	ClusterName, Type          string       `cfn:",required,createOnly"`
	Oidc                       oidcSettings `cfn:",required,createOnly"`
	Tags                       tagList
}

type oidcSettings struct {
	IssuerURL, ClientID                                      string `cfn:",required"`
	UsernameClaim, UsernamePrefix, GroupsClaim, GroupsPrefix string
	RequiredClaims                                           tagList `wire:"-" json:"-"`
}

type providerView struct {
	oidcSettings
	eksState
	IdentityProviderConfigName, IdentityProviderConfigArn, ClusterName string
	Claims                                                             map[string]string `json:"requiredClaims"`
}

func providerNames(r *run) in {
	name, rest := halves(r.ID)
	cluster, kind := halves(rest)
	return in{"ClusterName": cluster, "IdentityProviderConfig": in{"Name": name, "Type": kind}}
}

func describeProvider(r *run) (providerView, error) {
	v, err := get[struct{ Oidc providerView }](r, "eks:DescribeIdentityProviderConfig", providerNames(r), "IdentityProviderConfig")
	v.Oidc.RequiredClaims = listTags(v.Oidc.Claims)
	return v.Oidc, err
}

func identityProviderType() resource.Definition {
	const oidc = "oidc"
	return resource.Declaration[identityProvider]{
		Name: "AWS::EKS::IdentityProviderConfig", Attributes: []string{"IdentityProviderConfigArn"}, MaxName: 100,
		Missing: []string{eksNotFound}, Busy: []string{eksInUse},
		Create: func(r *run, p identityProvider) (string, error) {
			if p.Type != oidc {
				return "", resource.InvalidRequest.Errorf("The property Type must be %s, not %.100q.", oidc, p.Type)
			}
			return join(p.IdentityProviderConfigName, p.ClusterName, oidc), r.Do("eks:AssociateIdentityProviderConfig", in{
				"ClusterName": p.ClusterName, "Tags": r.Tags(p.Tags.byKey()),
				"Oidc": struct {
					oidcSettings
					IdentityProviderConfigName string
					RequiredClaims             map[string]string
				}{p.Oidc, p.IdentityProviderConfigName, p.Oidc.RequiredClaims.byKey()},
			})
		},
		AfterCreate: []resource.Step[identityProvider]{awaitActive[identityProvider](describeProvider, time.Hour)},
		Read: func(r *run, _ identityProvider) (resource.Found[identityProvider], error) {
			v, err := describeProvider(r)
			return resource.Found[identityProvider]{
				Properties: identityProvider{v.IdentityProviderConfigName, v.ClusterName, oidc, v.oidcSettings, listTags(v.Tags)},
				UID:        v.IdentityProviderConfigArn, Attributes: resource.Attributes{"IdentityProviderConfigArn": v.IdentityProviderConfigArn},
			}, err
		},
		Update: func(r *run, old, p identityProvider) error {
			v, err := describeProvider(r)
			if err != nil {
				return err
			}
			return retagEKS(r, v.IdentityProviderConfigArn, old.Tags.byKey(), p.Tags.byKey())
		},
		Delete: func(r *run, _ identityProvider) error {
			return r.Do("eks:DisassociateIdentityProviderConfig", providerNames(r))
		},
		List: func(r *run, parent identityProvider) ([]string, error) {
			return inCluster(r, "eks:ListIdentityProviderConfigs", parent.ClusterName, "IdentityProviderConfigs",
				func(c struct{ Name, Type string }) string { return join(c.Name, parent.ClusterName, c.Type) })
		},
	}
}
