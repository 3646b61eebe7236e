package pattern

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// condition judges a decoded JSON document.
type condition func(document any) bool

// jsonPattern parses what follows the opening brace.
func (s *scanner) jsonPattern() (Pattern, error) {
	holds, err := s.either()
	switch {
	case err != nil:
		return nil, err
	case !s.take("}"):
		return nil, s.fail("expected &&, || or }")
	case !s.ended():
		return nil, s.fail("expected nothing after the }")
	}
	return func(message []byte) bool {
		var document any
		decoder := json.NewDecoder(bytes.NewReader(message))
		decoder.UseNumber()
		return bytes.HasPrefix(bytes.TrimSpace(message), []byte("{")) && decoder.Decode(&document) == nil && holds(document)
	}, nil
}

func (s *scanner) either() (condition, error) {
	left, err := s.both()
	if err != nil || !s.take("||") {
		return left, err
	}
	right, err := s.either()
	return func(document any) bool { return left(document) || right(document) }, err
}

func (s *scanner) both() (condition, error) {
	left, err := s.operand()
	if err != nil || !s.take("&&") {
		return left, err
	}
	right, err := s.both()
	return func(document any) bool { return left(document) && right(document) }, err
}

func (s *scanner) operand() (condition, error) {
	if s.take("(") {
		inner, err := s.either()
		if err == nil && !s.take(")") {
			err = s.fail("expected &&, || or )")
		}
		return inner, err
	}
	selector, err := s.selector()
	if err != nil {
		return nil, err
	}
	if s.keyword("NOT") {
		if !s.keyword("EXISTS") {
			return nil, s.fail("expected EXISTS")
		}
		return func(document any) bool { return len(selector.values(document)) == 0 }, nil
	}
	passes, err := s.test()
	return func(document any) bool { return slices.ContainsFunc(selector.values(document), passes) }, err
}

func (s *scanner) keyword(word string) bool {
	s.skipSpace()
	before := s.rest
	if strings.EqualFold(s.word(""), word) {
		return true
	}
	s.rest = before
	return false
}

// selector leads from a document to some of its values. Each step lists what it reaches from one value.
type selector []func(value any) []any

func (path selector) values(document any) []any {
	values := []any{document}
	for _, step := range path {
		var next []any
		for _, value := range values {
			next = append(next, step(value)...)
		}
		values = next
	}
	return values
}

func (s *scanner) selector() (path selector, err error) {
	if !s.take("$") {
		return nil, s.fail("expected a selector such as $.name")
	}
	for {
		var step func(any) []any
		switch {
		case s.takeHere(".*"):
			step = everyMember
		case s.takeHere(".[") || s.takeHere("["):
			if step, err = s.subscript(); err != nil {
				return nil, err
			}
		case s.takeHere("."):
			name := s.word("_-@/")
			if name == "" {
				return nil, s.fail("expected a property's name")
			}
			step = member(name)
		case len(path) == 0:
			return nil, s.fail("expected a . after the $")
		default:
			return path, nil
		}
		path = append(path, step)
	}
}

func (s *scanner) subscript() (step func(any) []any, err error) {
	switch {
	case s.takeHere("*"):
		step = everyItem
	case strings.HasPrefix(s.rest, "'") || strings.HasPrefix(s.rest, `"`):
		name, err := s.quoted()
		if err != nil {
			return nil, err
		}
		step = member(name)
	default:
		before := s.rest
		index, err := strconv.Atoi(s.word(""))
		if err != nil {
			s.rest = before
			return nil, s.fail("expected an index, a * or a quoted name")
		}
		step = item(index)
	}
	if !s.takeHere("]") {
		return nil, s.fail("expected ]")
	}
	return step, nil
}

func member(name string) func(any) []any {
	return func(value any) []any {
		object, _ := value.(map[string]any)
		if found, ok := object[name]; ok {
			return []any{found}
		}
		return nil
	}
}

func everyMember(value any) []any {
	object, _ := value.(map[string]any)
	return slices.Collect(maps.Values(object))
}

func item(index int) func(any) []any {
	return func(value any) []any {
		if list := everyItem(value); index < len(list) {
			return list[index : index+1]
		}
		return nil
	}
}

func everyItem(value any) []any {
	list, _ := value.([]any)
	return list
}
