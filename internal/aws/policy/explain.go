package policy

import (
	"fmt"
	"strconv"
	"strings"
)

// maxListed keeps a statement of hundreds of actions or resources to one line.
const maxListed = 5

// Explain tells a person why Evaluate decides as it does. For a denial it names
// every deny that applies and every layer that lacks an allow, each with the
// smallest change that would remove it. The text is safe to print on a terminal.
func Explain(r Request, p Policies) string {
	if d := Evaluate(r, p); d.Effect == Allowed {
		if d.Statement == nil {
			return "Allowed: the root user needs no policy in its own account."
		}
		return fmt.Sprintf("Allowed by %s, %s.", describe(d.Statement), d.Layer.withArticle())
	}
	e := newEvaluation(&r, &p)
	var lines []string
	for l := range e.statements() {
		if l.statement().deny && e.applies(l) != noGrant {
			lines = append(lines, e.explainDeny(l)...)
		}
	}
	f := e.survey()
	for layer, lacks := range e.lacking(&f) {
		if lacks {
			lines = append(lines, e.explainLack(Layer(layer), &f)...)
		}
	}
	return strings.Join(lines, "\n")
}

func describe(ref *StatementRef) string {
	sid := ""
	if ref.Sid != "" {
		sid = fmt.Sprintf("Sid %q, ", ref.Sid)
	}
	return fmt.Sprintf("Statement[%d] (%sline %d) of %s", ref.Index, sid, ref.Start.Line, plain(ref.Source))
}

func (e *evaluation) subject() string {
	return fmt.Sprintf("%q on %q", e.request.Action, e.request.Resource)
}

func (e *evaluation) explainDeny(l located) []string {
	s := l.statement()
	lines := []string{fmt.Sprintf("An explicit deny in %s refuses %s: %s.", l.layer.withArticle(), e.subject(), describe(l.ref()))}
	for i := range s.conditions {
		lines = append(lines, "  Its condition holds: "+e.describeCondition(&s.conditions[i]))
	}
	if s.notPrincipal {
		lines = append(lines, "  Its NotPrincipal spares only a caller with no permissions boundary whose account, user or role, and session are all listed.")
	}
	return append(lines, "  No allow overrides a deny. To allow the request, "+e.narrowing(s)+".")
}

func (e *evaluation) explainLack(layer Layer, f *findings) []string {
	lines := []string{fmt.Sprintf("No %s allows %s.", layer, e.subject())}
	if note := e.whyNeeded(layer, f); note != "" {
		lines = append(lines, "  "+note)
	}
	nearest, misses := e.nearestMiss(layer)
	if nearest.found() {
		lines = append(lines, "  The nearest is "+describe(nearest.ref())+":")
		for _, m := range misses {
			lines = append(lines, "    "+m)
		}
	}
	return append(lines, "  To allow it, add this statement to "+e.target(layer)+":", "    "+e.suggestion(layer))
}

func (e *evaluation) whyNeeded(layer Layer, f *findings) string {
	switch {
	case layer == SessionLayer && e.policies.Session == nil:
		return "A federated user who was given no session policy may do nothing."
	case layer == SessionLayer || layer == BoundaryLayer || !e.request.Principal.inAccount():
		return ""
	case e.request.crossAccount():
		return fmt.Sprintf("The resource is in account %s, so the policies of both accounts must allow the request.", plain(e.request.ResourceAccount))
	case layer == IdentityLayer && f.grant == grantToAccount:
		return fmt.Sprintf("The %s names only the account, which leaves the decision to the caller's own policies.", e.resourceLayer())
	default:
		return ""
	}
}

// target names the policy that a suggested statement belongs in.
func (e *evaluation) target(layer Layer) string {
	switch {
	case layer == IdentityLayer:
		// Not the nearest miss: that may be one of AWS's managed policies, which nobody can edit.
		return "a policy of " + plain(e.request.Principal.entity())
	case layer == SessionLayer:
		return "the session policy of a new session"
	case layer == BoundaryLayer:
		return plain(e.policies.Boundary.Name)
	case e.policies.Resource != nil:
		return plain(e.policies.Resource.Name)
	default:
		return "the resource's policy, if its service has such policies"
	}
}

// The cost of each kind of mismatch. A statement that fails only on conditions is
// nearer than one about another caller, resource or action.
const (
	conditionCost    = 1
	resourceCost     = 10
	principalCost    = 15
	actionCost       = 20
	otherServiceCost = 100
)

// nearestMiss finds the allow of a layer that comes closest, and says how it fails.
func (e *evaluation) nearestMiss(layer Layer) (nearest located, misses []string) {
	lowest := otherServiceCost
	for l := range e.statements() {
		if l.layer != layer || l.statement().deny {
			continue
		}
		if cost, m := e.mismatches(l); cost < lowest {
			lowest, nearest, misses = cost, l, m
		}
	}
	return nearest, misses
}

func (e *evaluation) mismatches(l located) (cost int, misses []string) {
	s := l.statement()
	miss := func(c int, text string) { cost, misses = cost+c, append(misses, text) }
	if !e.matchesAction(s) {
		related := e.relatedActions(s)
		if len(related) == 0 {
			return otherServiceCost, nil
		}
		miss(actionCost, elementMiss("Action", s.notAction, related, e.request.Action))
	}
	if e.matchPrincipal(l) == noGrant {
		miss(principalCost, e.principalMiss(l))
	}
	if !e.matchesResource(s) {
		var listed []string
		for i := range s.resources {
			listed = append(listed, e.describeTemplate(&s.resources[i].whole))
		}
		miss(resourceCost, elementMiss("Resource", s.notResource, listed, e.request.Resource))
	}
	for i := range s.conditions {
		if c := &s.conditions[i]; !c.holds(e.request.Context) {
			miss(conditionCost, "Its condition fails: "+e.describeCondition(c))
		}
	}
	return cost, misses
}

// relatedActions quotes the statement's actions of the request's service, or
// the NotAction entries that exclude the request.
func (e *evaluation) relatedActions(s *statement) []string {
	service, _, _ := strings.Cut(e.lowerAction, ":")
	var related []string
	for _, a := range s.actions {
		if a.lower.matches(e.lowerAction) || (!s.notAction && strings.HasPrefix(a.lower.prefix, service+":")) {
			related = append(related, strconv.Quote(a.text))
		}
	}
	return related
}

func (e *evaluation) principalMiss(l located) string {
	s, caller := l.statement(), &e.request.Principal
	var listed []string
	for _, n := range s.principals {
		if n.stale(caller, l.source.Bindings) {
			return fmt.Sprintf("Its Principal %q means an earlier user or role of that name (id %q; the caller's is %q). Saving the policy again with that ARN binds it to the new one.",
				n.text, l.source.Bindings[n.text], caller.EntityID)
		}
		listed = append(listed, n.kind+" "+strconv.Quote(n.text))
	}
	return elementMiss("Principal", s.notPrincipal, listed, caller.entity())
}

func elementMiss(element string, negated bool, listed []string, actual string) string {
	if negated {
		return fmt.Sprintf("Its Not%s lists %s, which excludes %q.", element, brief(listed), actual)
	}
	return fmt.Sprintf("Its %s lists %s, which does not cover %q.", element, brief(listed), actual)
}

func (e *evaluation) describeCondition(c *condition) string {
	var wanted, actual []string
	for i := range c.wanted {
		wanted = append(wanted, e.describeTemplate(&c.wanted[i].template))
	}
	for _, v := range e.request.Context.keys[c.lowerKey] {
		actual = append(actual, strconv.Quote(v))
	}
	has := "no such key"
	if actual != nil {
		has = strings.Join(actual, ", ")
	}
	return fmt.Sprintf("%s on %q lists %s; the request has %s.", c.operator, c.key, brief(wanted), has)
}

func (e *evaluation) describeTemplate(t *template) string {
	for _, p := range t.pieces {
		if _, ok := p.value(e.request.Context); !ok {
			return fmt.Sprintf("%q (the request has no single value for %q)", t.text, p.name)
		}
	}
	if expanded, _ := t.expand(e.request.Context); expanded != t.text {
		return fmt.Sprintf("%q (here %q)", t.text, expanded)
	}
	if t.pieces == nil && strings.Contains(t.text, "${") {
		return fmt.Sprintf("%q (plain text: variables need Version %s)", t.text, currentVersion)
	}
	return strconv.Quote(t.text)
}

func brief(items []string) string {
	switch {
	case len(items) == 0:
		return "nothing"
	case len(items) > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
	default:
		return strings.Join(items, ", ")
	}
}
