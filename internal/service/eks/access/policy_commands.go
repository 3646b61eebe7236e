package access

import (
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

func policyOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.AssociateAccessPolicy, schemas.AssociateAccessPolicyRequest, schemas.AssociateAccessPolicyResponse, associatePolicy),
		api.Write(schemas.DisassociateAccessPolicy, schemas.DisassociateAccessPolicyRequest, schemas.DisassociateAccessPolicyResponse, disassociatePolicy).
			WithInvalid(eksapi.InvalidRequest),
		api.Read(schemas.ListAssociatedAccessPolicies, schemas.ListAssociatedAccessPoliciesRequest, schemas.ListAssociatedAccessPoliciesResponse, listAssociated).
			WithInvalid(eksapi.InvalidRequest),
		api.Read(schemas.ListAccessPolicies, schemas.ListAccessPoliciesRequest, schemas.ListAccessPoliciesResponse, listPolicies),
	}
}

type (
	policyRef struct {
		entryRef
		PolicyARN string `wire:",required"`
	}
	associateInput struct {
		policyRef
		AccessScope accessScope `wire:",required"`
	}
	associateOutput struct {
		entryRef
		AssociatedAccessPolicy associationDescription
	}

	accessScope struct {
		Type       accesspolicy.ScopeType `wire:",required"`
		Namespaces []string               `wire:",always"`
	}
	associationDescription struct {
		PolicyARN    string
		AccessScope  accessScope
		AssociatedAt time.Time
		ModifiedAt   time.Time
	}
)

func (a association) describe() associationDescription {
	return associationDescription{a.Policy.ARN(), accessScope{a.Scope, a.Namespaces}, a.AssociatedAt, a.ModifiedAt}
}

func (s accessScope) conditionKeys(policyARN string) []api.Key {
	keys := []api.Key{api.NewKey("eks:policyArn", policyARN)}
	if s.Type != "" {
		keys = append(keys, api.NewKey("eks:accessScope", string(s.Type)))
	}
	if len(s.Namespaces) > 0 {
		keys = append(keys, api.NewKey("eks:namespaces", s.Namespaces...))
	}
	return keys
}

func (s accessScope) check() error {
	switch {
	case s.Type == accesspolicy.Cluster && len(s.Namespaces) > 0:
		return eksapi.InvalidParameter.Errorf("accessScope.namespaces must be empty when accessScope.type is cluster.")
	case s.Type == accesspolicy.Namespace && len(s.Namespaces) == 0:
		return eksapi.InvalidParameter.Errorf("accessScope.namespaces must have a namespace when accessScope.type is namespace.")
	}
	for _, pattern := range s.Namespaces {
		if !accesspolicy.ValidPattern(pattern) {
			return eksapi.InvalidParameter.Errorf(
				"The namespace %.70q in accessScope is invalid. It must be at most 63 lower-case letters, digits, wildcards (*) and inner hyphens.", pattern)
		}
	}
	return nil
}

func policyNamed(arn string) (accesspolicy.Name, error) {
	text, ok := strings.CutPrefix(arn, accesspolicy.ARNPrefix)
	switch name := accesspolicy.Name(text); {
	case !ok:
		return "", eksapi.InvalidParameter.Errorf("The policyArn parameter format is not valid: an access policy's ARN starts with %s.", accesspolicy.ARNPrefix)
	case name.OnlyOnAWS():
		return "", api.NotBuilt("the access policy %s", name)
	case !name.Known():
		return "", eksapi.ResourceNotFound.Errorf("The specified policyArn could not be found. You can view the available access policies with 'list-access-policies'.")
	default:
		return name, nil
	}
}

// associatePolicy replaces the scope of a policy that the entry already has.
func associatePolicy(c *api.Call, in associateInput) (associateOutput, error) {
	_, e, err := in.open(c, "eks:AssociateAccessPolicy", in.AccessScope.conditionKeys(in.PolicyARN)...)
	if err != nil {
		return associateOutput{}, err
	}
	policy, err := policyNamed(in.PolicyARN)
	if err != nil {
		return associateOutput{}, err
	}
	if err := in.AccessScope.check(); err != nil {
		return associateOutput{}, err
	}
	if !e.Type.takesPolicies() {
		return associateOutput{}, eksapi.InvalidParameter.Errorf("An access policy cannot be associated with an access entry of type %s.", e.Type)
	}
	a, err := associations.Get(c.Tx, e.ARN, policy)
	if errors.Is(err, store.ErrNotFound) {
		a = association{EntryARN: e.ARN, AssociatedAt: c.Now}
	} else if err != nil {
		return associateOutput{}, err
	}
	a.Grant, a.ModifiedAt = accesspolicy.Grant{Policy: policy, Scope: in.AccessScope.Type, Namespaces: in.AccessScope.Namespaces}, c.Now
	return associateOutput{in.entryRef, a.describe()}, associations.Put(c.Tx, a)
}

func disassociatePolicy(c *api.Call, in policyRef) (api.None, error) {
	// The scope that would be removed is among the condition keys, so it is read before the caller is authorized.
	a, missing := in.findAssociation(c)
	if _, refusal := errors.AsType[*api.Error](missing); missing != nil && !refusal {
		return api.None{}, missing
	}
	if _, _, err := in.open(c, "eks:DisassociateAccessPolicy", a.describe().AccessScope.conditionKeys(in.PolicyARN)...); err != nil {
		return api.None{}, err
	}
	if missing != nil {
		return api.None{}, missing
	}
	return api.None{}, associations.Delete(c.Tx, a.EntryARN, a.Policy)
}

func (r policyRef) findAssociation(c *api.Call) (association, error) {
	_, e, err := r.find(c)
	if err != nil {
		return association{}, err
	}
	name, ok := strings.CutPrefix(r.PolicyARN, accesspolicy.ARNPrefix)
	a, err := associations.Get(c.Tx, e.ARN, name)
	if !ok || errors.Is(err, store.ErrNotFound) {
		return association{}, eksapi.ResourceNotFound.Errorf("The specified policyArn could not be found. You can view the entry's policies with 'list-associated-access-policies'.")
	}
	return a, err
}

type (
	listAssociatedInput struct {
		entryRef
		eksapi.Paging
	}
	listAssociatedOutput struct {
		entryRef
		AssociatedAccessPolicies []associationDescription `wire:",always"`
		NextToken                string
	}
)

func listAssociated(c *api.Call, in listAssociatedInput) (listAssociatedOutput, error) {
	out := listAssociatedOutput{entryRef: in.entryRef}
	_, e, err := in.open(c, "eks:ListAssociatedAccessPolicies")
	if err != nil {
		return out, err
	}
	all, err := associations.All(c.Tx, "WHERE entry_arn = $1", e.ARN)
	if err != nil {
		return out, err
	}
	all, out.NextToken, err = eksapi.Page(c, "ListAssociatedAccessPolicies/"+e.ARN, in.Paging, all, func(a association) string { return string(a.Policy) })
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		// This operation's contract has no InvalidParameterException.
		refusal.Code = eksapi.InvalidRequest
	}
	for _, a := range all {
		out.AssociatedAccessPolicies = append(out.AssociatedAccessPolicies, a.describe())
	}
	return out, err
}

type (
	listPoliciesOutput struct {
		AccessPolicies []policyDescription `wire:",always"`
		NextToken      string
	}
	policyDescription struct{ Name, ARN string }
)

func listPolicies(c *api.Call, in eksapi.Paging) (out listPoliciesOutput, err error) {
	if err := c.Authorize("eks:ListAccessPolicies", "*"); err != nil {
		return out, err
	}
	var all []policyDescription
	for _, name := range accesspolicy.Names() {
		all = append(all, policyDescription{string(name), name.ARN()})
	}
	out.AccessPolicies, out.NextToken, err = eksapi.Page(c, "ListAccessPolicies", in, all, func(p policyDescription) string { return p.Name })
	return out, err
}
