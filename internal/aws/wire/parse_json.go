package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
)

// parseJSON reads a body that is empty or one JSON object.
func parseJSON(body []byte) (*node, error) {
	root := &node{kind: objectNode}
	if len(bytes.TrimSpace(body)) == 0 {
		return root, nil
	}
	p := jsonParser{body: body, tokens: json.NewDecoder(bytes.NewReader(body))}
	p.tokens.UseNumber()
	if err := p.value(root, 0); err != nil {
		return nil, err
	}
	if root.kind != objectNode {
		return nil, root.refuse(Malformed, "must be a JSON object")
	}
	if _, err := p.tokens.Token(); !errors.Is(err, io.EOF) {
		return nil, root.refuse(Malformed, "goes on after the end of its JSON object")
	}
	return root, nil
}

type jsonParser struct {
	body   []byte
	tokens *json.Decoder
	values int
}

func (p *jsonParser) value(n *node, depth int) error {
	if depth > maxDepth {
		return n.refuse(Malformed, "is nested more than %d deep", maxDepth)
	}
	if p.values++; p.values > maxValues {
		return n.refuse(Malformed, "is past the limit of %d values in a request", maxValues)
	}
	token, err := p.next(n)
	if err != nil {
		return err
	}
	switch t := token.(type) {
	case nil:
		n.kind = nullNode
	case string:
		n.kind, n.text = stringNode, t
	case json.Number:
		n.kind, n.text = numberNode, t.String()
	case bool:
		n.kind, n.text = boolNode, strconv.FormatBool(t)
	case json.Delim:
		n.kind = objectNode
		if t == '[' {
			n.kind = arrayNode
		}
		return p.children(n, depth)
	}
	return nil
}

func (p *jsonParser) children(n *node, depth int) error {
	for p.tokens.More() {
		var name string
		if n.kind == objectNode {
			token, err := p.next(n)
			if err != nil {
				return err
			}
			name, _ = token.(string)
			if earlier := n.byName[name]; earlier != nil {
				return earlier.refuse(Malformed, "is given more than once")
			}
		}
		if err := p.value(n.add(name), depth+1); err != nil {
			return err
		}
	}
	_, err := p.next(n)
	return err
}

// next reads a token, and blames n if it is broken.
func (p *jsonParser) next(n *node) (json.Token, error) {
	start := p.tokens.InputOffset()
	token, err := p.tokens.Token()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, n.refuse(Malformed, "is not valid JSON: %v", err)
	}
	if s, ok := token.(string); ok && wasRepaired(s, p.body[start:p.tokens.InputOffset()]) {
		return nil, n.refuse(Malformed, "is not valid UTF-8")
	}
	return token, nil
}

// wasRepaired reports whether encoding/json put U+FFFD in place of bad UTF-8 or
// half a surrogate pair, which would silently change the client's text.
func wasRepaired(decoded string, raw []byte) bool {
	got := strings.Count(decoded, "\uFFFD")
	return got > 0 && got > bytes.Count(raw, []byte("\uFFFD"))+bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`))
}
