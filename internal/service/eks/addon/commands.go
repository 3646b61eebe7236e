package addon

import (
	"cmp"
	"errors"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The inputs of the commands that change an add-on.
type (
	// Names addresses an add-on.
	Names struct {
		ClusterName string `wire:",required"`
		AddonName   string `wire:",required"`
	}
	// UpdateInput is the input of UpdateAddon. What it leaves out stays as it is.
	UpdateInput struct {
		Names
		AddonVersion            string
		ConfigurationValues     *string
		ResolveConflicts        Resolution
		ClientRequestToken      string
		ServiceAccountRoleARN   *string
		PodIdentityAssociations []PodRole
	}
	// CreateInput is the input of CreateAddon.
	CreateInput struct {
		UpdateInput
		NamespaceConfig NamespaceConfig
		Tags            map[string]string
	}
	// DeleteInput is the input of DeleteAddon.
	DeleteInput struct {
		Names
		Preserve bool
	}
)

// CreateAddon records an add-on for the cluster's executor to deliver.
func (s *Service) CreateAddon(c *api.Call, in CreateInput) (Output, error) {
	cl, err := cluster.Open(c, "eks:CreateAddon", in.ClusterName, api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return Output{}, err
	}
	a, err := eksapi.Create(c, api.ClientToken{Operation: "CreateAddon", Token: in.ClientRequestToken, Arguments: in},
		func(id string) (addon, error) { return addons.Get(c.Tx, id) },
		func() (addon, string, error) {
			a, err := s.create(c, cl, in)
			return a, a.ID, err
		})
	if err != nil {
		return Output{}, err
	}
	return s.describe(c, cl, a)
}

func (s *Service) create(c *api.Call, cl cluster.Cluster, in CreateInput) (addon, error) {
	if err := cl.RequireServing(); err != nil {
		return addon{}, err
	}
	b, version, err := s.choose(cl, in.AddonName, in.AddonVersion)
	if err != nil {
		return addon{}, err
	}
	a := addon{
		ID: uuid.NewString(), ClusterID: cl.ID, Name: b.Name, Namespace: cmp.Or(in.NamespaceConfig.Namespace, b.Namespace),
		CreatedAt: c.Now, Version: version.Name, Config: *cmp.Or(in.ConfigurationValues, new("")), Resolve: in.ResolveConflicts,
	}
	a.ARN = c.Scope.ARN("eks", "addon/"+cl.Name+"/"+a.Name+"/"+a.ID)
	if err := checkNamespace(b, a.Namespace); err != nil {
		return addon{}, err
	}
	if a.Manifest, err = render(b, inputFor(cl, version, a.Namespace, a.Config)); err != nil {
		return addon{}, err
	}
	if _, err := named(c.Tx, cl.ID, a.Name); !errors.Is(err, store.ErrNotFound) {
		return addon{}, cmp.Or[error](err, eksapi.ResourceInUse.Errorf("Addon already exists.").With("clusterName", cl.Name).With("addonName", a.Name))
	}
	a.RoleARN = *cmp.Or(in.ServiceAccountRoleARN, new(""))
	if a.Manifest, _, err = s.giveRoles(c, cl, b, a, in.UpdateInput, a.RoleARN, a.Manifest); err != nil {
		return addon{}, err
	}
	if err := eksapi.AddResource(c, cl.ID, a.ARN, in.Tags); err != nil {
		return addon{}, err
	}
	a = a.commanded(Creating, checking, c.Now)
	return a, save(c.Tx, a)
}

// UpdateAddon begins a change of an add-on's version or configuration.
func (s *Service) UpdateAddon(c *api.Call, in UpdateInput) (eksapi.UpdateOutput, error) {
	cl, a, err := open(c, "eks:UpdateAddon", in.Names)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	// The id keeps a token that an earlier add-on of this name used from counting as a replay.
	token := api.ClientToken{Operation: "UpdateAddon/" + a.ID, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) { return s.update(c, cl, a, in) })
}

func (s *Service) update(c *api.Call, cl cluster.Cluster, a addon, in UpdateInput) (eksapi.Update, error) {
	if err := cl.RequireServing(); err != nil {
		return eksapi.Update{}, err
	}
	b, version, err := s.choose(cl, a.Name, cmp.Or(in.AddonVersion, a.Version))
	if err != nil {
		return eksapi.Update{}, err
	}
	a.NextVersion, a.NextConfig = version.Name, *cmp.Or(in.ConfigurationValues, &a.Config)
	if a.NextManifest, err = render(b, inputFor(cl, version, a.Namespace, a.NextConfig)); err != nil {
		return eksapi.Update{}, err
	}
	if a.Status.busy() || a.Status == DeleteFailed {
		return eksapi.Update{}, eksapi.ResourceInUse.Errorf("Addon %s cannot be updated as it is currently in %s state.", a.Name, a.Status)
	}
	a.NextRoleARN = *cmp.Or(in.ServiceAccountRoleARN, &a.RoleARN)
	if a.NextManifest, a.RoleChanges, err = s.giveRoles(c, cl, b, a, in, a.NextRoleARN, a.NextManifest); err != nil {
		return eksapi.Update{}, err
	}
	u, err := eksapi.BeginUpdate(c, cl.ID, a.ID, "AddonUpdate", in.params()...)
	if err != nil {
		return u, err
	}
	a.UpdateID, a.PriorStatus, a.Resolve = u.ID, a.Status, in.ResolveConflicts
	return u, save(c.Tx, a.commanded(Updating, checking, c.Now))
}

// DeleteAddon begins an add-on's removal. With Preserve its objects stay, as the user's own.
func (s *Service) DeleteAddon(c *api.Call, in DeleteInput) (Output, error) {
	cl, a, err := open(c, "eks:DeleteAddon", in.Names)
	if err == nil {
		err = cl.RequireServing()
	}
	if err != nil {
		return Output{}, err
	}
	next := removing
	if in.Preserve {
		next = releasing
	}
	if a.Step == next {
		return s.describe(c, cl, a)
	}
	if a.Status.busy() {
		return Output{}, eksapi.InvalidRequest.Errorf("Addon %s cannot be deleted as it is currently in %s state.", a.Name, a.Status)
	}
	if err := s.dropAssociations(c, cl, a, in.Preserve); err != nil {
		return Output{}, err
	}
	a = a.commanded(Deleting, next, c.Now)
	if err := save(c.Tx, a); err != nil {
		return Output{}, err
	}
	return s.describe(c, cl, a)
}

func (in UpdateInput) params() []eksapi.Param {
	params := in.roleParams()
	if in.AddonVersion != "" {
		params = append(params, eksapi.Param{Type: "AddonVersion", Value: in.AddonVersion})
	}
	if in.ResolveConflicts != "" {
		params = append(params, eksapi.Param{Type: "ResolveConflicts", Value: string(in.ResolveConflicts)})
	}
	if in.ConfigurationValues != nil {
		params = append(params, eksapi.Param{Type: "ConfigurationValues", Value: *in.ConfigurationValues})
	}
	return params
}

func checkNamespace(b *bundle.Bundle, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return eksapi.InvalidParameter.Errorf("namespaceConfig.namespace %.100q must be 1 to 63 lower-case letters, digits and hyphens.", namespace)
	}
	if b.FixedNamespace && namespace != b.Namespace {
		return api.NotBuilt("a namespaceConfig other than %s for %s", b.Namespace, b.Name)
	}
	return nil
}
