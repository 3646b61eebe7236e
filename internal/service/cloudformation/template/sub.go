package template

import "strings"

// part is a stretch of Fn::Sub's string: literal text, or the name of a variable.
type part struct {
	text     string
	variable bool
}

// call is the function that a variable stands for, unless Fn::Sub is given a value for it.
func (p part) call() any {
	if strings.Contains(p.text, ".") {
		return map[string]any{"Fn::GetAtt": p.text}
	}
	return map[string]any{"Ref": p.text}
}

func substitutionOf(argument any) (parts []part, variables map[string]any, err error) {
	ok := true
	if list, isList := argument.([]any); isList && len(list) == 2 {
		argument = list[0]
		variables, ok = list[1].(map[string]any)
	}
	rest, isText := Text(argument)
	if !ok || !isText {
		return nil, nil, functionError("Fn::Sub takes a string, or a list of a string and a map of values.")
	}
	for {
		before, after, opens := strings.Cut(rest, "${")
		if escaped, ok := strings.CutPrefix(after, "!"); ok {
			parts, rest = append(parts, part{text: before + "${"}), escaped
			continue
		}
		name, after, closes := strings.Cut(after, "}")
		if !opens || !closes {
			return append(parts, part{text: rest}), variables, nil
		}
		parts, rest = append(parts, part{text: before}, part{strings.TrimSpace(name), true}), after
	}
}

func (e *evaluator) sub(argument any) (any, error) {
	parts, variables, err := substitutionOf(argument)
	if err != nil {
		return nil, err
	}
	given := make(map[string]any, len(variables))
	for _, name := range keys(variables) {
		if given[name], err = e.value(variables[name]); err != nil {
			return nil, err
		}
	}
	pieces := make([]any, len(parts))
	for i, p := range parts {
		switch value, isGiven := given[p.text]; {
		case !p.variable:
			pieces[i] = p.text
		case isGiven:
			pieces[i] = value
		default:
			if pieces[i], err = e.value(p.call()); err != nil {
				return nil, err
			}
		}
		if pieces[i] == (noValue{}) {
			pieces[i] = ""
		}
		if _, ok := Text(pieces[i]); !ok && pieces[i] != (Unknown{}) {
			return nil, functionError("variable %s in Fn::Sub expression does not resolve to a string", p.text)
		}
	}
	if !Known(pieces) {
		return Unknown{}, nil
	}
	return e.join("", pieces)
}
