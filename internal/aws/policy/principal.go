package policy

import (
	"regexp"
	"slices"
	"strings"
)

// The keys of a Principal element.
const (
	awsPrincipal       = "AWS"
	servicePrincipal   = "Service"
	federatedPrincipal = "Federated"
	canonicalPrincipal = "CanonicalUser"
)

// principalName is one entry of a Principal or NotPrincipal element.
type principalName struct {
	kind, text string
	account    string // set if the entry names a whole account
}

// grant is how closely a resource's policy names the caller. Within one account,
// the closer it does, the fewer of the caller's own policies have a say.
type grant int

const (
	noGrant        grant = iota
	grantToAccount       // leaves the decision to the caller's policies
	grantToEntity        // names the role or user behind a session: boundary and session policies still limit it
	grantToCaller        // names the user or the session itself: only a deny stops it
)

// entityGrant is what the caller gets from a policy that names its user or role.
func (p *Principal) entityGrant() grant {
	if p.Kind == RoleSession || p.Kind == FederatedUser {
		return grantToEntity
	}
	return grantToCaller
}

func (n *principalName) match(p *Principal, bindings map[string]string) grant {
	switch {
	case n.kind == awsPrincipal && n.text == "*":
		return grantToCaller
	case !p.inAccount():
		if n.kind == p.elementKey() && n.text == p.ARN {
			return grantToCaller
		}
	case n.kind != awsPrincipal:
	case n.account != "":
		if n.account == p.Account {
			return grantToAccount
		}
	case n.stale(p, bindings):
	case n.text == p.ARN:
		return grantToCaller
	case n.text == p.EntityARN:
		return p.entityGrant()
	}
	return noGrant
}

// stale reports that the entry has the caller's name but meant an earlier holder of it.
func (n *principalName) stale(p *Principal, bindings map[string]string) bool {
	id, bound := bindings[n.text]
	return bound && id != p.EntityID && (n.text == p.ARN || n.text == p.EntityARN)
}

// elementKey is the key of the Principal element under which p can be named.
func (p *Principal) elementKey() string {
	switch p.Kind {
	case Service:
		return servicePrincipal
	case WebIdentity:
		return federatedPrincipal
	default:
		return awsPrincipal
	}
}

func (e *evaluation) matchPrincipal(l located) grant {
	s := l.statement()
	if s.principals == nil {
		return grantToCaller
	}
	var named [grantToCaller + 1]bool
	best := noGrant
	for i := range s.principals {
		g := s.principals[i].match(&e.request.Principal, l.source.Bindings)
		named[g], best = true, max(best, g)
	}
	switch {
	case !s.notPrincipal:
		return best
	case s.deny && !e.exempt(s, named), !s.deny && best == noGrant:
		return grantToCaller
	default:
		return noGrant
	}
}

// exempt reports whether a Deny with NotPrincipal spares the caller. AWS tests the
// account, the role and the session in turn, so each must be listed. It tests a
// permissions boundary as one more identity, which no policy can list.
func (e *evaluation) exempt(s *statement, named [grantToCaller + 1]bool) bool {
	caller := &e.request.Principal
	switch {
	case slices.Contains(s.principals, everyone):
		return true
	case !caller.inAccount():
		return named[grantToCaller]
	case caller.Kind == Root:
		return named[grantToAccount]
	default:
		return e.policies.Boundary == nil && named[grantToAccount] && named[grantToCaller] &&
			(caller.Kind != RoleSession || named[grantToEntity])
	}
}

var everyone = principalName{kind: awsPrincipal, text: "*"}

var (
	accountName = regexp.MustCompile(`^(?:(\d{12})|arn:aws[a-z-]*:iam::(\d{12}):root)$`)
	callerName  = regexp.MustCompile(`^arn:aws[a-z-]*:(?:iam::\d{12}:(?:user|role)/|sts::\d{12}:(?:assumed-role/[^/*]+|federated-user)/)[^*\s]+$`)
	hostName    = regexp.MustCompile(`^[a-z0-9-]+(?:\.[a-z0-9-]+)+$`)
	providerARN = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:(?:oidc|saml)-provider/[^*\s]+$`)
	canonicalID = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func parsePrincipalName(kind, text string) (n principalName, ok bool) {
	n = principalName{kind: kind, text: text}
	switch kind {
	case awsPrincipal:
		if m := accountName.FindStringSubmatch(text); m != nil {
			n.account = m[1] + m[2]
		}
		return n, text == "*" || n.account != "" || callerName.MatchString(text)
	case servicePrincipal:
		return n, hostName.MatchString(text) && (strings.Contains(text, ".amazon") || strings.Contains(text, ".aws"))
	case federatedPrincipal:
		return n, hostName.MatchString(text) || providerARN.MatchString(text)
	case canonicalPrincipal:
		return n, canonicalID.MatchString(text)
	default:
		return n, false
	}
}
