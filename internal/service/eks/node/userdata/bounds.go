package userdata

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A few kilobytes of gzip can hold a megabyte of keys or brackets, which cost far more to read than a script does.
const (
	maxConfig = 64 << 10 // of TOML, or of all NodeConfigs
	maxDepth  = 32
	maxParts  = 100
)

var (
	errLargeConfig = fmt.Errorf("its settings are longer than %d bytes", maxConfig)
	errDeepConfig  = fmt.Errorf("its settings are nested more than %d deep", maxDepth)
)

// checkYAML measures a document as it will be once its aliases are expanded.
func checkYAML(document []byte, room *int) error {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return err
	}
	return checkNode(&root, 0, room)
}

func checkNode(n *yaml.Node, depth int, room *int) error {
	if *room -= 1 + len(n.Value); *room < 0 {
		return errLargeConfig
	}
	if depth > maxDepth {
		return errDeepConfig
	}
	if n.Alias != nil {
		return checkNode(n.Alias, depth+1, room)
	}
	for _, child := range n.Content {
		if err := checkNode(child, depth+1, room); err != nil {
			return err
		}
	}
	return nil
}

func tooDeep(value any, depth int) bool {
	if depth > maxDepth {
		return true
	}
	switch value := value.(type) {
	case table:
		for _, member := range value {
			if tooDeep(member, depth+1) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if tooDeep(item, depth+1) {
				return true
			}
		}
	}
	return false
}
