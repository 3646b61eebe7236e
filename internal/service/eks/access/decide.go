package access

import (
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
)

const rbacGroup = "rbac.authorization.k8s.io"

// verdict is the authorizer's answer. Whoever posts a review can read its reason,
// so that never names a principal, a group or a scope.
type verdict = authorizationv1.SubjectAccessReviewStatus

func allow(reason string) verdict { return verdict{Allowed: true, Reason: reason} }
func deny(reason string) verdict  { return verdict{Denied: true, Reason: reason} }

// step is what the authorizer does with a request from a known identity.
type step int

const (
	grant step = iota
	// leaveToRBAC lets the API server go on with the name and groups that it has.
	leaveToRBAC
	// askRBAC puts the question to RBAC with the current name and groups, since those that the API server has are stale.
	askRBAC
	// awaitFreshNames refuses a change to RBAC under stale names. The API server checks such a
	// change against the rights of the names that it has, so a removed group could be bound anew.
	awaitFreshNames
)

// next decides for a request that came with the given name and groups.
func (id identity) next(username string, groups []string, r accesspolicy.Request) step {
	stale := username != id.username || !slices.Equal(ownGroups(groups), ownGroups(id.groups))
	escalation := r
	escalation.Verb = "escalate"
	switch {
	case stale && r.Group == rbacGroup && !reads(r) && !id.may(escalation):
		return awaitFreshNames
	case id.may(r):
		return grant
	case stale:
		return askRBAC
	}
	return leaveToRBAC
}

func (id identity) may(r accesspolicy.Request) bool {
	return id.master || slices.ContainsFunc(id.grants, func(g accesspolicy.Grant) bool { return g.Allows(r) })
}

// ownGroups leaves out the group that the API server gives everybody.
func ownGroups(groups []string) []string {
	return slices.DeleteFunc(asSet(groups), func(group string) bool { return group == authenticatedGroup })
}

func reads(r accesspolicy.Request) bool {
	return r.Verb == "get" || r.Verb == "list" || r.Verb == "watch"
}

// borrowsIdentity reports whether a request would act under an extra of ours.
func borrowsIdentity(r accesspolicy.Request) bool {
	return strings.HasPrefix(r.Verb, "impersonate") && r.Resource == "userextras" &&
		strings.HasPrefix(strings.ToLower(r.Subresource), controlplane.ExtraPrefix)
}

// borrowsEveryExtra reports whether a request is the shortcut that constrained impersonation takes for
// four extras or more. If that is allowed, it asks about none of them; if not, about each.
func borrowsEveryExtra(r accesspolicy.Request) bool {
	return strings.HasPrefix(r.Verb, "impersonate:") && r.Resource == "userextras" && r.Subresource == "*"
}

// routine reports whether Kubernetes' own roles let every user do this, as with discovery.
func routine(r accesspolicy.Request) bool {
	if r.Resource != "" {
		return r.Verb == "create" && strings.HasPrefix(r.Resource, "selfsubject")
	}
	root, _, _ := strings.Cut(strings.TrimPrefix(r.Path, "/"), "/")
	return r.Verb == "get" && slices.Contains([]string{"api", "apis", "openapi", "version"}, root)
}

func requestOf(spec authorizationv1.SubjectAccessReviewSpec) accesspolicy.Request {
	if a := spec.ResourceAttributes; a != nil {
		return accesspolicy.Request{Verb: a.Verb, Group: a.Group, Resource: a.Resource, Subresource: a.Subresource, Namespace: a.Namespace, Name: a.Name}
	}
	if a := spec.NonResourceAttributes; a != nil {
		return accesspolicy.Request{Verb: a.Verb, Path: a.Path}
	}
	return accesspolicy.Request{}
}
