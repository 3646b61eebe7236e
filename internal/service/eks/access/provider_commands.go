package access

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// These name both an operation and its type of Update.
const (
	associating    = "AssociateIdentityProviderConfig"
	disassociating = "DisassociateIdentityProviderConfig"
)

func providerOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.AssociateIdentityProviderConfig, schemas.AssociateIdentityProviderConfigRequest,
			schemas.AssociateIdentityProviderConfigResponse, associateProvider),
		api.Write(schemas.DisassociateIdentityProviderConfig, schemas.DisassociateIdentityProviderConfigRequest,
			schemas.DisassociateIdentityProviderConfigResponse, disassociateProvider),
		api.Read(schemas.DescribeIdentityProviderConfig, schemas.DescribeIdentityProviderConfigRequest,
			schemas.DescribeIdentityProviderConfigResponse, describeProvider),
		api.Read(schemas.ListIdentityProviderConfigs, schemas.ListIdentityProviderConfigsRequest,
			schemas.ListIdentityProviderConfigsResponse, listProviders),
	}
}

type (
	providerSettings struct {
		IdentityProviderConfigName string `wire:",required"`
		idtoken.Provider
	}
	associateProviderInput struct {
		ClusterName        string           `wire:",required"`
		OIDC               providerSettings `wire:",required"`
		Tags               map[string]string
		ClientRequestToken string
	}
	associateProviderOutput struct {
		Update eksapi.UpdateDescription
		Tags   map[string]string `wire:",always"`
	}
)

func associateProvider(c *api.Call, in associateProviderInput) (associateProviderOutput, error) {
	keys := append(api.RequestTagKeys(in.Tags), api.NewKey("eks:clientId", in.OIDC.ClientID), api.NewKey("eks:issuerUrl", in.OIDC.IssuerURL))
	cl, err := cluster.Open(c, "eks:"+associating, in.ClusterName, keys...)
	if err != nil {
		return associateProviderOutput{}, err
	}
	u, err := eksapi.Create(c, api.ClientToken{Operation: associating, Token: in.ClientRequestToken, Arguments: in},
		func(id string) (eksapi.Update, error) { return eksapi.GetUpdate(c.Tx, id) },
		func() (eksapi.Update, string, error) {
			name := in.OIDC.IdentityProviderConfigName
			p := provider{providerARN(cl.Scope, cl.Name, name, uuid.NewString()), cl.ID, name, in.OIDC.Provider}
			if err := addProvider(c, cl, p, in.Tags); err != nil {
				return eksapi.Update{}, "", err
			}
			u, err := p.recordChange(c, associating)
			return u, u.ID, err
		})
	return associateProviderOutput{u.Describe(), in.Tags}, err
}

func addProvider(c *api.Call, cl cluster.Cluster, p provider, tags map[string]string) error {
	if err := cmp.Or(p.check(cl), requireIdle(c.Tx, cl, associating)); err != nil {
		return err
	}
	others, err := providers.All(c.Tx, "WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(others, func(other provider) bool { return other.Name == p.Name }) {
		return eksapi.ResourceInUse.Errorf("The identity provider config %s is already associated with cluster %s.", p.Name, cl.Name)
	}
	if err := providerQuota.Check(c.Tx, len(others)+1, eksapi.InvalidRequest); err != nil {
		return err
	}
	if err := eksapi.AddResource(c, cl.ID, p.ARN, tags); err != nil {
		return err
	}
	return providers.Insert(c.Tx, p)
}

type disassociateProviderInput struct {
	providerRef
	ClientRequestToken string
}

func disassociateProvider(c *api.Call, in disassociateProviderInput) (eksapi.UpdateOutput, error) {
	cl, p, err := in.open(c, "eks:"+disassociating)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	token := api.ClientToken{Operation: disassociating, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) {
		if p == nil {
			return eksapi.Update{}, in.missing()
		}
		if err := requireIdle(c.Tx, cl, disassociating); err != nil {
			return eksapi.Update{}, err
		}
		if err := eksapi.RemoveResource(c.Tx, p.ARN); err != nil {
			return eksapi.Update{}, err
		}
		if err := providers.Delete(c.Tx, p.ARN); err != nil {
			return eksapi.Update{}, err
		}
		return p.recordChange(c, disassociating)
	})
}

type (
	describeProviderOutput struct {
		IdentityProviderConfig struct{ OIDC providerDescription }
	}
	providerDescription struct {
		providerSettings
		IdentityProviderConfigARN string
		ClusterName               string
		Status                    string
		Tags                      map[string]string `wire:",always"`
	}
)

func describeProvider(c *api.Call, in providerRef) (out describeProviderOutput, err error) {
	cl, p, err := in.open(c, "eks:DescribeIdentityProviderConfig")
	if err != nil || p == nil {
		return out, cmp.Or(err, in.missing())
	}
	tags, err := eksapi.Tags(c.Tx, p.ARN)
	out.IdentityProviderConfig.OIDC = providerDescription{providerSettings{p.Name, p.Provider}, p.ARN, cl.Name, "ACTIVE", tags}
	return out, err
}

type (
	listProvidersInput struct {
		ClusterName string `wire:",required"`
		eksapi.Paging
	}
	listProvidersOutput struct {
		IdentityProviderConfigs []providerName `wire:",always"`
		NextToken               string
	}
)

func listProviders(c *api.Call, in listProvidersInput) (out listProvidersOutput, err error) {
	cl, err := cluster.Open(c, "eks:ListIdentityProviderConfigs", in.ClusterName)
	if err != nil {
		return out, err
	}
	all, err := providers.All(c.Tx, "WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return out, err
	}
	all, out.NextToken, err = eksapi.Page(c, "ListIdentityProviderConfigs/"+cl.ID, in.Paging, all, func(p provider) string { return p.Name })
	for _, p := range all {
		out.IdentityProviderConfigs = append(out.IdentityProviderConfigs, providerName{oidcType, p.Name})
	}
	return out, err
}
