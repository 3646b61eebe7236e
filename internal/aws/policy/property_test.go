package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

// drawStatement uses few names, so that statements and requests often meet.
func drawStatement(t *rapid.T, kind Kind, effect string) string {
	elements := []string{`"Effect":"` + effect + `"`}
	if kind != Identity {
		who := pick(t, "principal", `"AWS":"*"`, member("AWS", home), member("AWS", ana.ARN), member("AWS", session.ARN),
			member("AWS", session.EntityARN), member("Service", eks.ARN), member("Federated", pod.ARN))
		name := "Principal"
		if kind == Resource {
			name = pick(t, "element", name, name, "NotPrincipal")
		}
		elements = append(elements, fmt.Sprintf("%q:{%s}", name, who))
	}
	elements = append(elements, pick(t, "action", `"Action":"sts:*"`, `"Action":"sts:AssumeRole"`, `"Action":"sts:Tag*"`, `"NotAction":"sts:Tag*"`))
	if kind != Trust {
		elements = append(elements, pick(t, "resource", `"Resource":"*"`, `"Resource":"arn:aws:iam::*:role/a*"`, `"NotResource":"arn:aws:iam::*:role/${a:b}"`))
	}
	operator := pick(t, "operator", "", "", "StringEquals", "StringNotLike", "StringLikeIfExists", "ForAllValues:StringEquals", "ForAnyValue:StringNotEquals")
	if operator != "" {
		elements = append(elements, `"Condition":{"`+operator+`":{"a:b":"a"}}`)
	}
	return "{" + strings.Join(elements, ",") + "}"
}

func drawStatements(t *rapid.T, kind Kind, least int, effects ...string) string {
	one := rapid.Custom(func(t *rapid.T) string { return drawStatement(t, kind, pick(t, "effect", effects...)) })
	return strings.Join(rapid.SliceOfN(one, least, 2).Draw(t, "statements"), ",")
}

func drawCase(t *rapid.T, effects ...string) (Request, layers) {
	owner := pick(t, "owner", home, home, abroad)
	r := Request{
		Principal: pick(t, "caller", ana, session, federated, root, eks, pod), ResourceAccount: owner,
		Action:   pick(t, "action", "sts:AssumeRole", "sts:TagSession"),
		Resource: "arn:aws:iam::" + owner + ":role/" + pick(t, "role", "a", "b", "*", `a?${x}"`+"\x1b"),
		Context:  keys{"a:b": pick(t, "values", nil, []string{"a"}, []string{"b"}, []string{"a", "b"}), "issuer.example/id/1:sub": {"${x}*"}}.context(),
	}
	l := layers{identity: drawStatements(t, Identity, 0, effects...), boundary: drawStatements(t, Identity, 0, effects...), session: drawStatements(t, Identity, 0, effects...)}
	if rapid.Bool().Draw(t, "trust") {
		l.trust = drawStatements(t, Trust, 1, effects...)
	} else {
		l.resource = drawStatements(t, Resource, 0, effects...)
	}
	return r, l
}

func (l *layers) add(layer Layer, statement string) {
	text := [...]*string{&l.identity, &l.resource, &l.trust, &l.boundary, &l.session}[layer]
	*text = strings.TrimPrefix(*text+","+statement, ",")
}

func checkNotWider(t *rapid.T, r Request, before, after layers) {
	if Evaluate(r, after.parse(t)).Effect == Allowed && Evaluate(r, before.parse(t)).Effect != Allowed {
		t.Fatalf("%+v\nis refused by %+v\nbut allowed by %+v", r, before, after)
	}
}

func TestDenyNeverWidensAccess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, before := drawCase(t, "Allow", "Allow", "Deny")
		for layer, kind := range [...]Kind{Identity, Resource, Trust, Identity, Identity} {
			if kind != Identity && (kind == Trust) != (before.trust != "") {
				continue
			}
			after := before
			after.add(Layer(layer), drawStatement(t, kind, "Deny"))
			checkNotWider(t, r, before, after)
		}
	})
}

func TestBoundaryNeverWidensAccess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, after := drawCase(t, "Allow", "Allow", "Deny")
		after.boundary = drawStatements(t, Identity, 1, "Allow", "Allow", "Deny")
		before := after
		before.boundary = ""
		checkNotWider(t, r, before, after)
	})
}

func TestSessionPolicyNeverWidensAccess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, after := drawCase(t, "Allow", "Allow", "Deny")
		after.session = drawStatements(t, Identity, 1, "Allow", "Allow", "Deny")
		before := after
		before.session = ""
		if r.Principal.Kind == FederatedUser {
			// With no session policy it may do nothing, so its limit is its user's access.
			before.session = allowAll
		}
		checkNotWider(t, r, before, after)
	})
}

func TestSuggestedStatementsAllowTheRequest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, l := drawCase(t, "Allow")
		why := Explain(r, l.parse(t))
		var layer Layer
		for line := range strings.Lines(why) {
			for candidate := range layerCount {
				if strings.HasPrefix(line, "No "+candidate.String()) {
					layer = candidate
				}
			}
			if strings.HasPrefix(line, "    {") {
				l.add(layer, line)
			}
		}
		if p := l.parse(t); Evaluate(r, p).Effect != Allowed {
			t.Fatalf("after following\n%s\nit says\n%s", why, Explain(r, p))
		}
	})
}

func TestWildcardsAgreeWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringOfN(rapid.SampledFrom([]rune("aé*?")), 0, 6, -1).Draw(t, "pattern")
		expr := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
		g := newGlob(pattern)
		for texts := []string{""}; len([]rune(texts[0])) < 5; texts = slices.Concat(texts[1:], []string{texts[0] + "a", texts[0] + "é", texts[0] + "*"}) {
			if got := g.matches(texts[0]); got != expr.MatchString(texts[0]) {
				t.Fatalf("%q against %q: got %v", pattern, texts[0], got)
			}
		}
	})
}
