package podidentity

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The inputs of the association operations.
type (
	// Ref addresses an association.
	Ref struct {
		ClusterName   string `wire:",required"`
		AssociationID string `wire:",required"`
	}
	// CreateInput is the input of CreatePodIdentityAssociation.
	CreateInput struct {
		ClusterName        string `wire:",required"`
		Namespace          string `wire:",required"`
		ServiceAccount     string `wire:",required"`
		RoleARN            string `wire:",required"`
		TargetRoleARN      string
		DisableSessionTags bool
		Policy             string
		Tags               map[string]string
		ClientRequestToken string
	}
	// UpdateInput is the input of UpdatePodIdentityAssociation. What it leaves out stays as it is,
	// and an empty target role or policy is removed.
	UpdateInput struct {
		Ref
		RoleARN            string
		TargetRoleARN      *string
		DisableSessionTags *bool
		Policy             *string
		ClientRequestToken string
	}
	// ListInput is the input of ListPodIdentityAssociations.
	ListInput struct {
		ClusterName               string `wire:",required"`
		Namespace, ServiceAccount string
		eksapi.Paging
	}
)

// The outputs of the association operations.
type (
	// Summary is an association in a listing.
	Summary struct {
		ClusterName, Namespace, ServiceAccount  string
		AssociationARN, AssociationID, OwnerARN string
	}
	// Description is an association in full.
	Description struct {
		Summary
		RoleARN, TargetRoleARN, ExternalID, Policy string
		DisableSessionTags                         bool
		CreatedAt, ModifiedAt                      time.Time
		Tags                                       map[string]string `wire:",always"`
	}
	// Output is the reply of every operation on one association.
	Output struct{ Association Description }
	// ListOutput is the output of ListPodIdentityAssociations.
	ListOutput struct {
		Associations []Summary `wire:",always"`
		NextToken    string
	}
)

// CreateAssociation gives a service account a role.
func (s *Service) CreateAssociation(c *api.Call, in CreateInput) (Output, error) {
	cl, err := cluster.Open(c, "eks:CreatePodIdentityAssociation", in.ClusterName, api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return Output{}, err
	}
	// As on AWS, the token alone decides: a replay with other arguments returns the original too.
	a, err := eksapi.Create(c, api.ClientToken{Operation: "CreatePodIdentityAssociation/" + cl.ID, Token: in.ClientRequestToken},
		func(id string) (association, error) { return associations.Get(c.Tx, id) },
		func() (association, string, error) {
			if err := cl.RequireServing(); err != nil {
				return association{}, "", err
			}
			a, err := s.add(c, cl, association{
				Namespace: in.Namespace, ServiceAccount: in.ServiceAccount, RoleARN: in.RoleARN,
				TargetRoleARN: in.TargetRoleARN, DisableSessionTags: in.DisableSessionTags, Policy: in.Policy,
			}, in.Tags)
			return a, a.ID, err
		})
	if err != nil {
		return Output{}, err
	}
	return describe(c.Tx, cl, a)
}

// UpdateAssociation changes what later exchanges issue.
func (s *Service) UpdateAssociation(c *api.Call, in UpdateInput) (Output, error) {
	cl, current, err := open(c, "eks:UpdatePodIdentityAssociation", in.Ref)
	if err != nil {
		return Output{}, err
	}
	a, err := eksapi.Change(c, api.ClientToken{Operation: "UpdatePodIdentityAssociation", Token: in.ClientRequestToken, Arguments: in.fingerprint()},
		func(string) (association, error) { return current, nil },
		func() (association, string, error) {
			a, err := s.update(c, cl, current, in)
			return a, a.ID, err
		})
	if err != nil {
		return Output{}, err
	}
	return describe(c.Tx, cl, a)
}

// fingerprint keeps "remove the policy" apart from "leave it", which a client token would take for the same.
func (in UpdateInput) fingerprint() []any {
	return []any{in, fmt.Sprint(in.TargetRoleARN != nil, in.Policy != nil)}
}

func (s *Service) update(c *api.Call, cl cluster.Cluster, old association, in UpdateInput) (association, error) {
	a := old
	a.TargetRoleARN, a.Policy = *cmp.Or(in.TargetRoleARN, &old.TargetRoleARN), *cmp.Or(in.Policy, &old.Policy)
	a.DisableSessionTags, a.ModifiedAt = *cmp.Or(in.DisableSessionTags, &old.DisableSessionTags), c.Now
	if err := cmp.Or(cl.RequireServing(), a.check()); err != nil {
		return a, err
	}
	if in.RoleARN != "" {
		if err := s.setRole(c, &a, in.RoleARN); err != nil {
			return a, err
		}
	}
	return a, associations.Update(c.Tx, a)
}

// DeleteAssociation stops new exchanges. Sessions already issued last until they expire.
func (*Service) DeleteAssociation(c *api.Call, in Ref) (Output, error) {
	cl, a, err := open(c, "eks:DeletePodIdentityAssociation", in)
	if err != nil {
		return Output{}, err
	}
	out, err := describe(c.Tx, cl, a)
	if err != nil {
		return Output{}, err
	}
	return out, remove(c.Tx, cl, a)
}

// DescribeAssociation returns an association.
func (*Service) DescribeAssociation(c *api.Call, in Ref) (Output, error) {
	cl, a, err := open(c, "eks:DescribePodIdentityAssociation", in)
	if err != nil {
		return Output{}, err
	}
	return describe(c.Tx, cl, a)
}

// ListAssociations lists a cluster's associations by namespace and service account.
func (*Service) ListAssociations(c *api.Call, in ListInput) (out ListOutput, err error) {
	cl, err := cluster.Open(c, "eks:ListPodIdentityAssociations", in.ClusterName)
	if err != nil {
		return out, err
	}
	all, err := associations.All(c.Tx, "WHERE cluster_id = $1 AND $2 IN ('', namespace) AND $3 IN ('', service_account)", cl.ID, in.Namespace, in.ServiceAccount)
	if err != nil {
		return out, err
	}
	listing := fmt.Sprintf("ListPodIdentityAssociations/%s/%q/%q", cl.ID, in.Namespace, in.ServiceAccount)
	page, next, err := eksapi.Page(c, listing, in.Paging, all, func(a association) string { return a.Namespace + " " + a.ServiceAccount })
	for _, a := range page {
		out.Associations = append(out.Associations, summarize(cl, a))
	}
	out.NextToken = next
	return out, err
}

// open authorizes an action on an association, and only then says whether it and its cluster exist.
func open(c *api.Call, action string, ref Ref) (cl cluster.Cluster, a association, err error) {
	if err := eksapi.Authorize(c, action, associationARN(c.Scope, ref.ClusterName, ref.AssociationID)); err != nil {
		return cl, a, err
	}
	if cl, err = cluster.Find(c, ref.ClusterName); err != nil {
		return cl, a, err
	}
	a, err = associations.One(c.Tx, "WHERE id = $1 AND cluster_id = $2", ref.AssociationID, cl.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = eksapi.ResourceNotFound.Errorf("No service account role association found for ID: %.100s", ref.AssociationID).With("clusterName", cl.Name)
	}
	return cl, a, err
}

func summarize(cl cluster.Cluster, a association) Summary {
	return Summary{cl.Name, a.Namespace, a.ServiceAccount, a.arn(cl), a.ID, a.OwnerARN}
}

func describe(tx *store.Tx, cl cluster.Cluster, a association) (Output, error) {
	tags, err := eksapi.Tags(tx, a.arn(cl))
	return Output{Description{
		Summary: summarize(cl, a), RoleARN: a.RoleARN, TargetRoleARN: a.TargetRoleARN, ExternalID: a.externalID(cl), Policy: a.Policy,
		DisableSessionTags: a.DisableSessionTags, CreatedAt: a.CreatedAt, ModifiedAt: a.ModifiedAt, Tags: tags,
	}}, err
}
