// Package accesspolicy holds EKS's access policies, and decides what they allow within a scope.
package accesspolicy

import (
	"path"
	"slices"
	"strings"
)

// ARNPrefix is followed by a policy's name.
const ARNPrefix = "arn:aws:eks::aws:cluster-access-policy/"

// Name names an access policy.
type Name string

// The policies whose rules are known.
const (
	View         Name = "AmazonEKSViewPolicy"
	AdminView    Name = "AmazonEKSAdminViewPolicy"
	Edit         Name = "AmazonEKSEditPolicy"
	Admin        Name = "AmazonEKSAdminPolicy"
	ClusterAdmin Name = "AmazonEKSClusterAdminPolicy"
)

// Names lists the policies, from the one that can do least harm to the one that can do most.
func Names() []Name { return []Name{View, AdminView, Edit, Admin, ClusterAdmin} }

// ARN names the policy in the EKS API.
func (n Name) ARN() string { return ARNPrefix + string(n) }

// Known reports whether the policy is one of Names.
func (n Name) Known() bool { return rules[n] != nil }

// OnlyOnAWS reports whether AWS has this policy and Slipway lacks its rules.
func (n Name) OnlyOnAWS() bool { return slices.Contains(onlyOnAWS, string(n)) }

// Request is what a Kubernetes user asks to do. It has either a Path or a Resource.
type Request struct {
	Verb        string
	Path        string
	Group       string
	Resource    string
	Subresource string
	Namespace   string
	Name        string
}

// FullResource is the resource with its subresource, as a rule names it.
func (r Request) FullResource() string {
	if r.Subresource == "" {
		return r.Resource
	}
	return r.Resource + "/" + r.Subresource
}

// Namespaced reports whether the request stays inside one namespace. Having a Namespace is not
// enough: a request for a Namespace object has one, and so does any question from `kubectl auth can-i`.
func (r Request) Namespaced() bool {
	// Binding a ClusterRole with a RoleBinding has no effect beyond that binding's namespace.
	return r.Namespace != "" && (r.Verb == "bind" || !slices.Contains(clusterScoped[r.Group], r.Resource))
}

// Covers reports whether the policy has a rule for the request, whatever the scope.
func (n Name) Covers(r Request) bool {
	if r.Resource == "" {
		return n == ClusterAdmin
	}
	resource := r.FullResource()
	return slices.ContainsFunc(rules[n], func(rule rule) bool {
		return (rule.group == every || rule.group == r.Group) && has(rule.verbs, r.Verb) && has(rule.resources, resource)
	})
}

func has(allowed []string, value string) bool {
	return allowed[0] == every || slices.Contains(allowed, value)
}

// ScopeType says how far a grant reaches.
type ScopeType string

// The types of scope.
const (
	Cluster   ScopeType = "cluster"
	Namespace ScopeType = "namespace"
)

// Grant is a policy within a scope.
type Grant struct {
	Policy     Name      `db:"policy"`
	Scope      ScopeType `db:"scope_type"`
	Namespaces []string  `db:"namespaces"` // each passes ValidPattern
}

// Allows reports whether the policy covers the request and the scope reaches it.
func (g Grant) Allows(r Request) bool { return g.reaches(r) && g.Policy.Covers(r) }

func (g Grant) reaches(r Request) bool {
	if g.Scope == Cluster {
		return true
	}
	return r.Namespaced() && slices.ContainsFunc(g.Namespaces, func(pattern string) bool {
		matches, _ := path.Match(pattern, r.Namespace)
		return matches
	})
}

// ValidPattern reports whether the text is made like a namespace's name, with * for any run of characters.
func ValidPattern(pattern string) bool {
	const maxLength = 63
	return pattern != "" && len(pattern) <= maxLength && strings.Trim(pattern, "-") == pattern &&
		strings.Trim(pattern, "abcdefghijklmnopqrstuvwxyz0123456789-*") == ""
}

// Smallest returns the least association that would allow the request and keep all that the grants allow.
// Associating a policy again replaces its scope, so the result includes the namespaces that it has now.
func Smallest(grants []Grant, r Request) Grant {
	names := Names()
	g := Grant{Policy: names[slices.IndexFunc(names, func(n Name) bool { return n.Covers(r) })], Scope: Cluster}
	if !r.Namespaced() || !ValidPattern(r.Namespace) {
		return g
	}
	g.Scope = Namespace
	for _, held := range grants {
		if held.Policy == g.Policy {
			g.Namespaces = slices.Clone(held.Namespaces)
		}
	}
	g.Namespaces = append(g.Namespaces, r.Namespace)
	return g
}
