// Package pattern parses EventBridge's event patterns and matches events against them.
package pattern

import (
	"slices"
	"strings"
)

// maxCombinations is AWS's limit on the product of the lengths of a pattern's $or lists.
const maxCombinations = 1000

// Pattern is a parsed pattern, or one of the objects in it. All of its parts must match.
type Pattern struct {
	leaves  map[string]*choice
	nested  map[string]*Pattern
	eithers [][]*Pattern
}

// choice is a field's list of values and operators. One of them must match.
type choice struct {
	tests  []test
	absent bool
}

// Parse reads a pattern. Its error is an *Error.
func Parse(text string) (*Pattern, error) {
	root, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	p, c := newPattern(), compiler{combinations: 1}
	return p, c.object(p, root)
}

func newPattern() *Pattern {
	return &Pattern{leaves: map[string]*choice{}, nested: map[string]*Pattern{}}
}

func (p *Pattern) under(names []string) *Pattern {
	for _, name := range names {
		if p.nested[name] == nil {
			p.nested[name] = newPattern()
		}
		p = p.nested[name]
	}
	return p
}

type compiler struct{ combinations int }

func (c *compiler) object(p *Pattern, object *node) error {
	if len(object.children) == 0 {
		return object.errorf("empty objects are not allowed")
	}
	for _, member := range object.children {
		if err := c.member(p, member); err != nil {
			return err
		}
	}
	return nil
}

// member adds one member of an object. As on AWS, the last of two lists for one field counts.
func (c *compiler) member(p *Pattern, n *node) (err error) {
	path := strings.Split(n.key, ".")
	last := len(path) - 1
	switch {
	case n.key == "$or":
		return c.either(p, n)
	case n.kind == objectKind:
		return c.object(p.under(path), n)
	case n.kind == arrayKind:
		p.under(path[:last]).leaves[path[last]], err = parseChoice(n)
		return err
	}
	return n.errorf("%q must be an object or an array", n.key)
}

func (c *compiler) either(p *Pattern, list *node) error {
	if list.kind != arrayKind || len(list.children) < 2 {
		return list.errorf("$or takes an array of at least 2 objects")
	}
	if c.combinations *= len(list.children); c.combinations > maxCombinations {
		return list.errorf("the $or lists make more than %d combinations", maxCombinations)
	}
	branches := make([]*Pattern, len(list.children))
	for i, branch := range list.children {
		if branch.kind != objectKind {
			return branch.errorf("$or takes only objects")
		}
		branches[i] = newPattern()
		if err := c.object(branches[i], branch); err != nil {
			return err
		}
	}
	p.eithers = append(p.eithers, branches)
	return nil
}

// Matches reports whether the event matches. The parts of a nested object must all match
// in the same element of an array.
func (p *Pattern) Matches(e Event) bool { return p.matches(e.root, newPeers([]record{e.root})) }

func (p *Pattern) matches(r record, all *peers) bool {
	for name, c := range p.leaves {
		if !c.matches(r[name]) && (!c.absent || all.under(name).hasLeaf) {
			return false
		}
	}
	for name, nested := range p.nested {
		candidates := []record{nil}
		if f := r[name]; f != nil && len(f.records) > 0 {
			candidates = f.records
		}
		if !slices.ContainsFunc(candidates, func(r record) bool { return nested.matches(r, all.under(name)) }) {
			return false
		}
	}
	for _, branches := range p.eithers {
		if !slices.ContainsFunc(branches, func(branch *Pattern) bool { return branch.matches(r, all) }) {
			return false
		}
	}
	return true
}

func (c *choice) matches(f *field) bool {
	return f != nil && slices.ContainsFunc(c.tests, func(t test) bool { return slices.ContainsFunc(f.leaves, t) })
}

// peers is everything at one path, across all elements of arrays: a field is absent only if none has it.
// It remembers its answers, or a long array would take quadratic time.
type peers struct {
	records []record
	hasLeaf bool
	known   map[string]*peers
}

func newPeers(records []record) *peers { return &peers{records: records, known: map[string]*peers{}} }

func (p *peers) under(name string) *peers {
	if known := p.known[name]; known != nil {
		return known
	}
	found := newPeers(nil)
	for _, r := range p.records {
		if f := r[name]; f != nil {
			found.records = append(found.records, f.records...)
			found.hasLeaf = found.hasLeaf || len(f.leaves) > 0
		}
	}
	p.known[name] = found
	return found
}
