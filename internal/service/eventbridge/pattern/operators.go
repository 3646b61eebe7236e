package pattern

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// test judges one leaf of an event.
type test func(scalar) bool

func parseChoice(list *node) (*choice, error) {
	if len(list.children) == 0 {
		return nil, list.errorf("empty arrays are not allowed")
	}
	c := &choice{}
	for _, item := range list.children {
		if err := c.add(item); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *choice) add(item *node) error {
	if item.kind == arrayKind {
		return item.errorf("a value must be a string, a number, true, false, null or an operator")
	}
	if item.kind != objectKind {
		c.tests = append(c.tests, equals(item.scalar))
		return nil
	}
	op, err := onlyMember(item)
	if err != nil {
		return err
	}
	if op.key == "exists" && op.scalar == (scalar{literalKind, "false"}) {
		c.absent = true
		return nil
	}
	t, err := parseOperator(op)
	c.tests = append(c.tests, t)
	return err
}

func onlyMember(object *node) (*node, error) {
	if len(object.children) != 1 {
		return nil, object.errorf("an operator's object must have exactly one key")
	}
	return object.children[0], nil
}

func equals(want scalar) test { return func(s scalar) bool { return s == want } }

func parseOperator(op *node) (test, error) {
	switch op.key {
	case "exists":
		if op.scalar != (scalar{literalKind, "true"}) {
			return nil, op.errorf("exists takes true or false")
		}
		return func(scalar) bool { return true }, nil
	case "numeric":
		return parseNumeric(op)
	case "anything-but":
		excluded, err := parseExcluded(op)
		return func(s scalar) bool {
			return !slices.ContainsFunc(excluded, func(t test) bool { return t(s) })
		}, err
	case "prefix", "suffix":
		if op.kind == objectKind {
			return parseFolded(op)
		}
	}
	return parseText(op.key, op)
}

// parseText reads an operator that takes a string and matches only strings.
func parseText(name string, operand *node) (test, error) {
	want := operand.text
	var matches func(string) bool
	var err error
	switch name {
	case "prefix":
		matches = func(s string) bool { return strings.HasPrefix(s, want) }
	case "suffix":
		matches = func(s string) bool { return strings.HasSuffix(s, want) }
	case "equals-ignore-case":
		matches = func(s string) bool { return strings.EqualFold(s, want) }
	case "wildcard":
		matches, err = parseWildcard(operand)
	case "cidr":
		matches, err = parseCIDR(operand)
	default:
		return nil, operand.errorf("unrecognized match type %q", name)
	}
	if operand.kind != stringKind {
		return nil, operand.errorf("%s takes a string", name)
	}
	return func(s scalar) bool { return s.kind == stringKind && matches(s.text) }, err
}

// parseFolded reads {"prefix": {"equals-ignore-case": "x"}}, or the same with suffix.
func parseFolded(op *node) (test, error) {
	inner, err := onlyMember(op)
	if err != nil {
		return nil, err
	}
	if inner.key != "equals-ignore-case" {
		return nil, inner.errorf("%s takes a string or equals-ignore-case, not %q", op.key, inner.key)
	}
	inner.text = strings.ToLower(inner.text)
	exact, err := parseText(op.key, inner)
	return func(s scalar) bool { return exact(scalar{s.kind, strings.ToLower(s.text)}) }, err
}

func parseExcluded(op *node) ([]test, error) {
	operand, parse := op, parseExcludedValue
	if op.kind == objectKind {
		var err error
		if operand, err = onlyMember(op); err != nil {
			return nil, err
		}
		if !slices.Contains([]string{"prefix", "suffix", "equals-ignore-case", "wildcard"}, operand.key) {
			return nil, operand.errorf("anything-but cannot hold %q", operand.key)
		}
		parse = func(n *node) (test, error) { return parseText(operand.key, n) }
	}
	items := []*node{operand}
	if operand.kind == arrayKind {
		if items = operand.children; len(items) == 0 {
			return nil, operand.errorf("empty arrays are not allowed")
		}
	}
	tests := make([]test, len(items))
	for i, item := range items {
		if item.kind != items[0].kind {
			return nil, item.errorf("anything-but takes all strings or all numbers")
		}
		var err error
		if tests[i], err = parse(item); err != nil {
			return nil, err
		}
	}
	return tests, nil
}

func parseExcludedValue(n *node) (test, error) {
	switch n.kind {
	case stringKind:
		return equals(n.scalar), nil
	case numberKind:
		return parseComparison("=", n)
	}
	return nil, n.errorf("anything-but takes strings or numbers")
}

// parseNumeric reads one comparison, or a lower bound and then an upper one.
func parseNumeric(op *node) (test, error) {
	terms := op.children
	if op.kind != arrayKind || len(terms) != 2 && len(terms) != 4 {
		return nil, op.errorf(`numeric takes an array such as [">", 0] or [">", 0, "<=", 5]`)
	}
	first, err := parseComparison(terms[0].text, terms[1])
	if err != nil || len(terms) == 2 {
		return first, err
	}
	second, err := parseComparison(terms[2].text, terms[3])
	if err != nil {
		return nil, err
	}
	if terms[0].text[0] != '>' || terms[2].text[0] != '<' {
		return nil, op.errorf("a numeric range has > or >= first, and < or <= second")
	}
	bottom, _ := terms[1].number()
	if top, _ := terms[3].number(); bottom >= top {
		return nil, terms[3].errorf("the bottom of a range must be less than its top")
	}
	return func(s scalar) bool { return first(s) && second(s) }, nil
}

var comparisons = map[string]func(a, b float64) bool{
	"=":  func(a, b float64) bool { return a == b },
	"<":  func(a, b float64) bool { return a < b },
	"<=": func(a, b float64) bool { return a <= b },
	">":  func(a, b float64) bool { return a > b },
	">=": func(a, b float64) bool { return a >= b },
}

func parseComparison(name string, operand *node) (test, error) {
	compare := comparisons[name]
	if compare == nil {
		return nil, operand.errorf("unrecognized numeric operator %q before the value", name)
	}
	bound, ok := operand.number()
	if !ok {
		return nil, operand.errorf("the value of %s must be a number", name)
	}
	return func(s scalar) bool {
		n, ok := s.number()
		return ok && compare(n, bound)
	}, nil
}

func (s scalar) number() (float64, bool) {
	if s.kind != numberKind {
		return 0, false
	}
	n, err := strconv.ParseFloat(s.text, 64)
	return n, err == nil
}

func parseCIDR(operand *node) (func(string) bool, error) {
	block, err := netip.ParsePrefix(operand.text)
	if err != nil {
		return nil, operand.errorf("%q is not a CIDR block", operand.text)
	}
	return func(s string) bool {
		address, err := netip.ParseAddr(s)
		return err == nil && block.Contains(address)
	}, nil
}
