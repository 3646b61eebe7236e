// Package pattern is CloudWatch Logs' filter patterns: terms, regular expressions and JSON conditions.
package pattern

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLength  = 1024
	maxRegexps = 2
)

// ErrSpaceDelimited reports a pattern of the form [a, b], which AWS has and this package does not.
var ErrSpaceDelimited = errors.New("the pattern is space-delimited")

// SyntaxError says what is wrong with a pattern, and where.
type SyntaxError struct {
	Position int // of the character, from 1
	Problem  string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at position %d", e.Problem, e.Position) }

// Pattern reports whether a message matches.
type Pattern func(message []byte) bool

// Parse compiles a pattern. An empty one matches everything.
func Parse(text string) (Pattern, error) {
	if utf8.RuneCountInString(text) > maxLength {
		return nil, &SyntaxError{maxLength + 1, fmt.Sprintf("the pattern passes %d characters", maxLength)}
	}
	s := &scanner{text: text, rest: strings.TrimPrefix(text, "\uFEFF")}
	switch {
	case s.take("{"):
		return s.jsonPattern()
	case s.take("["):
		return nil, ErrSpaceDelimited
	}
	return s.terms()
}

type scanner struct {
	text, rest string
	regexps    int
}

func (s *scanner) fail(format string, args ...any) error {
	return &SyntaxError{utf8.RuneCountInString(s.text[:len(s.text)-len(s.rest)]) + 1, fmt.Sprintf(format, args...)}
}

func (s *scanner) skipSpace() { s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace) }

func (s *scanner) ended() bool {
	s.skipSpace()
	return s.rest == ""
}

// take consumes a token if it comes next, after any space.
func (s *scanner) take(token string) bool {
	s.skipSpace()
	return s.takeHere(token)
}

func (s *scanner) takeHere(token string) (ok bool) {
	s.rest, ok = strings.CutPrefix(s.rest, token)
	return ok
}

// word consumes letters, digits and the other characters.
func (s *scanner) word(others string) string {
	rest := strings.TrimLeftFunc(s.rest, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(others, r) })
	word := s.rest[:len(s.rest)-len(rest)]
	s.rest = rest
	return word
}

// quoted consumes a text in the quotes that come next. A backslash escapes a quote or itself.
func (s *scanner) quoted() (string, error) {
	var text []byte
	for i, quote := 1, s.rest[0]; i < len(s.rest); i++ {
		if s.rest[i] == quote {
			s.rest = s.rest[i+1:]
			return string(text), nil
		}
		if s.rest[i] == '\\' && i+1 < len(s.rest) && (s.rest[i+1] == quote || s.rest[i+1] == '\\') {
			i++
		}
		text = append(text, s.rest[i])
	}
	return "", s.fail("this quote is never closed")
}

// regexp consumes the %expression% that comes next.
func (s *scanner) regexp() (*regexp.Regexp, error) {
	expression, rest, closed := strings.Cut(s.rest[1:], "%")
	if !closed || expression == "" {
		return nil, s.fail("expected a regular expression between two %% signs")
	}
	if s.regexps++; s.regexps > maxRegexps {
		return nil, s.fail("a pattern can have only %d regular expressions, and another starts", maxRegexps)
	}
	if i := strings.IndexAny(expression, "()"); i >= 0 {
		s.rest = s.rest[1+i:]
		return nil, s.fail("a regular expression cannot have parentheses, as")
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, s.fail("%v,", err)
	}
	s.rest = rest
	return compiled, nil
}

// terms parses what must be there, -what must not, and ?alternatives. As on AWS, alternatives count only on their own.
func (s *scanner) terms() (Pattern, error) {
	var all, alternatives []Pattern
	for !s.ended() {
		optional := s.takeHere("?")
		excluded := !optional && s.take("-")
		term, err := s.term()
		if err != nil {
			return nil, err
		}
		if optional {
			alternatives = append(alternatives, term)
		} else {
			all = append(all, func(message []byte) bool { return term(message) != excluded })
		}
	}
	return func(message []byte) bool {
		if len(all) == 0 && len(alternatives) > 0 {
			return slices.ContainsFunc(alternatives, func(p Pattern) bool { return p(message) })
		}
		return !slices.ContainsFunc(all, func(p Pattern) bool { return !p(message) })
	}, nil
}

func (s *scanner) term() (Pattern, error) {
	if s.ended() {
		return nil, s.fail("expected a term")
	}
	switch s.rest[0] {
	case '%':
		expression, err := s.regexp()
		if err != nil {
			return nil, err
		}
		return expression.Match, nil
	case '"':
		phrase, err := s.quoted()
		return containing(phrase), err
	}
	word := s.word("_.-")
	if next, _ := utf8.DecodeRuneInString(s.rest); s.rest != "" && !unicode.IsSpace(next) {
		return nil, s.fail("a term needs double quotes around it to hold the %q", next)
	}
	return containing(word), nil
}

func containing(text string) Pattern {
	wanted := []byte(text)
	return func(message []byte) bool { return bytes.Contains(message, wanted) }
}
