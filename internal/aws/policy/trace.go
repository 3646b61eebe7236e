package policy

import (
	"slices"
	"strings"
)

// Trace returns what IAM's policy simulator reports beside a decision.
//
// matched holds the statements that led to it: every deny that applies, or else
// every allow if the request is allowed. missingKeys holds the keys that the
// request lacks and that a statement about its action and resource refers to.
func Trace(r Request, p Policies) (matched []StatementRef, missingKeys []string) {
	effect := Evaluate(r, p).Effect
	e := newEvaluation(&r, &p)
	for l := range e.statements() {
		s := l.statement()
		if !e.matchesAction(s) {
			continue
		}
		if effect != ImplicitDeny && s.deny == (effect == ExplicitDeny) && e.applies(l) != noGrant {
			matched = append(matched, *l.ref())
		}
		for _, key := range e.keysUsed(s) {
			listed := slices.ContainsFunc(missingKeys, func(k string) bool { return strings.EqualFold(k, key) })
			if !listed && r.Context.Get(key) == nil {
				missingKeys = append(missingKeys, key)
			}
		}
	}
	return matched, missingKeys
}

func (e *evaluation) keysUsed(s *statement) []string {
	var keys []string
	for i := range s.resources {
		keys = s.resources[i].whole.appendVariables(keys)
	}
	if !e.matchesResource(s) {
		return keys
	}
	for _, c := range s.conditions {
		keys = append(keys, c.key)
		for i := range c.wanted {
			keys = c.wanted[i].appendVariables(keys)
		}
	}
	return keys
}

func (t *template) appendVariables(names []string) []string {
	for _, p := range t.pieces {
		if p.name != "" {
			names = append(names, p.name)
		}
	}
	return names
}
