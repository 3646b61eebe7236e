package access

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

const oidcType = "oidc"

var providerQuota = api.Quota{Name: "eks.identity-providers", Description: "OIDC identity providers per cluster", Default: 1}

// provider is an OIDC issuer whose tokens a cluster accepts.
type provider struct {
	ARN       string `db:"arn"`
	ClusterID string `db:"cluster_id"`
	Name      string `db:"name"`
	idtoken.Provider
}

var providers = store.NewTable[provider]("eks_identity_providers", "arn")

func providerARN(scope api.Scope, clusterName, name, id string) string {
	return scope.ARN("eks", "identityproviderconfig/"+clusterName+"/"+oidcType+"/"+name+"/"+id)
}

func (p provider) check(cl cluster.Cluster) error {
	const maxName = 100
	return cmp.Or(
		eksapi.CheckName("identityProviderConfigName", p.Name, maxName), checkIssuer(p.IssuerURL, cl),
		checkPrefix("usernamePrefix", p.UsernamePrefix), checkPrefix("groupsPrefix", p.GroupsPrefix), checkClaims(p.RequiredClaims))
}

func checkIssuer(issuer string, cl cluster.Cluster) error {
	u, err := url.Parse(issuer)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(issuer, "?#") {
		return eksapi.InvalidParameter.Errorf("The issuerUrl must be an https URL with no user, query or fragment.")
	}
	if issuer == cl.Issuer {
		return eksapi.InvalidParameter.Errorf("The issuerUrl cannot be the cluster's own service account issuer.")
	}
	return nil
}

func checkPrefix(field, prefix string) error {
	if strings.Contains(prefix, "system:") {
		return eksapi.InvalidParameter.Errorf("The %s cannot contain system:", field)
	}
	return nil
}

func checkClaims(claims map[string]string) error {
	const maxKey, maxValue = 63, 253
	for _, key := range slices.Sorted(maps.Keys(claims)) {
		if key == "" || len(key) > maxKey || claims[key] == "" || len(claims[key]) > maxValue {
			return eksapi.InvalidParameter.Errorf(
				"The required claim %.70q is invalid. Its key must be 1 to %d characters long, and its value 1 to %d.", key, maxKey, maxValue)
		}
	}
	return nil
}

// recordChange returns an Update that has just begun, as AWS does. The token webhook reads the
// provider's row, so the change is complete on commit and the stored Update is already Successful.
func (p provider) recordChange(c *api.Call, updateType string) (eksapi.Update, error) {
	value, err := json.Marshal([]map[string]string{{"type": oidcType, "name": p.Name}})
	if err != nil {
		return eksapi.Update{}, err
	}
	u, err := eksapi.BeginUpdate(c, p.ClusterID, p.ClusterID, updateType, eksapi.Param{Type: "IdentityProviderConfig", Value: string(value)})
	if err != nil {
		return u, err
	}
	return u, eksapi.FinishUpdate(c.Tx, u.ID, nil)
}

func requireIdle(tx *store.Tx, cl cluster.Cluster, updateType string) error {
	running, err := eksapi.RunningUpdate(tx, cl.ID)
	if err == nil && running != nil {
		return eksapi.ResourceInUse.Errorf("Cannot %s because cluster %s currently has update %s in progress", updateType, cl.Name, running.ID)
	}
	return cmp.Or(err, cl.RequireServing())
}

type (
	providerName struct {
		Type string `wire:",required"`
		Name string `wire:",required"`
	}
	// providerRef is how a request names a provider.
	providerRef struct {
		ClusterName            string       `wire:",required"`
		IdentityProviderConfig providerName `wire:",required"`
	}
)

// open authorizes the action whether or not the provider exists. The provider is nil if it does not.
func (r providerRef) open(c *api.Call, action string) (cluster.Cluster, *provider, error) {
	name := r.IdentityProviderConfig.Name
	cl, err := cluster.Find(c, r.ClusterName)
	if err != nil && !eksapi.ResourceNotFound.Is(err) {
		return cl, nil, err
	}
	p, missing := providers.One(c.Tx, "WHERE cluster_id = $1 AND name = $2", cl.ID, name)
	if missing != nil && !errors.Is(missing, store.ErrNotFound) {
		return cl, nil, missing
	}
	if err := eksapi.Authorize(c, action, cmp.Or(p.ARN, providerARN(c.Scope, r.ClusterName, name, "*"))); err != nil {
		return cl, nil, err
	}
	if r.IdentityProviderConfig.Type != oidcType {
		return cl, nil, eksapi.InvalidParameter.Errorf("identityProviderConfig.type is %.40q; it must be %s.", r.IdentityProviderConfig.Type, oidcType)
	}
	if missing != nil {
		return cl, nil, err
	}
	return cl, &p, err
}

func (r providerRef) missing() error {
	return eksapi.ResourceNotFound.Errorf("No identity provider config found for name: %s.", r.IdentityProviderConfig.Name).With("clusterName", r.ClusterName)
}
