// Package policy parses IAM policy documents and decides requests by the logic
// that AWS documents. It does no I/O and reads no clock: every fact about a
// request, the time included, comes in through its Context.
package policy

import "slices"

// Kind says where a document is attached, which decides the elements it may have.
type Kind int

// The kinds of document.
const (
	Identity Kind = iota // also permissions boundaries and session policies
	Trust
	Resource
)

// Policy is a parsed document. It never changes, so goroutines may share it.
type Policy struct {
	kind       Kind
	statements []statement
}

// Position is a place in a document. Lines and columns count from 1, in characters.
type Position struct{ Line, Column int }

type statement struct {
	sid        string
	start, end Position
	deny       bool

	actions    []action
	resources  []arnPattern // nil in a trust policy, which is about its own role
	principals []principalName
	conditions []condition

	notAction, notResource, notPrincipal bool
}

type action struct {
	text  string
	lower glob
}

// AWSPrincipals returns the ARNs and account numbers named under Principal.AWS
// or NotPrincipal.AWS, as written and once each. It leaves out "*".
func (p *Policy) AWSPrincipals() []string {
	var names []string
	for i := range p.statements {
		for _, n := range p.statements[i].principals {
			if n.kind == awsPrincipal && n.text != "*" && !slices.Contains(names, n.text) {
				names = append(names, n.text)
			}
		}
	}
	return names
}
