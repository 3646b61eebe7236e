package template

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// predicates are the functions of conditions and rules.
var predicates = map[string]func(values []any) (bool, error){
	"Fn::Equals": func(values []any) (bool, error) { return Equal(values[0], values[1]), nil },
	"Fn::And": func(values []any) (bool, error) {
		n, err := countTrue(values)
		return n == len(values), err
	},
	"Fn::Or": func(values []any) (bool, error) {
		n, err := countTrue(values)
		return n > 0, err
	},
	"Fn::Not": func(values []any) (bool, error) {
		n, err := countTrue(values)
		return n == 0, err
	},
	"Fn::Contains":         func(values []any) (bool, error) { return eachIn([]any{values[1]}, values[0]) },
	"Fn::EachMemberEquals": func(values []any) (bool, error) { return eachIn(values[0], []any{values[1]}) },
	"Fn::EachMemberIn":     func(values []any) (bool, error) { return eachIn(values[0], values[1]) },
}

func countTrue(values []any) (n int, err error) {
	for _, value := range values {
		switch text, _ := Text(value); text {
		case "true":
			n++
		case "false":
		default:
			return 0, formatError("Conditions can only be boolean operations on parameters and other conditions")
		}
	}
	return n, nil
}

func eachIn(members, allowed any) (bool, error) {
	these, isList := textList(members)
	those, alsoList := textList(allowed)
	if !isList || !alsoList {
		return false, functionError("A rule's function was not given the lists and strings that it takes.")
	}
	slices.Sort(those)
	return !slices.ContainsFunc(these, func(member string) bool {
		_, found := slices.BinarySearch(those, member)
		return !found
	}), nil
}

func (e *evaluator) truth(expression any) (bool, error) {
	value, err := e.value(expression)
	if err != nil {
		return false, err
	}
	n, err := countTrue([]any{value})
	return n == 1, err
}

// condition decides a declared condition once. Bind decides them all, so later calls only read.
func (e *evaluator) condition(named any) (bool, error) {
	name, _ := Text(named)
	if holds, decided := e.holds[name]; decided {
		return holds, nil
	}
	holds, err := e.truth(e.conditions[name])
	e.holds[name] = holds
	return holds, err
}

// rule is one entry of the Rules section.
type rule struct {
	when         any // nil if it always applies
	assertions   []any
	descriptions []string
}

func readRule(path string, value any) (rule, error) {
	r := newReader(path, value, "RuleCondition", "Assertions")
	read := rule{when: r.members["RuleCondition"]}
	assertions, ok := r.members["Assertions"].([]any)
	if !ok {
		r.fail("needs a list of Assertions")
	}
	for _, value := range assertions {
		a := newReader(path+"/Assertions", value, "Assert", "AssertDescription")
		read.assertions, read.descriptions = append(read.assertions, a.members["Assert"]), append(read.descriptions, a.text("AssertDescription"))
		r.keep(a.err)
	}
	return read, r.err
}

func (r rule) expressions() []any { return append([]any{r.when}, r.assertions...) }

func (r rule) check(e *evaluator) error {
	if r.when != nil {
		if applies, err := e.truth(r.when); err != nil || !applies {
			return err
		}
	}
	for i, assertion := range r.assertions {
		if holds, err := e.truth(assertion); err != nil {
			return err
		} else if !holds {
			return api.InvalidParameter.Errorf("Parameter validation failed: assertion error%.1000s", prefixed(": ", r.descriptions[i]))
		}
	}
	return nil
}
