package policy

import "strings"

// The colon-separated fields of an ARN.
const (
	schemeField = iota
	partitionField
	serviceField
	regionField
	accountField
	resourceField
	fieldCount
)

// splitARN is a request's ARN. It is not valid if it has too few fields, as "*" has.
type splitARN struct {
	text   string
	fields [fieldCount]string
	valid  bool
}

func split(text string) splitARN {
	a := splitARN{text: text}
	for i := range resourceField {
		if a.fields[i], text, a.valid = strings.Cut(text, ":"); !a.valid {
			return a
		}
	}
	a.fields[resourceField] = text
	return a
}

// arnPattern matches an ARN field by field, so that a wildcard in the Region
// cannot swallow the account.
type arnPattern struct {
	whole  template
	fields []template // nil if the text has no colon of its own, as in "*" or "${aws:SourceArn}"
}

// parseARNPattern completes a short ARN with wildcards, as IAM does.
func parseARNPattern(text string, variables bool) (arnPattern, error) {
	whole, err := parseTemplate(text, variables)
	fields := splitPattern(text)
	if err != nil || len(fields) == 1 {
		return arnPattern{whole: whole}, err
	}
	p := arnPattern{whole: whole, fields: make([]template, fieldCount)}
	for i := range p.fields {
		field := "*"
		if i < len(fields) {
			field = fields[i]
		}
		if p.fields[i], err = parseTemplate(field, variables); err != nil {
			return arnPattern{}, err
		}
	}
	return p, nil
}

// splitPattern cuts at the first five colons that are outside a variable.
func splitPattern(text string) []string {
	var fields []string
	start, inVariable := 0, false
	for i := 0; i < len(text) && len(fields) < resourceField; i++ {
		switch {
		case strings.HasPrefix(text[i:], "${"):
			inVariable = true
		case text[i] == '}':
			inVariable = false
		case text[i] == ':' && !inVariable:
			fields, start = append(fields, text[start:i]), i+1
		}
	}
	return append(fields, text[start:])
}

func (p *arnPattern) matches(a *splitARN, ctx Context) bool {
	if p.fields == nil {
		return p.whole.matches(a.text, ctx)
	}
	if !a.valid {
		return false
	}
	// Last field first: it is the one most likely to differ.
	for i := resourceField; i >= 0; i-- {
		if !p.fields[i].matches(a.fields[i], ctx) {
			return false
		}
	}
	return true
}
