package wire

import (
	"bytes"
	"slices"
	"strconv"
)

// Limits on a request, far above what any AWS quota allows.
const (
	maxDepth  = 32
	maxItems  = 10_000  // in one list or map
	maxValues = 100_000 // in the whole request
)

type nodeKind int

const (
	nullNode nodeKind = iota
	textNode          // from a URL or a form, where values have no type
	stringNode
	numberNode
	boolNode
	arrayNode
	objectNode
)

// node is a value of a request, parsed but not yet matched to a schema. Every
// protocol yields the same tree, so that one decoder holds all the rules.
type node struct {
	kind     nodeKind
	text     string
	name     string
	parent   *node
	children []*node
	byName   map[string]*node
}

// add appends a child. An array's children have no use for the name.
func (n *node) add(name string) *node {
	child := &node{name: name, parent: n}
	n.children = append(n.children, child)
	if n.kind == objectNode {
		if n.byName == nil {
			n.byName = map[string]*node{}
		}
		n.byName[name] = child
	}
	return child
}

func (n *node) setText(text string) { n.kind, n.text = textNode, text }

// isBlank reports a bare "Name=", a form's way to send an empty collection.
func (n *node) isBlank() bool { return n.kind == textNode && n.text == "" }

func (n *node) isEmpty() bool { return n.text == "" && len(n.children) == 0 }

func (n *node) path() string {
	switch {
	case n.parent == nil:
		return "The request body"
	case n.parent.kind == arrayNode:
		return n.parent.path() + "[" + strconv.Itoa(slices.Index(n.parent.children, n)) + "]"
	}
	return n.parent.childPath(n.name)
}

func (n *node) childPath(name string) string {
	if n.parent == nil {
		return name
	}
	return n.path() + "." + name
}

func (n *node) refuse(kind ErrorKind, format string, args ...any) error {
	return refuse(kind, n.path(), format, args...)
}

func trimBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }
