// Package lazy puts off compiling a regular expression until it is used.
//
// A long counted repeat, such as {1,256}, takes milliseconds and megabytes to compile. As a package
// variable it would cost that in every pause process, machine supervisor and `slipway token`.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns its compiled expression.
type Pattern func() *regexp.Regexp

// Regexp is regexp.MustCompile, on first use.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// MatchString reports whether s holds a match.
func (p Pattern) MatchString(s string) bool { return p().MatchString(s) }

func (p Pattern) String() string { return p().String() }
