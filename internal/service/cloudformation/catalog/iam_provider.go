package catalog

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type oidcProvider struct {
	URL                          string `cfn:",required,createOnly"`
	ClientIDList, ThumbprintList []string
	Tags                         tagList
}

func oidcProviderType() resource.Definition {
	const arn = "OpenIDConnectProviderArn"
	return resource.Declaration[oidcProvider]{
		Name: "AWS::IAM::OIDCProvider", Attributes: []string{"Arn"}, Missing: []string{noSuchEntity},
		Create: func(r *run, p oidcProvider) (string, error) {
			p.Tags = allTags(r, p.Tags)
			return get[string](r, "iam:CreateOpenIDConnectProvider", p, arn)
		},
		Read: func(r *run, _ oidcProvider) (resource.Found[oidcProvider], error) {
			var v struct {
				oidcProvider
				Incarnation string
			}
			err := r.Get("iam:GetOpenIDConnectProvider", in{arn: r.ID}, &v)
			v.URL = "https://" + strings.TrimPrefix(v.URL, "https://")
			return resource.Found[oidcProvider]{Properties: v.oidcProvider, UID: v.Incarnation, Attributes: resource.Attributes{"Arn": r.ID}}, err
		},
		Update: func(r *run, old, p oidcProvider) error {
			b := batch{r: r}
			for _, id := range without(old.ClientIDList, p.ClientIDList) {
				b.do("iam:RemoveClientIDFromOpenIDConnectProvider", in{arn: r.ID, "ClientID": id})
			}
			for _, id := range without(p.ClientIDList, old.ClientIDList) {
				b.do("iam:AddClientIDToOpenIDConnectProvider", in{arn: r.ID, "ClientID": id})
			}
			b.when(len(p.ThumbprintList) > 0 && !sameSet(old.ThumbprintList, p.ThumbprintList),
				"iam:UpdateOpenIDConnectProviderThumbprint", in{arn: r.ID, "ThumbprintList": p.ThumbprintList})
			retagIAM(&b, "OpenIDConnectProvider", arn, old.Tags, p.Tags)
			return b.err
		},
		Delete: deletion[oidcProvider]("iam:DeleteOpenIDConnectProvider", arn),
		List:   listing[oidcProvider]("iam:ListOpenIDConnectProviders", "OpenIDConnectProviderList", "Arn"),
	}
}
