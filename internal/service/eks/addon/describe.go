package addon

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Output is the reply of every operation that returns an add-on.
type Output struct{ Addon Description }

// Description is an add-on on the wire.
type Description struct {
	AddonName, ClusterName  string
	AddonARN, AddonVersion  string
	Status                  Status
	Health                  Health
	CreatedAt, ModifiedAt   time.Time
	ConfigurationValues     string
	NamespaceConfig         NamespaceConfig
	ServiceAccountRoleARN   string
	PodIdentityAssociations []string
	Tags                    map[string]string `wire:",always"`
}

// Health lists what is wrong with an add-on.
type Health struct {
	Issues []Issue `wire:",always"`
}

// NamespaceConfig says where an add-on's pods run.
type NamespaceConfig struct{ Namespace string }

type (
	// ListInput is ListAddons's request.
	ListInput struct {
		ClusterName string `wire:",required"`
		eksapi.Paging
	}
	// ListOutput is ListAddons's reply.
	ListOutput struct {
		Addons    []string `wire:",always"`
		NextToken string
	}
)

// DescribeAddon returns an add-on. During an update it has the version and values from before.
func (s *Service) DescribeAddon(c *api.Call, in Names) (Output, error) {
	cl, a, err := open(c, "eks:DescribeAddon", in)
	if err != nil {
		return Output{}, err
	}
	return s.describe(c, cl, a)
}

// ListAddons lists a cluster's managed add-ons.
func (s *Service) ListAddons(c *api.Call, in ListInput) (out ListOutput, err error) {
	cl, err := cluster.Open(c, "eks:ListAddons", in.ClusterName)
	if err != nil {
		return out, err
	}
	names, err := namesIn(c.Tx, cl.ID)
	if err != nil {
		return out, err
	}
	out.Addons, out.NextToken, err = eksapi.PageOfNames(c, "ListAddons/"+cl.ID, in.Paging, names)
	return out, err
}

func (s *Service) describe(c *api.Call, cl cluster.Cluster, a addon) (Output, error) {
	d := Description{
		AddonName: a.Name, ClusterName: cl.Name, AddonARN: a.ARN, AddonVersion: a.Version, Status: a.Status,
		CreatedAt: a.CreatedAt, ModifiedAt: a.ModifiedAt, ConfigurationValues: a.Config, NamespaceConfig: NamespaceConfig{a.Namespace},
		ServiceAccountRoleARN: a.RoleARN,
	}
	if a.Code != "" {
		d.Health.Issues = []Issue{a.Issue}
	}
	owned, err := s.config.Associations.Owned(c.Tx, cl, a.ARN)
	if err != nil {
		return Output{}, err
	}
	for _, b := range owned {
		d.PodIdentityAssociations = append(d.PodIdentityAssociations, b.AssociationARN)
	}
	d.Tags, err = eksapi.Tags(c.Tx, a.ARN)
	return Output{d}, err
}

// open authorizes an action on an add-on, and only then says whether it and its cluster exist.
func open(c *api.Call, action string, names Names) (cl cluster.Cluster, a addon, missing error) {
	if cl, missing = cluster.Find(c, names.ClusterName); missing == nil {
		a, missing = find(c, cl, names.AddonName)
	}
	arn := a.ARN
	if missing != nil {
		arn = c.Scope.ARN("eks", "addon/"+names.ClusterName+"/"+names.AddonName+"/*")
	}
	if err := eksapi.Authorize(c, action, arn); err != nil {
		return cl, a, err
	}
	return cl, a, missing
}

func find(c *api.Call, cl cluster.Cluster, name string) (addon, error) {
	a, err := named(c.Tx, cl.ID, name)
	if errors.Is(err, store.ErrNotFound) {
		return a, eksapi.ResourceNotFound.Errorf("No addon: %s found in cluster: %s", name, cl.Name).With("clusterName", cl.Name).With("addonName", name)
	}
	return a, err
}
