package pattern

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// test judges one value of a document.
type test func(value any) bool

func (s *scanner) test() (test, error) {
	switch {
	case s.keyword("IS"):
		return s.constant()
	case s.take("<="):
		return s.ordering(func(a, b float64) bool { return a <= b })
	case s.take(">="):
		return s.ordering(func(a, b float64) bool { return a >= b })
	case s.take("<"):
		return s.ordering(func(a, b float64) bool { return a < b })
	case s.take(">"):
		return s.ordering(func(a, b float64) bool { return a > b })
	case s.take("!="):
		return s.equality(false)
	case s.take("="):
		return s.equality(true)
	}
	return nil, s.fail("expected =, !=, <, <=, >, >=, IS or NOT EXISTS")
}

func (s *scanner) constant() (test, error) {
	switch {
	case s.keyword("NULL"):
		return func(value any) bool { return value == nil }, nil
	case s.keyword("TRUE"):
		return func(value any) bool { return value == true }, nil
	case s.keyword("FALSE"):
		return func(value any) bool { return value == false }, nil
	}
	return nil, s.fail("expected NULL, TRUE or FALSE")
}

func (s *scanner) ordering(holds func(value, bound float64) bool) (test, error) {
	s.skipSpace()
	before := s.rest
	bound, err := strconv.ParseFloat(s.word("+-."), 64)
	if err != nil {
		s.rest = before
		return nil, s.fail("expected a number")
	}
	return func(value any) bool {
		n, ok := number(value)
		return ok && holds(n, bound)
	}, nil
}

// equality compares strings, numbers and booleans. Nothing else is either equal or unequal.
func (s *scanner) equality(want bool) (test, error) {
	matches, err := s.comparand()
	return func(value any) bool {
		switch value := value.(type) {
		case string:
			return matches(value, false) == want
		case json.Number:
			return matches(string(value), true) == want
		case bool:
			return matches(strconv.FormatBool(value), false) == want
		}
		return false
	}, err
}

func (s *scanner) comparand() (matches func(text string, isNumber bool) bool, err error) {
	var literal string
	switch s.skipSpace(); {
	case strings.HasPrefix(s.rest, "%"):
		expression, err := s.regexp()
		return func(text string, _ bool) bool { return expression.MatchString(text) }, err
	case strings.HasPrefix(s.rest, `"`):
		if literal, err = s.quoted(); err != nil {
			return nil, err
		}
	default:
		if literal = s.word("_.-+*"); literal == "" {
			return nil, s.fail("expected a value")
		}
	}
	glob, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(literal), `\*`, ".*") + `$`)
	if err != nil {
		return nil, s.fail("the value is not valid text")
	}
	wanted, numeric := number(json.Number(literal))
	return func(text string, isNumber bool) bool {
		if isNumber && numeric {
			n, ok := number(json.Number(text))
			return ok && n == wanted
		}
		return glob.MatchString(text)
	}, nil
}

func number(value any) (float64, bool) {
	text, ok := value.(json.Number)
	n, err := text.Float64()
	return n, ok && err == nil
}
