package policy

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// entity is the lasting name of the caller: its user or role rather than its session.
func (p *Principal) entity() string { return cmp.Or(p.EntityARN, p.ARN) }

// asLiteral writes text so that a policy reads no wildcard or variable in it.
var asLiteral = strings.NewReplacer("*", "${*}", "?", "${?}", "${", "${$}{")

func (e *evaluation) literalResource() string {
	if !e.resource.valid {
		return "*"
	}
	// Creating and listing name a resource such as cluster/*. The wildcard
	// matches itself, and is what a person would write.
	if stem, ok := strings.CutSuffix(e.request.Resource, "/*"); ok {
		return asLiteral.Replace(stem) + "/*"
	}
	f := e.resource.fields
	return strings.Join(f[:resourceField], ":") + ":" + asLiteral.Replace(f[resourceField])
}

// suggestion returns, on one line, a statement that allows just this request in a layer.
func (e *evaluation) suggestion(layer Layer) string {
	caller := &e.request.Principal
	members := []string{member("Effect", "Allow")}
	if layer == TrustLayer || layer == ResourceLayer {
		members = append(members, `"Principal": {`+member(caller.elementKey(), caller.entity())+"}")
	}
	members = append(members, member("Action", e.request.Action))
	if layer != TrustLayer {
		members = append(members, member("Resource", e.literalResource()))
	}
	if claims := e.tokenClaims(); claims != nil {
		members = append(members, `"Condition": {"StringEquals": {`+strings.Join(claims, ", ")+"}}")
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// tokenClaims pins a web identity's audience and subject. Without them, the
// suggestion would trust every token that the provider issues.
func (e *evaluation) tokenClaims() []string {
	caller := &e.request.Principal
	if caller.Kind != WebIdentity {
		return nil
	}
	issuer := caller.ARN
	if _, rest, ok := strings.Cut(issuer, ":oidc-provider/"); ok {
		issuer = rest
	}
	var claims []string
	for _, key := range []string{issuer + ":aud", issuer + ":sub"} {
		if values := e.request.Context.Get(key); len(values) > 0 {
			claims = append(claims, member(key, strings.ReplaceAll(values[0], "${", "${$}{")))
		}
	}
	return claims
}

// narrowing says how to take this request out of a deny.
func (e *evaluation) narrowing(s *statement) string {
	var ways []string
	if len(s.conditions) > 0 {
		ways = append(ways, "change the request so that a condition fails")
	}
	var covering []string
	for _, a := range s.actions {
		if a.lower.matches(e.lowerAction) {
			covering = append(covering, strconv.Quote(a.text))
		}
	}
	switch {
	case s.notResource && e.resource.valid:
		ways = append(ways, "add "+jsonString(e.literalResource())+" to its NotResource")
	case s.notAction:
		ways = append(ways, "add "+jsonString(e.request.Action)+" to its NotAction")
	case len(s.actions) == 1 && s.actions[0].lower.rest == "":
		ways = append(ways, "remove the statement")
	default:
		ways = append(ways, fmt.Sprintf("narrow its Action so that %s no longer covers %q", brief(covering), e.request.Action))
	}
	return strings.Join(ways, ", or ")
}

func member(key, value string) string { return jsonString(key) + ": " + jsonString(value) }

// jsonString escapes everything unprintable. encoding/json would let through
// DEL and the C1 controls, on which terminals act.
func jsonString(s string) string {
	b := []byte{'"'}
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case strconv.IsPrint(r):
			b = append(b, string(r)...)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return string(append(b, '"'))
}
