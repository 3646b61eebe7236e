package bundle

import (
	"math"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth = 64
	// These bound what a document may grow to through its aliases.
	maxNodes = 200_000
	maxText  = 2 * maxFile
)

// converter turns YAML into the values that JSON decodes to, with int64 for whole numbers.
type converter struct {
	nodes, text int
	// fill, if set, may give a string scalar another value.
	fill func(*yaml.Node) (any, error)
}

func (c *converter) convert(node *yaml.Node, depth int) (any, error) {
	c.nodes, c.text = c.nodes+1, c.text+len(node.Value)
	switch {
	case c.nodes > maxNodes || c.text > maxText:
		return nil, errorAt(node.Line, "the document is too large once its aliases are expanded")
	case depth > maxDepth:
		return nil, errorAt(node.Line, "the document is nested more than %d deep", maxDepth)
	}
	switch node.Kind {
	case yaml.DocumentNode:
		return c.convert(node.Content[0], depth)
	case yaml.AliasNode:
		return c.convert(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return c.scalar(node)
}

func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	members := map[string]any{}
	for i := 0; i < len(node.Content); i += 2 {
		key, err := c.key(node.Content[i])
		if err != nil {
			return nil, err
		}
		if _, twice := members[key]; twice {
			return nil, errorAt(node.Content[i].Line, "the key %q appears twice", key)
		}
		if members[key], err = c.convert(node.Content[i+1], depth+1); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (c *converter) key(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode || node.ShortTag() == "!!merge" {
		return "", errorAt(node.Line, "a key must be plain text; merge keys (<<) are not supported")
	}
	c.text += len(node.Value)
	quoted := *node
	quoted.Style, quoted.Tag = yaml.DoubleQuotedStyle, "!!str"
	value, err := c.scalar(&quoted)
	key, _ := value.(string)
	return key, err
}

func (c *converter) scalar(node *yaml.Node) (any, error) {
	switch tag := node.ShortTag(); tag {
	case "!!null":
		return nil, nil
	case "!!bool":
		return decodeScalar[bool](node)
	case "!!int":
		return decodeScalar[int64](node)
	case "!!float":
		number, err := decodeScalar[float64](node)
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, errorAt(node.Line, "%s is not a finite number", node.Value)
		}
		return wholeIfPossible(number), err
	case "!!str", "!!timestamp":
		if c.fill != nil {
			return c.fill(node)
		}
		return node.Value, nil
	default:
		return nil, errorAt(node.Line, "the tag %.40s is not supported", tag)
	}
}

func decodeScalar[T any](node *yaml.Node) (value T, err error) {
	if node.Decode(&value) != nil {
		err = errorAt(node.Line, "%.40q is not a valid %T", node.Value, value)
	}
	return value, err
}

func wholeIfPossible(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return int64(number)
	}
	return number
}
