package awsauth

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// AddRole returns mapRoles with the mapping added, or as it is if the role is already mapped.
// Other items and their comments stay. The error is a *Fault.
func AddRole(mapRoles string, m Mapping) (string, error) {
	list, mappings, err := parseMappings(RolesKey, mapRoles)
	if err != nil || slices.ContainsFunc(mappings, func(other Mapping) bool { return strings.EqualFold(other.ARN, m.ARN) }) {
		return mapRoles, err
	}
	var item yaml.Node
	if err := item.Encode(struct {
		RoleARN, Username string
		Groups            []string
	}{m.ARN, m.Username, m.Groups}); err != nil {
		return mapRoles, err
	}
	if len(list.Content) == 0 {
		list.Style = 0
	}
	list.Content = append(list.Content, &item)
	return encode(list)
}

// RemoveRole returns mapRoles without the items that have the mapping's ARN and username.
func RemoveRole(mapRoles string, m Mapping) (string, error) {
	list, mappings, err := parseMappings(RolesKey, mapRoles)
	if err != nil {
		return mapRoles, err
	}
	var kept []*yaml.Node
	for i, other := range mappings {
		// Another item may refer to an anchor in this one, and would break without it.
		if !strings.EqualFold(other.ARN, m.ARN) || other.Username != m.Username || hasAnchor(list.Content[i]) {
			kept = append(kept, list.Content[i])
		}
	}
	if len(kept) == len(list.Content) {
		return mapRoles, nil
	}
	list.Content = kept
	return encode(list)
}

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

// spellNulls keeps a missing value null. Between braces, the encoder would write it as an empty string.
func spellNulls(n *yaml.Node) {
	if n.Tag == "!!null" && n.Value == "" {
		n.Value = "null"
	}
	for _, child := range n.Content {
		spellNulls(child)
	}
}

func encode(list *yaml.Node) (string, error) {
	spellNulls(list)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(list); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
