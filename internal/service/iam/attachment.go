package iam

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// purpose is what a managed policy does for its holder, spelled as PolicyUsageFilter spells it.
type purpose string

const (
	grants purpose = "PermissionsPolicy"
	bounds purpose = "PermissionsBoundary"
)

// attachment names its policy by ARN, since AWS's policies have no rows, and a policy in use can be neither renamed nor deleted.
type attachment struct {
	HolderID  string  `db:"holder_id"`
	Purpose   purpose `db:"purpose"`
	PolicyARN string  `db:"policy_arn"`
	Account   string  `db:"account"`
}

var attachments = store.NewTable[attachment]("iam_attachments", "holder_id", "purpose", "policy_arn")

type attachInput struct {
	PolicyArn string `wire:",required"`
}

func (in attachInput) args() attachInput { return in }

// attachable returns a policy that the account's users, groups and roles may hold.
func (s *Service) attachable(c *api.Call, policyARN string) (entity, error) {
	p, err := s.lookup(c, ref{policyKind, policyARN})
	if err == nil && p.Account == awsAccount && strings.HasPrefix(p.Path, linkedPath) {
		err = notAttachable.Errorf("Cannot attach the AWS reserved policy %s: it is only for a service-linked role.", p.ARN)
	}
	return p, err
}

func (s *Service) attach(c *api.Call, target ref, in attachInput) (api.None, error) {
	holder, err := s.findModifiable(c, "Attach*Policy", target, api.NewKey("iam:PolicyARN", in.PolicyArn))
	if err != nil {
		return api.None{}, err
	}
	p, err := s.attachable(c, in.PolicyArn)
	if err != nil {
		return api.None{}, err
	}
	others, err := attachments.Count(c.Tx, "WHERE holder_id = $1 AND purpose = $2 AND policy_arn <> $3", holder.ID, grants, p.ARN)
	if err != nil {
		return api.None{}, err
	}
	if err := kinds[holder.Kind].attached.Check(c.Tx, others+1, limitExceeded); err != nil {
		return api.None{}, err
	}
	return api.None{}, attachments.Put(c.Tx, attachment{holder.ID, grants, p.ARN, holder.Account})
}

func (s *Service) detach(c *api.Call, target ref, in attachInput) (api.None, error) {
	if err := (ref{policyKind, in.PolicyArn}).check(); err != nil {
		return api.None{}, err
	}
	holder, err := s.findModifiable(c, "Detach*Policy", target, api.NewKey("iam:PolicyARN", in.PolicyArn))
	if err != nil {
		return api.None{}, err
	}
	err = c.Tx.ExecOne("DELETE FROM iam_attachments WHERE holder_id = $1 AND purpose = $2 AND policy_arn = $3", holder.ID, grants, in.PolicyArn)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchEntity.Errorf("Policy %s was not found. It is not attached to the %s.", in.PolicyArn, holder)
	}
	return api.None{}, err
}

type attachedView struct{ PolicyName, PolicyArn string }

type listAttachedOutput struct {
	pageOutput
	AttachedPolicies []attachedView
}

func (s *Service) listAttached(c *api.Call, target ref, in prefixInput) (out listAttachedOutput, err error) {
	holder, err := s.find(c, "ListAttached*Policies", target)
	if err != nil {
		return out, err
	}
	arns, err := store.Values[string](c.Tx, attachedDependent.names, holder.ID)
	if err != nil {
		return out, err
	}
	attached := make([]entity, len(arns))
	for i, arn := range arns {
		if attached[i], err = policyByARN(c.Tx, holder.Account, arn); err != nil {
			return out, err
		}
	}
	out.AttachedPolicies, out.pageOutput, err = viewPage(c, "attached/"+holder.ID, in, attached,
		func(_ *store.Tx, p entity) (attachedView, error) { return attachedView{p.Name, p.ARN}, nil })
	return out, err
}

type listHoldersInput struct {
	policyRef
	prefixInput
	EntityFilter      string
	PolicyUsageFilter purpose
}

type (
	holdingUser  struct{ UserName, UserID string }
	holdingGroup struct{ GroupName, GroupID string }
	holdingRole  struct{ RoleName, RoleID string }
)

type listHoldersOutput struct {
	pageOutput
	PolicyUsers  []holdingUser  `wire:",always"`
	PolicyGroups []holdingGroup `wire:",always"`
	PolicyRoles  []holdingRole  `wire:",always"`
}

func (s *Service) listEntitiesForPolicy(c *api.Call, in listHoldersInput) (out listHoldersOutput, err error) {
	p, err := s.find(c, "ListEntitiesForPolicy", in.target())
	if err != nil {
		return out, err
	}
	holders, err := entities.All(c.Tx, `WHERE id IN (SELECT holder_id FROM iam_attachments a
		WHERE a.account = $1 AND policy_arn = $2 AND $3 IN ('', purpose))`, c.Scope.Account, p.ARN, in.PolicyUsageFilter)
	if err != nil {
		return out, err
	}
	holders = slices.DeleteFunc(holders, func(e entity) bool { return in.EntityFilter != "" && in.EntityFilter != kinds[e.Kind].title })
	listing := "holders/" + p.ID + in.EntityFilter + string(in.PolicyUsageFilter)
	holders, out.pageOutput, err = pageEntities(c, listing, in.prefixInput, holders)
	for _, e := range holders {
		switch e.Kind {
		case userKind:
			out.PolicyUsers = append(out.PolicyUsers, holdingUser{e.Name, e.ID})
		case groupKind:
			out.PolicyGroups = append(out.PolicyGroups, holdingGroup{e.Name, e.ID})
		default:
			out.PolicyRoles = append(out.PolicyRoles, holdingRole{e.Name, e.ID})
		}
	}
	return out, err
}
