package lifecycle

import (
	"path"
	"strings"
	"testing"
	"time"
)

func FuzzParse(f *testing.F) {
	f.Add(policyOf(withTag+`,"tagPatternList":["a*b"]`+keep(1), bare+days(2), all+keep(3)), "a*b*", "axbb")
	f.Add(policyOf(withTag+`,"tagPrefixList":["a"]`+days(1<<40)), "*", "")
	f.Fuzz(func(t *testing.T, text, pattern, tag string) {
		if want, err := path.Match(pattern, tag); err == nil && !strings.ContainsAny(pattern+tag, `/\[?`) && Matches(pattern, tag) != want {
			t.Errorf("%q matches %q: want %t", pattern, tag, want)
		}
		p, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(p.Text); err != nil || again.Text != p.Text {
			t.Errorf("%q is stored as %q, which gives %v", text, p.Text, err)
		}
		now := time.Unix(1e9, 0)
		if gone := p.Expired([]Image{{Digest: "a", Tags: []string{tag}, Pushed: now.Add(-time.Hour)}}, now); len(gone) > 0 {
			t.Errorf("%s expires a repository's only image after an hour", text)
		}
	})
}
