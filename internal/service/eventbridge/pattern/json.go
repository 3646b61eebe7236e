package pattern

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Error is a mistake in a pattern, and where it is.
type Error struct {
	Reason       string
	Line, Column int // from 1; a column counts characters
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s at line %d, column %d", e.Reason, e.Line, e.Column)
}

type kind int

const (
	stringKind kind = iota
	numberKind
	literalKind // true, false or null
	arrayKind
	objectKind
)

// scalar is a leaf. A number keeps its spelling, which is what EventBridge compares.
type scalar struct {
	kind kind
	text string
}

// node is a JSON value that knows where it was written.
type node struct {
	scalar
	key      string // in its parent, if that is an object
	children []*node
	source   string
	offset   int
}

func (n *node) errorf(format string, args ...any) error {
	before := n.source[:n.offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{Reason: fmt.Sprintf(format, args...), Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
}

// parseObject reads a text that is one JSON object.
func parseObject(text string) (*node, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	// Unlike a decoder's tokens, this gives the exact offset of a mistake, and it bounds the depth.
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, (&node{source: text, offset: max(int(bad.Offset)-1, 0)}).errorf("%s", bad)
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	root, err := readNode(tokens, text)
	if err == nil && root.kind != objectKind {
		return nil, root.errorf("expected a JSON object")
	}
	return root, err
}

func readNode(tokens *json.Decoder, source string) (*node, error) {
	n := &node{source: source, offset: len(source) - len(strings.TrimLeft(source[tokens.InputOffset():], " \t\r\n:,"))}
	token, err := tokens.Token()
	switch t := token.(type) {
	case string:
		n.scalar = scalar{stringKind, t}
	case json.Number:
		n.scalar = scalar{numberKind, t.String()}
	case bool:
		n.scalar = scalar{literalKind, strconv.FormatBool(t)}
	case nil:
		n.scalar = scalar{literalKind, "null"}
	case json.Delim:
		if n.kind = objectKind; t == '[' {
			n.kind = arrayKind
		}
		err = n.readChildren(tokens)
	}
	return n, err
}

func (n *node) readChildren(tokens *json.Decoder) error {
	for tokens.More() {
		var key string
		if n.kind == objectKind {
			token, err := tokens.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		child, err := readNode(tokens, n.source)
		if err != nil {
			return err
		}
		child.key = key
		n.children = append(n.children, child)
	}
	_, err := tokens.Token()
	return err
}
