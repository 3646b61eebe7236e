package pattern

import "strings"

// parseWildcard reads a text in which * stands for any characters, \* for a star and \\ for a backslash.
func parseWildcard(operand *node) (func(string) bool, error) {
	var parts []string
	var part []byte
	text := operand.text
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "**"):
			return nil, operand.errorf("consecutive wildcard characters in %q", text)
		case rest[0] == '*':
			parts, part = append(parts, string(part)), nil
		case strings.HasPrefix(rest, `\*`), strings.HasPrefix(rest, `\\`):
			part = append(part, rest[1])
			i++
		case rest[0] == '\\':
			return nil, operand.errorf("a backslash escapes only * and itself in %q", text)
		default:
			part = append(part, rest[0])
		}
	}
	parts = append(parts, string(part))
	return func(s string) bool { return matchParts(parts, s) }, nil
}

// matchParts takes the earliest place for each part between two stars, which never needs undoing.
func matchParts(parts []string, s string) bool {
	last := len(parts) - 1
	if last == 0 {
		return s == parts[0]
	}
	s, ok := strings.CutPrefix(s, parts[0])
	for i := 1; ok && i < last; i++ {
		_, s, ok = strings.Cut(s, parts[i])
	}
	return ok && strings.HasSuffix(s, parts[last])
}
