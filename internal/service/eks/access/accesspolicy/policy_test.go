package accesspolicy

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestScopes(t *testing.T) {
	pods := func(namespace string) Request { return Request{Verb: "list", Resource: "pods", Namespace: namespace} }
	for _, c := range []struct {
		pattern string
		request Request
		want    bool
	}{
		{"team-*", pods("team-a"), true},
		{"team-*", pods("team"), false},
		{"team-*", pods("my-team-a"), false},
		{"*-dev", pods("shop-dev"), true},
		{"team", pods("team-a"), false},
		{"*", pods("any"), true},
		{"*", pods(""), false},
		{"*", Request{Verb: "get", Path: "/metrics"}, false},
		{"*", Request{Verb: "delete", Resource: "namespaces", Namespace: "a", Name: "a"}, false},
		{"*", Request{Verb: "list", Resource: "nodes", Namespace: "a"}, false},
		{"*", Request{Verb: "list", Group: "metrics.example.com", Resource: "nodes", Namespace: "a"}, true},
		{"a", Request{Verb: "bind", Group: "rbac.authorization.k8s.io", Resource: "clusterroles", Namespace: "a"}, true},
	} {
		if got := (Grant{ClusterAdmin, Namespace, []string{c.pattern}}).Allows(c.request); got != c.want {
			t.Errorf("the scope %q allows %+v: %t, want %t", c.pattern, c.request, got, c.want)
		}
	}
}

func TestTheSmallestPolicyForARequest(t *testing.T) {
	for r, want := range map[Request]Name{
		{Verb: "get", Resource: "pods", Subresource: "log"}:                     View,
		{Verb: "get", Resource: "secrets"}:                                      AdminView,
		{Verb: "list", Group: "example.com", Resource: "pods"}:                  AdminView,
		{Verb: "create", Resource: "pods", Subresource: "exec"}:                 Edit,
		{Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "roles"}: Admin,
		{Verb: "create", Resource: "pods", Subresource: "eviction"}:             ClusterAdmin,
		{Verb: "*", Resource: "pods"}:                                           ClusterAdmin,
		{Verb: "get", Path: "/metrics"}:                                         ClusterAdmin,
	} {
		if got := Smallest(nil, r).Policy; got != want {
			t.Errorf("%+v: got %s, want %s", r, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]bool{"a": true, "dev-*": true, "*": true, "": false, "A": false, "a?b": false, "a[b]c": false, "-a": false, `a\b`: false} {
		if got := ValidPattern(pattern); got != want {
			t.Errorf("ValidPattern(%q) = %t", pattern, got)
		}
	}
}

func TestTheSuggestedGrantAllowsTheRequestAndTakesNothingAway(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	requests := rapid.Custom(func(t *rapid.T) Request {
		return Request{
			Verb:      rapid.SampledFrom([]string{"get", "create", "escalate"}).Draw(t, "verb"),
			Resource:  rapid.SampledFrom([]string{"pods", "secrets", "nodes", "namespaces"}).Draw(t, "resource"),
			Namespace: rapid.SampledFrom([]string{"", "a", "team-a", "b"}).Draw(t, "namespace"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		held := Grant{rapid.SampledFrom(Names()).Draw(t, "policy"), Namespace, []string{rapid.SampledFrom([]string{"a", "team-*"}).Draw(t, "scope")}}
		r, other := requests.Draw(t, "request"), requests.Draw(t, "other")
		after := []Grant{Smallest([]Grant{held}, r)}
		if after[0].Policy != held.Policy {
			after = append(after, held)
		}
		if !after[0].Allows(r) || held.Allows(other) && !slices.ContainsFunc(after, func(g Grant) bool { return g.Allows(other) }) {
			t.Fatalf("%+v became %+v", held, after)
		}
	})
}
