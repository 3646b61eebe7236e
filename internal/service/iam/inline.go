package iam

import (
	"errors"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type inlinePolicy struct {
	HolderID string `db:"holder_id"`
	Folded   string `db:"folded_name"`
	Name     string `db:"name"`
	Document string `db:"document"`
	ID       string `db:"id"` // kept when the policy is put again
}

var inlinePolicies = store.NewTable[inlinePolicy]("iam_inline_policies", "holder_id", "folded_name")

type inlineName struct {
	PolicyName string `wire:",required"`
}

func (in inlineName) args() inlineName { return in }

type inlineDocument struct {
	inlineName
	PolicyDocument string `wire:",required"`
}

func (in inlineDocument) args() inlineDocument { return in }

func (s *Service) putInline(c *api.Call, target ref, in inlineDocument) (api.None, error) {
	holder, err := s.findModifiable(c, "Put*Policy", target)
	if err != nil {
		return api.None{}, err
	}
	if err := policyKind.checkName(in.PolicyName); err != nil {
		return api.None{}, err
	}
	p := inlinePolicy{holder.ID, strings.ToLower(in.PolicyName), in.PolicyName, in.PolicyDocument, api.RandomHex(32)}
	if existing, err := inlinePolicies.Get(c.Tx, p.HolderID, p.Folded); err == nil {
		p.ID = existing.ID
	} else if !errors.Is(err, store.ErrNotFound) {
		return api.None{}, err
	}
	others, err := inlinePolicies.All(c.Tx, "WHERE holder_id = $1 AND folded_name <> $2", holder.ID, p.Folded)
	if err != nil {
		return api.None{}, err
	}
	used := 0
	for _, other := range others {
		used += documentSize(other.Document)
	}
	if err := s.checkPermissions(c.Tx, p.Document, kinds[holder.Kind].inlineSize, used); err != nil {
		return api.None{}, err
	}
	return api.None{}, inlinePolicies.Put(c.Tx, p)
}

func inlineOf(tx *store.Tx, holder entity, name string) (inlinePolicy, error) {
	if err := policyKind.checkName(name); err != nil {
		return inlinePolicy{}, err
	}
	p, err := inlinePolicies.Get(tx, holder.ID, strings.ToLower(name))
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchEntity.Errorf("The %s policy with name %s cannot be found.", holder.Kind, name)
	}
	return p, err
}

type inlineView struct {
	PolicyName, PolicyDocument string
	Incarnation                string `wire:"-"`
}

// The replies to the three kinds of Get differ only in the member that names the holder.
type (
	userInlineOutput struct {
		userRef
		inlineView
	}
	groupInlineOutput struct {
		groupRef
		inlineView
	}
	roleInlineOutput struct {
		roleRef
		inlineView
	}
)

func (s *Service) getUserPolicy(c *api.Call, target ref, in inlineName) (out userInlineOutput, err error) {
	out.UserName, out.inlineView, err = s.getInline(c, target, in)
	return out, err
}

func (s *Service) getGroupPolicy(c *api.Call, target ref, in inlineName) (out groupInlineOutput, err error) {
	out.GroupName, out.inlineView, err = s.getInline(c, target, in)
	return out, err
}

func (s *Service) getRolePolicy(c *api.Call, target ref, in inlineName) (out roleInlineOutput, err error) {
	out.RoleName, out.inlineView, err = s.getInline(c, target, in)
	return out, err
}

func (s *Service) getInline(c *api.Call, target ref, in inlineName) (holderName string, _ inlineView, _ error) {
	holder, err := s.find(c, "Get*Policy", target)
	if err != nil {
		return "", inlineView{}, err
	}
	p, err := inlineOf(c.Tx, holder, in.PolicyName)
	return holder.Name, inlineView{p.Name, urlEncode(p.Document), p.ID}, err
}

func (s *Service) deleteInline(c *api.Call, target ref, in inlineName) (api.None, error) {
	holder, err := s.findModifiable(c, "Delete*Policy", target)
	if err != nil {
		return api.None{}, err
	}
	p, err := inlineOf(c.Tx, holder, in.PolicyName)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, inlinePolicies.Delete(c.Tx, p.HolderID, p.Folded)
}

type listInlineOutput struct {
	pageOutput
	PolicyNames []string
}

func (s *Service) listInline(c *api.Call, target ref, in pageInput) (out listInlineOutput, err error) {
	holder, err := s.find(c, "List*Policies", target)
	if err != nil {
		return out, err
	}
	names, err := store.Values[string](c.Tx, inlineDependent.names, holder.ID)
	if err != nil {
		return out, err
	}
	out.PolicyNames, out.pageOutput, err = page(c, "inline/"+holder.ID, in, names, strings.ToLower)
	return out, err
}
