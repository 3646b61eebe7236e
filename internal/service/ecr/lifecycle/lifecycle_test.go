package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
)

// policyOf makes a rule of each selection, in order of priority.
func policyOf(selections ...string) string {
	var rules []string
	for i, s := range selections {
		rules = append(rules, fmt.Sprintf(`{"rulePriority":%d,"selection":{%s},"action":{"type":"expire"}}`, i+1, s))
	}
	return `{"rules":[` + strings.Join(rules, ",") + `]}`
}

func keep(n int) string { return fmt.Sprintf(`,"countType":"imageCountMoreThan","countNumber":%d`, n) }

func days(n int) string {
	return fmt.Sprintf(`,"countType":"sinceImagePushed","countUnit":"days","countNumber":%d`, n)
}

const (
	all     = `"tagStatus":"any"`
	bare    = `"tagStatus":"untagged"`
	withTag = `"tagStatus":"tagged"`
)

func TestExpired(t *testing.T) {
	now := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	image := func(name digest.Digest, daysOld int, tags ...string) Image {
		return Image{Digest: name, Tags: tags, Pushed: now.AddDate(0, 0, -daysOld)}
	}
	listed := func(img Image, indexes ...digest.Digest) Image { img.Indexes = indexes; return img }
	about := func(img Image, subject digest.Digest) Image { img.Subject = subject; return img }
	for name, c := range map[string]struct {
		policy string
		images []Image
		want   []digest.Digest
	}{
		"by age":   {policyOf(bare + days(14)), []Image{image("a", 15), image("b", 14), image("c", 15, "v1")}, []digest.Digest{"a"}},
		"by count": {policyOf(all + keep(2)), []Image{image("a", 1), image("b", 3, "x"), image("c", 2)}, []digest.Digest{"b"}},
		"an earlier rule protects what it selects": {
			policyOf(withTag+`,"tagPatternList":["prod*"]`+keep(1), withTag+`,"tagPrefixList":["beta"]`+keep(1)),
			[]Image{image("a", 10, "beta-1", "prod-1"), image("b", 9, "beta-2", "prod-2"), image("c", 8, "beta-3")}, []digest.Digest{"a"},
		},
		"a later rule still counts those": {
			policyOf(withTag+`,"tagPrefixList":["alpha"]`+keep(1), all+keep(1)),
			[]Image{image("a", 1, "alpha"), image("b", 2), image("c", 3, "beta")}, []digest.Digest{"b", "c"},
		},
		"every prefix must match": {
			policyOf(withTag + `,"tagPrefixList":["alpha","beta"]` + days(5)),
			[]Image{image("a", 12, "alpha-1"), image("b", 11, "beta-1"), image("c", 10, "alpha-2", "beta-2")}, []digest.Digest{"c"},
		},
		"an index keeps its images": {
			policyOf(bare + days(1)),
			[]Image{listed(image("a", 5), "i"), image("i", 5, "v1"), listed(image("b", 5), "j"), image("j", 5)}, []digest.Digest{"b", "j"},
		},
		"an artifact follows its subject": {
			policyOf(bare + days(1)),
			[]Image{about(image("s", 5), "a"), image("a", 5, "v1"), about(image("t", 0), "b"), image("b", 5)}, []digest.Digest{"b", "t"},
		},
		"a push under way is spared": {policyOf(bare + keep(1)), []Image{image("a", 0), image("b", 0), image("c", 1)}, []digest.Digest{"c"}},
	} {
		p, err := Parse(c.policy)
		if got := slices.Sorted(slices.Values(p.Expired(c.images, now))); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{`:                                      "not JSON",
		`[]`:                                     "cannot be this array",
		`{"rules":[]}`:                           "1 to 50 rules",
		`{"rule":[]}`:                            `unknown field "rule"`,
		strings.Repeat(" ", 40000):               "longer than",
		policyOf(withTag + keep(1)):              "either tagPrefixList or tagPatternList",
		policyOf(bare + keep(0)):                 "countNumber",
		policyOf(`"tagStatus":"some"` + keep(1)): "tagStatus must be",
		policyOf(bare + `,"tagPrefixList":["a"]` + keep(1)):                   "need tagStatus tagged",
		policyOf(withTag + `,"tagPatternList":["*a*b*c*d*"]` + keep(1)):       "4 wildcards",
		policyOf(bare + keep(1) + `,"countUnit":"days"`):                      "takes no countUnit",
		policyOf(bare + `,"countType":"sinceImagePushed"`):                    "countUnit days",
		policyOf(bare + `,"countType":"sinceImagePulled"`):                    "archive storage class",
		policyOf(all+keep(1), bare+keep(1)):                                   "highest rulePriority",
		policyOf(bare+keep(1), bare+days(1)):                                  "rule 2: rule 1 selects the same images",
		strings.Replace(policyOf(bare+keep(3), all+keep(3)), ":2,", ":1,", 1): "same rulePriority",
		strings.Replace(policyOf(bare+keep(1)), "expire", "delete", 1):        "must be expire",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, want %q", text, err, want)
		}
	}
}

func TestTextLosesItsBOMAndLineEnds(t *testing.T) {
	want := policyOf(bare + keep(1))
	if p, err := Parse("\uFEFF" + strings.ReplaceAll(want, ",", ",\r\n  ")); err != nil || p.Text != want {
		t.Errorf("got %q, %v", p.Text, err)
	}
}

func TestMatches(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"prod", "prod"}: true, {"prod", "prod1"}: false, {"*", "x"}: true, {"a*a", "a"}: false,
		{"a*b*c", "a-b-b-c"}: true, {"*prod*", "preprod"}: true, {"v?", "v1"}: false,
	} {
		if Matches(pair[0], pair[1]) != want {
			t.Errorf("%q against %q is not %v", pair[0], pair[1], want)
		}
	}
}
