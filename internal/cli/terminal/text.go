// Package terminal writes for a person: progress by steps, and text that cannot steer their terminal.
package terminal

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Text spells out whatever a terminal would act on instead of showing, except newlines and tabs.
// It uses JSON's escapes, so a JSON document keeps its meaning.
func Text(s string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r) // a byte that is not UTF-8 arrives as U+FFFD
		}
	}
	return b.String()
}

// Line is Text for what must stay within one line or one cell of a table.
func Line(s string) string { return strings.Join(strings.Fields(Text(s)), " ") }

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_/.:@%+,-]+$`)

// ShellWord quotes s, if need be, so that a POSIX shell reads it as one word with no expansion.
func ShellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
