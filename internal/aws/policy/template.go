package policy

import (
	"errors"
	"regexp"
	"strings"
)

// template is a policy's text that may hold wildcards and policy variables.
type template struct {
	text   string
	glob   glob    // used if there are no pieces
	pieces []piece // nil if the text has no variable
}

// piece is plain text followed by at most one variable.
type piece struct {
	text        string
	name, lower string // of the variable; empty for ${*}, ${?} and ${$}
	fallback    string
	hasFallback bool
}

var variableSyntax = regexp.MustCompile(`^\$\{(?:([*?$])|\s*([^{}$,']*[^{}$,'\s])\s*(,\s*'((?:[^']|'')*)'\s*)?)\}`)

// parseTemplate reads ${...} as plain text unless variables is set.
func parseTemplate(text string, variables bool) (template, error) {
	if !variables || !strings.Contains(text, "${") {
		return template{text: text, glob: newGlob(text)}, nil
	}
	t := template{text: text}
	for {
		i := strings.Index(text, "${")
		if i < 0 {
			t.pieces = append(t.pieces, piece{text: text, hasFallback: true})
			return t, nil
		}
		m := variableSyntax.FindStringSubmatch(text[i:])
		if m == nil {
			return template{}, errors.New("a policy variable is written ${key} or ${key, 'default'}")
		}
		t.pieces = append(t.pieces, piece{
			text: text[:i], name: m[2], lower: strings.ToLower(m[2]),
			fallback:    m[1] + strings.ReplaceAll(m[4], "''", "'"),
			hasFallback: m[1] != "" || m[3] != "",
		})
		text = text[i+len(m[0]):]
	}
}

// value is false for a key that is absent or has several values, unless there is a default.
func (p *piece) value(ctx Context) (string, bool) {
	if values := ctx.keys[p.lower]; p.name != "" && len(values) == 1 {
		return values[0], true
	}
	return p.fallback, p.hasFallback
}

// expand fills in the variables. It is false if one has no value: such text matches nothing.
func (t *template) expand(ctx Context) (string, bool) {
	if t.pieces == nil {
		return t.text, true
	}
	var b strings.Builder
	for i := range t.pieces {
		v, ok := t.pieces[i].value(ctx)
		if !ok {
			return "", false
		}
		b.WriteString(t.pieces[i].text)
		b.WriteString(v)
	}
	return b.String(), true
}

// matches treats wildcards in a variable's value as plain text, or a caller
// could widen a policy by tagging itself "*".
func (t *template) matches(s string, ctx Context) bool {
	if t.pieces == nil {
		return t.glob.matches(s)
	}
	pattern := make([]byte, 0, 128)
	for i := range t.pieces {
		v, ok := t.pieces[i].value(ctx)
		if !ok {
			return false
		}
		pattern = appendEscaped(append(pattern, t.pieces[i].text...), v)
	}
	return matchWildcards(string(pattern), s)
}
