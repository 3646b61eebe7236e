package policy

import (
	"regexp"
	"slices"
	"strings"
)

const (
	currentVersion = "2012-10-17"
	firstVersion   = "2008-10-17" // has no policy variables; assumed if Version is absent
)

type parser struct {
	kind      Kind
	variables bool
	sids      map[string]bool
}

// Parse reads a policy document. Its error is a *SyntaxError.
func Parse(document string, kind Kind) (*Policy, error) {
	root, err := readJSON(document)
	if err != nil {
		return nil, err
	}
	top, err := elements(root, "Version", "Id", "Statement")
	if err != nil {
		return nil, err
	}
	p := parser{kind: kind, sids: map[string]bool{}}
	if v := top["Version"]; v != nil {
		if v.text != currentVersion && v.text != firstVersion {
			return nil, v.fault(syntaxErrors, "the version must be %s or %s", currentVersion, firstVersion)
		}
		p.variables = v.text == currentVersion
	}
	if id := top["Id"]; id != nil && id.kind != stringNode {
		return nil, id.fault(syntaxErrors, "expected a string")
	}
	if top["Statement"] == nil || len(top["Statement"].list()) == 0 {
		return nil, root.fault(syntaxErrors, "the policy has no Statement")
	}
	statements, err := each(top["Statement"].list(), p.statement)
	if err != nil {
		return nil, err
	}
	return &Policy{kind: kind, statements: statements}, nil
}

// elements returns an object's members, and refuses any that is not known.
func elements(n *node, known ...string) (map[string]*node, error) {
	if n.kind != objectNode {
		return nil, n.fault(syntaxErrors, "expected an object")
	}
	found := make(map[string]*node, len(n.children))
	for _, c := range n.children {
		if !slices.Contains(known, c.key) {
			return nil, c.fault(syntaxErrors, "unknown element; expected one of %s", strings.Join(known, ", "))
		}
		found[c.key] = c
	}
	return found, nil
}

func each[T any](nodes []*node, parse func(*node) (T, error)) ([]T, error) {
	parsed := make([]T, len(nodes))
	for i, n := range nodes {
		var err error
		if parsed[i], err = parse(n); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// draft is a statement being read.
type draft struct {
	statement
	node     *node
	elements map[string]*node
}

func (p *parser) statement(n *node) (statement, error) {
	found, err := elements(n, "Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition")
	if err != nil {
		return statement{}, err
	}
	d := draft{statement: statement{start: n.start, end: n.end}, node: n, elements: found}
	for _, read := range []func(*draft) error{p.sid, p.effect, p.principals, p.actions, p.resources, p.conditions} {
		if err := read(&d); err != nil {
			return statement{}, err
		}
	}
	return d.statement, nil
}

// either returns the element called name or Not<name>, or nil if there is neither.
func (d *draft) either(name string) (n *node, negated bool, err error) {
	n, not := d.elements[name], d.elements["Not"+name]
	switch {
	case not == nil:
		return n, false, nil
	case n == nil:
		return not, true, nil
	default:
		return nil, false, not.fault(syntaxErrors, "a statement cannot have both %s and Not%[1]s", name)
	}
}

var sidSyntax = regexp.MustCompile(`^[0-9A-Za-z]*$`)

func (p *parser) sid(d *draft) error {
	n := d.elements["Sid"]
	switch {
	case n == nil:
		return nil
	case n.kind != stringNode:
		return n.fault(syntaxErrors, "expected a string")
	case p.kind != Resource && !sidSyntax.MatchString(n.text):
		return n.fault("Statement IDs (SID) must be alpha-numeric. Check that your input satisfies the regular expression [0-9A-Za-z]*", "")
	case n.text != "" && p.sids[n.text]:
		return n.fault("Statement IDs (SID) in a single policy must be unique.", "")
	}
	d.sid, p.sids[n.text] = n.text, true
	return nil
}

func (p *parser) effect(d *draft) error {
	n := d.elements["Effect"]
	switch {
	case n == nil:
		return d.node.fault(syntaxErrors, "the statement has no Effect")
	case n.text == "Allow" || n.text == "Deny":
		d.deny = n.text == "Deny"
		return nil
	case strings.EqualFold(n.text, "Allow") || strings.EqualFold(n.text, "Deny"):
		return n.fault(legacyParsing, "letter case matters: write Allow or Deny")
	default:
		return n.fault(syntaxErrors, "the effect must be Allow or Deny")
	}
}
