package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The sentences that IAM uses for many different faults.
const (
	syntaxErrors  = "Syntax errors in policy."
	legacyParsing = "The policy failed legacy parsing"
)

// SyntaxError says why a document is not a policy.
type SyntaxError struct {
	Message  string   // in AWS's words
	Detail   string   // what AWS leaves out; may be empty
	Path     string   // such as Statement[2].Condition.Foo; empty for the whole document
	Position Position // zero if the fault has no one place
}

// Error starts with AWS's words, which clients match on, and ends with the place.
func (e *SyntaxError) Error() string {
	var place []string
	if e.Path != "" {
		place = append(place, e.Path)
	}
	if e.Position.Line > 0 {
		place = append(place, fmt.Sprintf("line %d, column %d", e.Position.Line, e.Position.Column))
	}
	note := strings.Join(place, ", ")
	if note != "" && e.Detail != "" {
		note += ": "
	}
	return e.Message + " (" + note + e.Detail + ")"
}

func (n *node) fault(message, detail string, args ...any) error {
	return &SyntaxError{Message: message, Detail: fmt.Sprintf(detail, args...), Path: n.path(), Position: n.start}
}

// plain returns s as it is, or quoted if a terminal could take some of it for a command.
func plain(s string) string {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
