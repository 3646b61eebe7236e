package iam

import (
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ref is how a request names an entity: a policy or a provider by ARN, and the others by name.
type ref struct {
	kind kind
	name string
}

// The members by which requests name each kind.
type (
	userRef struct {
		UserName string `wire:",required"`
	}
	groupRef struct {
		GroupName string `wire:",required"`
	}
	roleRef struct {
		RoleName string `wire:",required"`
	}
	profileRef struct {
		InstanceProfileName string `wire:",required"`
	}
	policyRef struct {
		PolicyArn string `wire:",required"`
	}
	providerRef struct {
		OpenIDConnectProviderArn string `wire:",required"`
	}
)

func (r userRef) target() ref     { return ref{userKind, r.UserName} }
func (r groupRef) target() ref    { return ref{groupKind, r.GroupName} }
func (r roleRef) target() ref     { return ref{roleKind, r.RoleName} }
func (r profileRef) target() ref  { return ref{profileKind, r.InstanceProfileName} }
func (r policyRef) target() ref   { return ref{policyKind, r.PolicyArn} }
func (r providerRef) target() ref { return ref{providerKind, r.OpenIDConnectProviderArn} }

// targeted is an input made of one of those members and of arguments that several kinds share.
type targeted[Args any] interface {
	target() ref
	args() Args
}

// on fits a command that several kinds share to one kind's input.
func on[In targeted[Args], Args, Out any](command func(*api.Call, ref, Args) (Out, error)) func(*api.Call, In) (Out, error) {
	return func(c *api.Call, in In) (Out, error) { return command(c, in.target(), in.args()) }
}

// boundaryActions see the boundary that their user or role has now as iam:PermissionsBoundary.
var boundaryActions = strings.Fields(`
	iam:AttachUserPolicy iam:DetachUserPolicy iam:PutUserPolicy iam:DeleteUserPolicy iam:DeleteUserPermissionsBoundary
	iam:AttachRolePolicy iam:DetachRolePolicy iam:PutRolePolicy iam:DeleteRolePolicy iam:DeleteRolePermissionsBoundary
	iam:GetRole iam:DeleteRole iam:UpdateRole iam:UpdateRoleDescription iam:UpdateAssumeRolePolicy`)

// find returns an entity if the caller may act on it. A caller who may not
// is denied whether or not the entity exists.
func (s *Service) find(c *api.Call, pattern string, target ref, keys ...api.Key) (entity, error) {
	action := target.kind.action(pattern)
	e, err := s.lookup(c, target)
	if noSuchEntity.Is(err) {
		if denied := c.Authorize(action, target.arn(c), keys...); denied != nil {
			return entity{}, denied
		}
	}
	if err != nil {
		return entity{}, err
	}
	if slices.Contains(boundaryActions, action) {
		boundary, err := boundaryOf(c.Tx, e)
		if err != nil {
			return entity{}, err
		}
		keys = append(keys, boundaryKeys(boundary)...)
	}
	return e, c.Authorize(action, e.ARN, append(keys, e.tagKeys()...)...)
}

// findModifiable is find for a change that service-linked roles refuse.
func (s *Service) findModifiable(c *api.Call, pattern string, target ref, keys ...api.Key) (entity, error) {
	e, err := s.find(c, pattern, target, keys...)
	if err != nil {
		return entity{}, err
	}
	return e, e.modifiable()
}

// lookup returns an entity that the call's account can see, without asking for permission.
func (s *Service) lookup(c *api.Call, target ref) (entity, error) {
	if err := target.check(); err != nil {
		return entity{}, err
	}
	var e entity
	var err error
	switch target.kind {
	case policyKind:
		e, err = policyByARN(c.Tx, c.Scope.Account, target.name)
	case providerKind:
		e, err = s.providerByARN(c.Tx, c.Scope.Account, target.name)
	default:
		e, err = entityByName(c.Tx, c.Scope.Account, target.kind, target.name)
	}
	if errors.Is(err, store.ErrNotFound) {
		return entity{}, target.missing()
	}
	return e, err
}

func (r ref) byARN() bool { return r.kind == policyKind || r.kind == providerKind }

func (r ref) check() error {
	if !r.byARN() {
		return r.kind.checkName(r.name)
	}
	if err := param.ARN.Check("arn", r.name); err != nil {
		return err
	}
	if parsed, err := arn.Parse(r.name); err != nil || parsed.Service != "iam" || !strings.HasPrefix(parsed.Resource, string(r.kind)+"/") {
		return invalidInput.Errorf("ARN %s is not valid: it does not name an IAM %s.", r.name, kinds[r.kind].noun)
	}
	return nil
}

func (r ref) arn(c *api.Call) string {
	if r.byARN() {
		return r.name
	}
	return r.kind.arn(c.Scope.Account, "/", r.name)
}

func (r ref) missing() error {
	switch r.kind {
	case policyKind:
		hint := ""
		if isAWSPolicy(r.name) {
			hint = " Slipway carries only some of AWS's policies; `aws iam list-policies --scope AWS` lists them."
		}
		return noSuchEntity.Errorf("Policy %s does not exist or is not attachable.%s", r.name, hint)
	case providerKind:
		return noSuchEntity.Errorf("OpenIDConnect Provider not found for arn %s", r.name)
	case profileKind:
		return noSuchEntity.Errorf("Instance Profile %s cannot be found.", r.name)
	}
	return noSuchEntity.Errorf("The %s with name %s cannot be found.", r.kind, r.name)
}
