package access

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

func explainBadToken(cl cluster.Cluster, bad *ekstoken.Error) string {
	return lines(sentence(bad.Message), "This makes a good one:", eksCommand(cl, "get-token"))
}

func explainForeignIssuer(cl cluster.Cluster, issuer string, associated []provider) string {
	text := []string{fmt.Sprintf("Its issuer, %.200q, is not an identity provider that is associated with the cluster.", issuer)}
	for _, p := range associated {
		text = append(text, fmt.Sprintf("The provider %s has the issuer %q.", p.Name, p.IssuerURL))
	}
	// A comma would let the token add settings to the command.
	if len(associated) == 0 && checkIssuer(issuer, cl) == nil && !strings.Contains(issuer, ",") {
		text = append(text, "If you trust that issuer, put in your client id and run:", eksCommand(cl, "associate-identity-provider-config",
			"--oidc", fmt.Sprintf("identityProviderConfigName=oidc,issuerUrl=%.200s,clientId=CLIENT_ID", issuer)))
	}
	return lines(text...)
}

func explainNoInstance(p api.Principal) string {
	return fmt.Sprintf("%s is mapped to a node, which is named after the EC2 instance whose id is the session's name. "+
		"Account %s has no such instance as %q, or it is terminated.\nA person needs a role other than the nodes'.", p.ARN, p.Account, p.SessionName)
}

// explainStranger is for a principal with neither an entry nor a mapping.
func explainStranger(cl cluster.Cluster, p api.Principal, recreated bool, config awsauth.Config) string {
	text := []string{fmt.Sprintf("It proves %s, whom the cluster does not know. The authentication mode is %s.", p.ARN, cl.AuthenticationMode)}
	switch {
	case cl.AuthenticationMode == cluster.ConfigMap:
	case recreated:
		text = append(text, fmt.Sprintf("The access entry for %s is for an earlier principal with that ARN: this one was deleted and recreated, "+
			"and has the new id %s.", p.EntityARN, p.EntityID))
	default:
		text = append(text, fmt.Sprintf("There is no access entry for %s.", p.EntityARN))
	}
	if cl.AuthenticationMode == cluster.API {
		text = append(text, "The aws-auth ConfigMap is not read in this mode.")
	} else {
		text = append(text, describeAWSAuth(p, config)...)
	}
	return lines(append(text, admissionRemedy(cl, p, recreated)...)...)
}

func describeAWSAuth(p api.Principal, config awsauth.Config) []string {
	canonical := awsauth.Canonical(p.EntityARN)
	text := []string{fmt.Sprintf("The aws-auth ConfigMap has no mapping for %s.", canonical)}
	for _, fault := range config.Faults {
		text = append(text, fmt.Sprintf("aws-auth is broken at %s. Nothing under that key counts until it is mended.", printable(fault.Error())))
	}
	for _, m := range config.Mappings {
		if strings.EqualFold(awsauth.Canonical(m.ARN), canonical) {
			text = append(text, fmt.Sprintf("At line %d of %s the role's ARN has a path. In aws-auth it matches only without one.", m.Line, m.Key))
		}
	}
	return text
}

func explainUngranted(cl cluster.Cluster, id identity, r accesspolicy.Request) string {
	text := []string{describeAttempt(cl, id, r), describeIdentity(id)}
	for _, g := range id.grants {
		text = append(text, describeGrant(g, r))
	}
	if id.entry != nil && len(id.grants) == 0 {
		text = append(text, "The entry has no access policy.")
	}
	text = append(text, "No RBAC binding of that user or its groups allows it.")
	if r.Verb == "escalate" || r.Verb == "bind" {
		text = append(text, "Kubernetes asks this before each change to RBAC. Without it, the change goes through only if it grants "+
			"no more than the user's own RBAC bindings allow; access policies do not count.",
			"Slipway does not hear how that check ended. If the change went through, nothing was refused.")
	}
	return lines(append(text, grantRemedy(cl, id, r)...)...)
}

func describeAttempt(cl cluster.Cluster, id identity, r accesspolicy.Request) string {
	who := id.principal.ARN
	if id.provider != nil {
		who = fmt.Sprintf("The user %.200q", id.username)
	}
	return fmt.Sprintf("%s may not %s in cluster %s.", who, describeRequest(r), cl.Name)
}

func describeRequest(r accesspolicy.Request) string {
	if r.Resource == "" {
		return fmt.Sprintf("%s the path %.200q", word(r.Verb), r.Path)
	}
	text := word(r.Verb) + " " + word(qualified(r))
	if r.Name != "" {
		text += fmt.Sprintf(" %.200q", r.Name)
	}
	if r.Namespaced() {
		return text + fmt.Sprintf(" in the namespace %.200q", r.Namespace)
	}
	return text + " at cluster scope"
}

func describeIdentity(id identity) string {
	var source string
	switch {
	case id.entry != nil:
		source = "The access entry for " + id.entry.PrincipalARN
	case id.mapping != nil:
		source = fmt.Sprintf("Line %d of %s in the aws-auth ConfigMap", id.mapping.Line, id.mapping.Key)
	default:
		source = "The identity provider " + id.provider.Name
	}
	groups := "no groups"
	if len(id.groups) > 0 {
		groups = fmt.Sprintf("the groups %.200q", id.groups)
	}
	return fmt.Sprintf("%s makes it the Kubernetes user %.200q with %s.", source, id.username, groups)
}

func describeGrant(g accesspolicy.Grant, r accesspolicy.Request) string {
	switch {
	case !g.Policy.Covers(r):
		return fmt.Sprintf("%s has no rule for this.", g.Policy)
	case r.Namespaced():
		return fmt.Sprintf("%s would allow it, but its scope is the namespaces %q.", g.Policy, g.Namespaces)
	}
	return fmt.Sprintf("%s would allow it, but its scope is the namespaces %q, which reaches nothing at cluster scope.", g.Policy, g.Namespaces)
}

func lines(text ...string) string { return strings.Join(text, "\n") }

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }
