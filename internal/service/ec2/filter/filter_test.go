package filter

import (
	"slices"
	"strings"
	"testing"
)

func TestWildcards(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"web", "web", true}, {"web", "Web", false}, {"web", "webs", false}, {"", "", true},
		{"*", "", true}, {"w*b", "wb", true}, {"*-*-a", "x-y-z-a", true}, {"w*b", "webs", false},
		{"prod?", "prod", true}, {"prod?", "prodé", true}, {"prod?", "prod12", false},
		{`a\*`, "a*", true}, {`a\*`, "ab", false}, {`a\\*`, `a\b`, true}, {`a\`, `a\`, true},
		{"a.c", "abc", false}, {"%*", "abc", false},
		{strings.Repeat("*a", 120) + "b", strings.Repeat("a", 255), false},
	} {
		if got := matches(c.pattern, c.text); got != c.want {
			t.Errorf("%q against %q: got %v", c.pattern, c.text, got)
		}
	}
}

func TestValuesAreAlternativesAndFiltersAreNot(t *testing.T) {
	resource := Attributes{"state": {"up"}, "group": {"a", "b"}}
	if !Match([]Filter{{"state", []string{"down", "up"}}, {"group", []string{"b"}}}, resource) {
		t.Error("one matching value in each filter did not select")
	}
	if Match([]Filter{{"state", []string{"up"}}, {"tag:Name", []string{"*"}}}, resource) {
		t.Error("* matched an absent attribute")
	}
}

func TestCheck(t *testing.T) {
	plain, taggable := Attributes{"state": nil}, Attributes{"tag-key": nil}
	if err := Check([]Filter{{Name: "tag:Name"}}, taggable); err != nil {
		t.Error(err)
	}
	for want, filters := range map[string][]Filter{
		"'tag:Name'":        {{Name: "tag:Name"}},
		"takes state":       {{Name: "colour"}},
		"50 filters":        slices.Repeat([]Filter{{Name: "state"}}, 51),
		"200 filter values": {{"state", make([]string, 201)}},
		"255 characters":    {{"state", []string{strings.Repeat("x", 256)}}},
	} {
		if err := Check(filters, plain); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
