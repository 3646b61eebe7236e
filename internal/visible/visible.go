// Package visible makes a user's text show as what it is, in a terminal or on a page.
package visible

import (
	"fmt"
	"strings"
	"unicode"
)

// Text spells out whatever a display would act on instead of showing, except newlines and tabs.
// It uses JSON's escapes, so a JSON document keeps its meaning.
func Text(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r) // a byte that is not UTF-8 arrives as U+FFFD
		}
	}
	return b.String()
}
