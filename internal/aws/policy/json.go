package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	maxLength = 131072 // characters; the most that any IAM operation takes
	maxDepth  = 6      // document, Statement list, statement, Condition, operator, values
)

type nodeKind int

const (
	nullNode nodeKind = iota
	stringNode
	literalNode // an unquoted number or boolean
	arrayNode
	objectNode
)

// node is a JSON value that remembers its place, and the order of its members.
type node struct {
	kind       nodeKind
	text       string
	children   []*node
	parent     *node
	key        string // in the parent, if that is an object
	index      int    // in the parent
	start, end Position
}

// path returns a name such as Statement[2].Condition.Bool.
func (n *node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.kind == arrayNode:
		return fmt.Sprintf("%s[%d]", n.parent.path(), n.index)
	default:
		return strings.TrimPrefix(n.parent.path()+"."+plain(n.key), ".")
	}
}

// list lets a single value stand for a list of one.
func (n *node) list() []*node {
	if n.kind == arrayNode {
		return n.children
	}
	return []*node{n}
}

type jsonReader struct {
	document string
	decoder  *json.Decoder
	offset   int // the byte that position describes
	position Position
}

func readJSON(document string) (*node, error) {
	document = strings.TrimPrefix(document, "\uFEFF")
	if len(document) > utf8.UTFMax*maxLength || utf8.RuneCountInString(document) > maxLength {
		return nil, &SyntaxError{Message: syntaxErrors, Detail: fmt.Sprintf("the document is longer than %d characters", maxLength)}
	}
	if !utf8.ValidString(document) {
		return nil, &SyntaxError{Message: syntaxErrors, Detail: "the document is not UTF-8"}
	}
	r := jsonReader{document: document, decoder: json.NewDecoder(strings.NewReader(document)), position: Position{1, 1}}
	// The decoder's tokens carry no exact offset for a fault, and miss trailing text.
	var bad *json.SyntaxError
	if err := json.Unmarshal([]byte(document), new(json.RawMessage)); errors.As(err, &bad) {
		return nil, &SyntaxError{Message: syntaxErrors, Detail: bad.Error(), Position: r.advance(int(bad.Offset) - 1)}
	}
	r.decoder.UseNumber()
	root := &node{}
	return root, r.read(root, 1)
}

// advance returns the position of a byte at or after the one last asked for.
func (r *jsonReader) advance(offset int) Position {
	for ; r.offset < offset; r.offset++ {
		if c := r.document[r.offset]; c == '\n' {
			r.position = Position{r.position.Line + 1, 1}
		} else if utf8.RuneStart(c) {
			r.position.Column++
		}
	}
	return r.position
}

func (r *jsonReader) token() (json.Token, Position, error) {
	rest := strings.TrimLeft(r.document[r.decoder.InputOffset():], " \t\r\n,:")
	at := r.advance(len(r.document) - len(rest))
	token, err := r.decoder.Token()
	if err != nil {
		return nil, at, &SyntaxError{Message: syntaxErrors, Detail: err.Error(), Position: at}
	}
	return token, at, nil
}

func (r *jsonReader) read(n *node, depth int) error {
	token, at, err := r.token()
	n.start = at
	switch t := token.(type) {
	case string:
		n.kind, n.text = stringNode, t
	case json.Number, bool:
		n.kind, n.text = literalNode, fmt.Sprint(t)
	case json.Delim:
		if depth > maxDepth {
			return n.fault(syntaxErrors, "the document is nested more than %d deep", maxDepth)
		}
		if n.kind = arrayNode; t == '{' {
			n.kind = objectNode
		}
		return r.readChildren(n, depth)
	}
	return err
}

func (r *jsonReader) readChildren(n *node, depth int) (err error) {
	seen := map[string]bool{}
	for r.decoder.More() {
		child := &node{parent: n, index: len(n.children)}
		if n.kind == objectNode {
			var key json.Token
			if key, child.start, err = r.token(); err != nil {
				return err
			}
			if child.key, _ = key.(string); seen[child.key] {
				return child.fault(syntaxErrors, "the key appears twice")
			}
			seen[child.key] = true
		}
		if err := r.read(child, depth+1); err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	_, n.end, err = r.token()
	return err
}
