package policy

import (
	"iter"
	"slices"
	"strings"
)

// Evaluate decides a request. An explicit deny anywhere wins. Otherwise every
// layer that the request depends on must hold an allow.
func Evaluate(r Request, p Policies) Decision {
	e := newEvaluation(&r, &p)
	f := e.survey()
	if f.deny.found() {
		return Decision{Effect: ExplicitDeny, Layer: f.deny.layer, Statement: f.deny.ref()}
	}
	lacking := e.lacking(&f)
	if i := slices.Index(lacking[:], true); i >= 0 {
		return Decision{Effect: ImplicitDeny, Layer: Layer(i)}
	}
	by := f.allow[IdentityLayer]
	if f.grant > grantToAccount || e.resourceLayer() == TrustLayer {
		by = f.allow[e.resourceLayer()]
	}
	return Decision{Effect: Allowed, Layer: by.layer, Statement: by.ref()}
}

// evaluation is a request with the parts worked out that every statement needs.
type evaluation struct {
	request     *Request
	policies    *Policies
	lowerAction string
	resource    splitARN
}

func newEvaluation(r *Request, p *Policies) evaluation {
	return evaluation{request: r, policies: p, lowerAction: strings.ToLower(r.Action), resource: split(r.Resource)}
}

// located is a statement together with the policy and layer that it is in.
type located struct {
	layer  Layer
	source *Source
	index  int
}

func (l located) found() bool { return l.source != nil }

func (l located) statement() *statement { return &l.source.Policy.statements[l.index] }

func (l located) ref() *StatementRef {
	if !l.found() {
		return nil
	}
	s := l.statement()
	return &StatementRef{Source: l.source.Name, Index: l.index, Sid: s.sid, Start: s.start, End: s.end}
}

func (e *evaluation) resourceLayer() Layer {
	if src := e.policies.Resource; src != nil && src.Policy.kind == Trust {
		return TrustLayer
	}
	return ResourceLayer
}

// statements yields every statement of every layer.
func (e *evaluation) statements() iter.Seq[located] {
	return func(yield func(located) bool) {
		one := func(layer Layer, src *Source) bool {
			for i := 0; src != nil && i < len(src.Policy.statements); i++ {
				if !yield(located{layer, src, i}) {
					return false
				}
			}
			return true
		}
		all := func(layer Layer, sources []Source) bool {
			for i := range sources {
				if !one(layer, &sources[i]) {
					return false
				}
			}
			return true
		}
		p := e.policies
		_ = all(IdentityLayer, p.Identity) && one(e.resourceLayer(), p.Resource) &&
			one(BoundaryLayer, p.Boundary) && all(SessionLayer, p.Session)
	}
}

// findings are the statements that apply to a request.
type findings struct {
	deny  located
	allow [layerCount]located
	grant grant // the strongest that the resource's policy gives
}

func (e *evaluation) survey() findings {
	var f findings
	for l := range e.statements() {
		g := e.applies(l)
		switch {
		case g == noGrant:
		case l.statement().deny:
			if !f.deny.found() {
				f.deny = l
			}
		case l.source == e.policies.Resource:
			if g > f.grant {
				f.grant, f.allow[l.layer] = g, l
			}
		case !f.allow[l.layer].found():
			f.allow[l.layer] = l
		}
	}
	return f
}

// lacking marks the layers that must allow the request and do not.
func (e *evaluation) lacking(f *findings) (lacks [layerCount]bool) {
	caller, cross, g := &e.request.Principal, e.request.crossAccount(), f.grant
	if e.policies.Granted {
		g = max(g, caller.entityGrant())
	}
	if g == noGrant && (cross || !caller.inAccount() || e.policies.ResourceDecides || e.resourceLayer() == TrustLayer) {
		lacks[e.resourceLayer()] = true
		// Judge the other layers as if the policy named the caller's user or
		// role, so that only what would still be in the way is marked.
		g = caller.entityGrant()
	}
	if !caller.inAccount() || caller.Kind == Root || (g == grantToCaller && !cross) {
		return lacks
	}
	lacks[IdentityLayer] = !f.allow[IdentityLayer].found() && (cross || g < grantToEntity)
	lacks[BoundaryLayer] = !f.allow[BoundaryLayer].found() && e.policies.Boundary != nil
	lacks[SessionLayer] = !f.allow[SessionLayer].found() && (e.policies.Session != nil || caller.Kind == FederatedUser)
	return lacks
}

// applies returns noGrant unless every element of the statement matches.
func (e *evaluation) applies(l located) grant {
	s := l.statement()
	if !e.matchesAction(s) || !e.matchesResource(s) {
		return noGrant
	}
	for i := range s.conditions {
		if !s.conditions[i].holds(e.request.Context) {
			return noGrant
		}
	}
	return e.matchPrincipal(l)
}

func (e *evaluation) matchesAction(s *statement) bool {
	for i := range s.actions {
		if s.actions[i].lower.matches(e.lowerAction) {
			return !s.notAction
		}
	}
	return s.notAction
}

func (e *evaluation) matchesResource(s *statement) bool {
	for i := range s.resources {
		if s.resources[i].matches(&e.resource, e.request.Context) {
			return !s.notResource
		}
	}
	return s.notResource || s.resources == nil
}
