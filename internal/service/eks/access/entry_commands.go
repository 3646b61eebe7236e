package access

import (
	"cmp"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (s *Service) entryOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateAccessEntry, schemas.CreateAccessEntryRequest, schemas.CreateAccessEntryResponse, s.createEntry),
		api.Write(schemas.UpdateAccessEntry, schemas.UpdateAccessEntryRequest, schemas.UpdateAccessEntryResponse, updateEntry),
		api.Write(schemas.DeleteAccessEntry, schemas.DeleteAccessEntryRequest, schemas.DeleteAccessEntryResponse, deleteEntry).
			WithInvalid(eksapi.InvalidRequest),
		api.Read(schemas.DescribeAccessEntry, schemas.DescribeAccessEntryRequest, schemas.DescribeAccessEntryResponse, describeEntry).
			WithInvalid(eksapi.InvalidRequest),
		api.Read(schemas.ListAccessEntries, schemas.ListAccessEntriesRequest, schemas.ListAccessEntriesResponse, listEntries),
	}
}

type (
	updateEntryInput struct {
		entryRef
		Username           string
		KubernetesGroups   []string
		ClientRequestToken string
	}
	createEntryInput struct {
		updateEntryInput
		Type entryType
		Tags map[string]string
	}
	entryOutput struct{ AccessEntry entryDescription }

	entryDescription struct {
		entryRef
		AccessEntryARN   string
		Type             entryType
		Username         string
		KubernetesGroups []string          `wire:",always"`
		Tags             map[string]string `wire:",always"`
		CreatedAt        time.Time
		ModifiedAt       time.Time
	}
)

func (e entry) describe(tx *store.Tx, cl cluster.Cluster) (entryOutput, error) {
	tags, err := eksapi.Tags(tx, e.ARN)
	return entryOutput{entryDescription{
		entryRef: entryRef{cl.Name, e.PrincipalARN}, AccessEntryARN: e.ARN, Type: e.Type,
		Username: e.Username, KubernetesGroups: e.Groups, Tags: tags, CreatedAt: e.CreatedAt, ModifiedAt: e.ModifiedAt,
	}}, err
}

func (s *Service) createEntry(c *api.Call, in createEntryInput) (entryOutput, error) {
	in.Type = cmp.Or(in.Type, standard)
	asked := entry{PrincipalARN: in.PrincipalARN, Type: in.Type, Username: in.Username, Groups: in.KubernetesGroups}
	cl, err := cluster.Open(c, "eks:CreateAccessEntry", in.ClusterName, append(asked.conditionKeys(), api.RequestTagKeys(in.Tags)...)...)
	if err != nil {
		return entryOutput{}, err
	}
	if in.Type.forInstances() {
		if err := c.Authorize("iam:PassRole", in.PrincipalARN, api.NewKey("iam:PassedToService", eksapi.ServicePrincipal)); err != nil {
			return entryOutput{}, err
		}
	}
	e, err := eksapi.Create(c, api.ClientToken{Operation: "CreateAccessEntry", Token: in.ClientRequestToken, Arguments: in},
		func(arn string) (entry, error) { return entries.Get(c.Tx, arn) },
		func() (entry, string, error) {
			e, err := s.requestedEntry(c, cl, in)
			if err != nil {
				return e, "", err
			}
			return e, e.ARN, addEntry(c, e, in.Tags)
		})
	if err != nil {
		return entryOutput{}, err
	}
	return e.describe(c.Tx, cl)
}

func (s *Service) requestedEntry(c *api.Call, cl cluster.Cluster, in createEntryInput) (entry, error) {
	if err := cmp.Or(requireEntries(cl), cl.RequireServing(), in.Type.check()); err != nil {
		return entry{}, err
	}
	if _, err := entryFor(c.Tx, cl.ID, in.PrincipalARN); !errors.Is(err, store.ErrNotFound) {
		return entry{}, cmp.Or[error](err, eksapi.ResourceInUse.Errorf("The specified access entry resource is already in use on this cluster."))
	}
	principal, err := s.config.IAM.Entity(c.Tx, in.PrincipalARN)
	if errors.Is(err, store.ErrNotFound) {
		err = unknownPrincipal(in.PrincipalARN)
	}
	if err != nil {
		return entry{}, err
	}
	if err := in.Type.checkPrincipal(principal, cl.Scope.Account); err != nil {
		return entry{}, err
	}
	// A renamed user keeps its id, and with two entries nobody could tell which one counts.
	if former, err := entryByID(c.Tx, cl.ID, principal.ID); !errors.Is(err, store.ErrNotFound) {
		return entry{}, cmp.Or[error](err, eksapi.ResourceInUse.Errorf(
			"The specified access entry resource is already in use on this cluster, under the principal's former ARN %s.", former.PrincipalARN))
	}
	return newEntry(cl, principal.ARN, principal.ID, in.Type, byRequest, c.Now).named(in.Username, in.KubernetesGroups)
}

func updateEntry(c *api.Call, in updateEntryInput) (entryOutput, error) {
	cl, current, err := in.open(c, "eks:UpdateAccessEntry")
	if err != nil {
		return entryOutput{}, err
	}
	e, err := eksapi.Change(c, api.ClientToken{Operation: "UpdateAccessEntry", Token: in.ClientRequestToken, Arguments: in},
		func(string) (entry, error) { return current, nil },
		func() (entry, string, error) {
			e, err := current.named(in.Username, in.KubernetesGroups)
			if err != nil {
				return e, "", err
			}
			e.ModifiedAt = c.Now
			return e, e.ARN, entries.Update(c.Tx, e)
		})
	if err != nil {
		return entryOutput{}, err
	}
	return e.describe(c.Tx, cl)
}

func deleteEntry(c *api.Call, in entryRef) (api.None, error) {
	_, e, err := in.open(c, "eks:DeleteAccessEntry")
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, removeEntry(c.Tx, e)
}

func describeEntry(c *api.Call, in entryRef) (entryOutput, error) {
	cl, e, err := in.open(c, "eks:DescribeAccessEntry")
	if err != nil {
		return entryOutput{}, err
	}
	return e.describe(c.Tx, cl)
}

type (
	listEntriesInput struct {
		ClusterName         string `wire:",required"`
		AssociatedPolicyARN string
		eksapi.Paging
	}
	listEntriesOutput struct {
		AccessEntries []string `wire:",always"`
		NextToken     string
	}
)

func listEntries(c *api.Call, in listEntriesInput) (out listEntriesOutput, err error) {
	cl, err := cluster.Open(c, "eks:ListAccessEntries", in.ClusterName)
	if err != nil {
		return out, err
	}
	if err := requireEntries(cl); err != nil {
		return out, err
	}
	query, args := "SELECT principal_arn FROM eks_access_entries WHERE cluster_id = $1", []any{cl.ID}
	if in.AssociatedPolicyARN != "" {
		policy, err := policyNamed(in.AssociatedPolicyARN)
		if err != nil {
			return out, err
		}
		query, args = query+" AND arn IN (SELECT entry_arn FROM eks_access_policies WHERE policy = $2)", append(args, policy)
	}
	principals, err := store.Values[string](c.Tx, query, args...)
	if err != nil {
		return out, err
	}
	out.AccessEntries, out.NextToken, err = eksapi.PageOfNames(c, "ListAccessEntries/"+cl.ID+"/"+in.AssociatedPolicyARN, in.Paging, principals)
	return out, err
}
