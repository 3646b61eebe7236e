package access

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

var (
	instanceID = regexp.MustCompile(`^i-[0-9a-f]{8,17}$`)
	plainWord  = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
)

func isInstance(p api.Principal) bool {
	return p.Kind == api.AssumedRole && instanceID.MatchString(p.SessionName)
}

// admissionRemedy is the least that lets a principal authenticate.
func admissionRemedy(cl cluster.Cluster, p api.Principal, recreated bool) []string {
	if p.Kind == api.FederatedUser {
		return []string{"A federated user inherits nothing from the IAM user behind it, and cannot have an access entry. Assume a role instead."}
	}
	if cl.AuthenticationMode == cluster.ConfigMap {
		return mappingRemedy(p)
	}
	create := []string{"--principal-arn", p.EntityARN}
	if isInstance(p) {
		create = append(create, "--type", string(ec2Linux))
	}
	if recreated {
		return []string{
			"To let it in, make the entry again, and then give it back its groups and policies:",
			eksCommand(cl, "delete-access-entry", "--principal-arn", p.EntityARN), eksCommand(cl, "create-access-entry", create...),
		}
	}
	return []string{"To let it in:", eksCommand(cl, "create-access-entry", create...)}
}

func mappingRemedy(p api.Principal) []string {
	key, field, canonical := awsauth.UsersKey, "userarn", awsauth.Canonical(p.EntityARN)
	if p.Kind == api.AssumedRole {
		key, field = awsauth.RolesKey, "rolearn"
	}
	item := fmt.Sprintf("  - {%s: %q, username: %q}", field, canonical, standard.defaultUsername(canonical))
	if m := nodeMapping(canonical); isInstance(p) {
		item = fmt.Sprintf("  - {%s: %q, username: %q, groups: [%q, %q]}", field, m.ARN, m.Username, m.Groups[0], m.Groups[1])
	}
	return []string{fmt.Sprintf("To let it in, add this to %s in the ConfigMap %s/%s:", key, awsauth.Namespace, awsauth.Name), item}
}

// grantRemedy is the least that allows a request: by policy where the identity can have one, and by RBAC.
func grantRemedy(cl cluster.Cluster, id identity, r accesspolicy.Request) []string {
	if id.entry == nil || !id.entry.Type.takesPolicies() {
		return append([]string{"To allow it, as an admin of the cluster:"}, rbacCommands(id, r)...)
	}
	g := accesspolicy.Smallest(id.grants, r)
	scope := "type=" + string(g.Scope)
	if g.Scope == accesspolicy.Namespace {
		scope += ",namespaces=" + strings.Join(g.Namespaces, ",")
	}
	return append([]string{
		"The smallest access policy that allows it:",
		eksCommand(cl, "associate-access-policy", "--principal-arn", id.entry.PrincipalARN, "--policy-arn", g.Policy.ARN(), "--access-scope", scope),
		"Or allow only this through RBAC, as an admin of the cluster:",
	}, rbacCommands(id, r)...)
}

func rbacCommands(id identity, r accesspolicy.Request) []string {
	kind, where, target := "clusterrole", []string{}, "--resource="+qualified(r)
	if r.Namespaced() {
		kind, where = "role", []string{"--namespace=" + r.Namespace}
	}
	if r.Resource == "" {
		target = "--non-resource-url=" + r.Path
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(r.Verb+"-"+cmp.Or(r.FullResource(), r.Path)), "-"), "-")
	return []string{
		command(append([]string{"kubectl", "create", kind, name, "--verb=" + r.Verb, target}, where...)...),
		command(append([]string{"kubectl", "create", kind + "binding", name, "--" + kind + "=" + name, "--user=" + id.username}, where...)...),
	}
}

// qualified names a resource as kubectl does, such as deployments.apps/scale.
func qualified(r accesspolicy.Request) string {
	if r.Group != "" {
		r.Resource += "." + r.Group
	}
	return r.FullResource()
}

func eksCommand(cl cluster.Cluster, operation string, args ...string) string {
	return command(append([]string{"aws", "eks", operation, "--region", cl.Scope.Region, "--cluster-name", cl.Name}, args...)...)
}

// command is an indented line that can be pasted into a shell.
func command(words ...string) string {
	line := " "
	for _, w := range words {
		line += " " + word(w)
	}
	return line
}

// word makes any text one word to a shell.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(printable(text), "'", `'\''`) + "'"
}

// printable keeps a caller's text from steering the operator's terminal or starting a line of its own.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}
