// Package terminal writes for a person: progress by steps, and text that cannot steer their terminal.
package terminal

import (
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/visible"
)

// Text spells out whatever a terminal would act on instead of showing, except newlines and tabs.
func Text(s string) string { return visible.Text(s) }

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
