package policy

import "strings"

type quantifier int

const (
	singleValue quantifier = iota
	forAnyValue
	forAllValues
)

// condition is one key under one operator.
type condition struct {
	operator      string // as written
	key, lowerKey string
	quantifier    quantifier
	negated       bool
	ifExists      bool
	null          bool // the Null operator, which tests whether the key is absent
	wanted        []operand
}

// operand is one of the values that a condition lists.
type operand struct {
	template
	test func(actual string, ctx Context) bool
}

// parseOperator splits a name such as ForAllValues:StringNotLikeIfExists.
func parseOperator(name string) (c condition, op operator, ok bool) {
	c.operator = name
	if rest, found := strings.CutPrefix(name, "ForAnyValue:"); found {
		c.quantifier, name = forAnyValue, rest
	} else if rest, found := strings.CutPrefix(name, "ForAllValues:"); found {
		c.quantifier, name = forAllValues, rest
	}
	name, c.ifExists = strings.CutSuffix(name, "IfExists")
	op, ok = operators[name]
	c.negated, c.null = op.negated, name == "Null"
	return c, op, ok && (!c.null || !c.ifExists)
}

func (c *condition) holds(ctx Context) bool {
	values := ctx.keys[c.lowerKey]
	switch {
	case len(values) == 0:
		return c.holdsWithoutKey(ctx)
	case c.null:
		return c.listed("false", ctx)
	}
	// Without a set operator, a negated operator is the exact opposite of its
	// positive form, which one matching value satisfies.
	needAll := c.quantifier == forAllValues || (c.quantifier == singleValue && c.negated)
	for _, v := range values {
		if satisfied := c.listed(v, ctx) != c.negated; satisfied != needAll {
			return satisfied
		}
	}
	return needAll
}

func (c *condition) holdsWithoutKey(ctx Context) bool {
	switch {
	case c.ifExists, c.quantifier == forAllValues:
		return true
	case c.quantifier == forAnyValue:
		return false
	case c.null:
		return c.listed("true", ctx)
	default:
		return c.negated
	}
}

func (c *condition) listed(actual string, ctx Context) bool {
	for i := range c.wanted {
		if c.wanted[i].test(actual, ctx) {
			return true
		}
	}
	return false
}
