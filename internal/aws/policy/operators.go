package policy

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

type operator struct {
	parse   operandParser
	negated bool
}

// operandParser reads a listed value once, when the policy is parsed.
type operandParser func(text string, variables bool) (operand, error)

// The results of a comparison.
const (
	less    = -1
	equal   = 0
	greater = 1
)

var operators = map[string]operator{
	"StringEquals":              {parse: stringOperand(sameString)},
	"StringNotEquals":           {parse: stringOperand(sameString), negated: true},
	"StringEqualsIgnoreCase":    {parse: stringOperand(strings.EqualFold)},
	"StringNotEqualsIgnoreCase": {parse: stringOperand(strings.EqualFold), negated: true},
	"StringLike":                {parse: likeOperand},
	"StringNotLike":             {parse: likeOperand, negated: true},
	"NumericEquals":             {parse: numberOperand(equal)},
	"NumericNotEquals":          {parse: numberOperand(equal), negated: true},
	"NumericLessThan":           {parse: numberOperand(less)},
	"NumericLessThanEquals":     {parse: numberOperand(less, equal)},
	"NumericGreaterThan":        {parse: numberOperand(greater)},
	"NumericGreaterThanEquals":  {parse: numberOperand(greater, equal)},
	"DateEquals":                {parse: dateOperand(equal)},
	"DateNotEquals":             {parse: dateOperand(equal), negated: true},
	"DateLessThan":              {parse: dateOperand(less)},
	"DateLessThanEquals":        {parse: dateOperand(less, equal)},
	"DateGreaterThan":           {parse: dateOperand(greater)},
	"DateGreaterThanEquals":     {parse: dateOperand(greater, equal)},
	"Bool":                      {parse: boolOperand},
	"Null":                      {parse: boolOperand},
	"BinaryEquals":              {parse: binaryOperand},
	"IpAddress":                 {parse: addressOperand},
	"NotIpAddress":              {parse: addressOperand, negated: true},
	// AWS gives the Equals and Like forms of the ARN operators one meaning.
	"ArnEquals":    {parse: arnOperand},
	"ArnLike":      {parse: arnOperand},
	"ArnNotEquals": {parse: arnOperand, negated: true},
	"ArnNotLike":   {parse: arnOperand, negated: true},
}

func sameString(a, b string) bool { return a == b }

func stringOperand(same func(a, b string) bool) operandParser {
	return func(text string, variables bool) (operand, error) {
		t, err := parseTemplate(text, variables)
		return operand{t, func(actual string, ctx Context) bool {
			want, ok := t.expand(ctx)
			return ok && same(want, actual)
		}}, err
	}
}

func likeOperand(text string, variables bool) (operand, error) {
	t, err := parseTemplate(text, variables)
	return operand{t, t.matches}, err
}

func boolOperand(text string, variables bool) (operand, error) {
	o, err := stringOperand(strings.EqualFold)(text, variables)
	if err == nil && o.pieces == nil && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		err = errors.New("it must be true or false")
	}
	return o, err
}

func arnOperand(text string, variables bool) (operand, error) {
	p, err := parseARNPattern(text, variables)
	if err == nil && p.fields == nil && p.whole.pieces == nil && !strings.Contains(text, "*") {
		err = errors.New("it must be an ARN")
	}
	return operand{p.whole, func(actual string, ctx Context) bool {
		a := split(actual)
		return p.matches(&a, ctx)
	}}, err
}

func numberOperand(accept ...int) operandParser {
	return orderedOperand(parseNumber, cmp.Compare[float64], accept, "it must be a number")
}

func dateOperand(accept ...int) operandParser {
	return orderedOperand(parseDate, time.Time.Compare, accept, "it must be an ISO 8601 date or seconds since 1970")
}

func orderedOperand[T any](parse func(string) (T, bool), compare func(a, b T) int, accept []int, rule string) operandParser {
	return func(text string, _ bool) (operand, error) {
		want, ok := parse(text)
		if !ok {
			return operand{}, errors.New(rule)
		}
		return operand{template{text: text}, func(actual string, _ Context) bool {
			got, ok := parse(actual)
			return ok && slices.Contains(accept, compare(got, want))
		}}, nil
	}
}

func parseNumber(s string) (float64, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) && !strings.ContainsAny(s, "xX_")
}

var dateLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly, "2006-01", "2006",
}

func parseDate(s string) (time.Time, bool) {
	if seconds, err := strconv.ParseInt(s, 10, 48); err == nil && len(s) != len("2006") {
		return time.Unix(seconds, 0), true
	}
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func binaryOperand(text string, _ bool) (operand, error) {
	want, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return operand{}, errors.New("it must be base64")
	}
	return operand{template{text: text}, func(actual string, _ Context) bool {
		got, err := base64.StdEncoding.DecodeString(actual)
		return err == nil && bytes.Equal(got, want)
	}}, nil
}

func addressOperand(text string, _ bool) (operand, error) {
	network, err := netip.ParsePrefix(text)
	if err != nil {
		addr, err := netip.ParseAddr(text)
		if err != nil {
			return operand{}, errors.New("it must be an IP address or a CIDR block")
		}
		network = netip.PrefixFrom(addr, addr.BitLen())
	}
	return operand{template{text: text}, func(actual string, _ Context) bool {
		addr, err := netip.ParseAddr(actual)
		return err == nil && network.Contains(addr.Unmap())
	}}, nil
}
