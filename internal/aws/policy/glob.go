package policy

import (
	"strings"
	"unicode/utf8"
)

// escape makes the next byte of a wildcard pattern literal. It cannot occur in
// UTF-8, so a policy's own text never holds one.
const escape = 0xFF

// glob is a wildcard pattern cut at its first wildcard, because most patterns
// have none or can be ruled out by how they start.
type glob struct{ prefix, rest string }

func newGlob(pattern string) glob {
	if i := strings.IndexAny(pattern, "*?"); i >= 0 {
		return glob{pattern[:i], pattern[i:]}
	}
	return glob{prefix: pattern}
}

func (g *glob) matches(s string) bool {
	if g.rest == "" {
		return s == g.prefix
	}
	return strings.HasPrefix(s, g.prefix) && matchWildcards(g.rest, s[len(g.prefix):])
}

// matchWildcards lets * stand for any run of characters and ? for one. It only
// ever goes back to the latest *, which bounds the work by len(pattern)*len(s).
func matchWildcards(pattern, s string) bool {
	p, i := 0, 0
	afterStar, retry := -1, 0
	for i < len(s) {
		if p < len(pattern) {
			switch c := pattern[p]; {
			case c == '*' && p == len(pattern)-1:
				return true
			case c == '*':
				p++
				afterStar, retry = p, i
				continue
			case c == '?':
				p, i = p+1, i+runeLen(s[i:])
				continue
			case c == escape && pattern[p+1] == s[i]:
				p, i = p+2, i+1
				continue
			case c != escape && c == s[i]:
				p, i = p+1, i+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		retry += runeLen(s[retry:])
		p, i = afterStar, retry
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

func runeLen(s string) int {
	_, n := utf8.DecodeRuneInString(s)
	return n
}

func appendEscaped(pattern []byte, literal string) []byte {
	for i := range len(literal) {
		if c := literal[i]; c == '*' || c == '?' || c == escape {
			pattern = append(pattern, escape)
		}
		pattern = append(pattern, literal[i])
	}
	return pattern
}
