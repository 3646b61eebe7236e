package wire

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

type param struct{ name, value string }

// form joins the query string and the body: a query request may use either.
func (r *Request) form() string {
	return r.query + "&" + strings.TrimRight(string(r.body), "\r\n")
}

// action picks out the two parameters that routing needs.
func (r *Request) action() (name, version string) {
	for pair := range strings.SplitSeq(r.form(), "&") {
		switch key, value, _ := strings.Cut(pair, "="); key {
		case "Action":
			name = value
		case "Version":
			version = value
		}
	}
	return name, version
}

// splitParams is url.ParseQuery, but keeps the order and names what is broken.
func splitParams(encoded string) ([]param, error) {
	var params []param
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		rawName, rawValue, _ := strings.Cut(pair, "=")
		if len(params) == maxValues {
			return nil, refuse(Malformed, rawName, "is past the limit of %d values in a request", maxValues)
		}
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if nameErr != nil || valueErr != nil {
			return nil, refuse(Malformed, rawName, "has a broken percent escape")
		}
		params = append(params, param{name, value})
	}
	return params, nil
}

func isSigningParam(name string) bool {
	const prefix = "X-Amz-"
	return len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
}

// parseForm turns dotted names into a tree. List indexes stay names, so a huge
// index costs no more than a small one.
func parseForm(encoded string) (*node, error) {
	params, err := splitParams(encoded)
	if err != nil {
		return nil, err
	}
	tree := formTree{root: &node{kind: objectNode}}
	envelope := map[string]string{}
	for _, p := range params {
		switch {
		case p.name == "Action" || p.name == "Version":
			if earlier, ok := envelope[p.name]; ok && earlier != p.value {
				return nil, refuse(Malformed, p.name, "is given more than once")
			}
			envelope[p.name] = p.value
		case !isSigningParam(p.name):
			if err := tree.insert(p); err != nil {
				return nil, err
			}
		}
	}
	return tree.root, nil
}

type formTree struct {
	root  *node
	nodes int
}

func (t *formTree) insert(p param) error {
	if strings.Count(p.name, ".") >= maxDepth {
		return refuse(Malformed, p.name, "is nested more than %d deep", maxDepth)
	}
	n := t.root
	for name := range strings.SplitSeq(p.name, ".") {
		if n.kind == textNode {
			return n.refuse(Malformed, "is given both a value and members")
		}
		n.kind = objectNode
		child := n.byName[name]
		if child == nil {
			if t.nodes++; t.nodes > maxValues {
				return refuse(Malformed, p.name, "is past the limit of %d values in a request", maxValues)
			}
			child = n.add(name)
		}
		n = child
	}
	if n.kind != nullNode {
		return n.refuse(Malformed, "is given more than once")
	}
	n.setText(p.value)
	return nil
}

// formIndex reads the number in a name such as Tags.member.3.
func formIndex(n *node) (int, error) {
	i, err := strconv.Atoi(n.name)
	if err != nil || i < 1 || i > maxItems || strconv.Itoa(i) != n.name {
		return 0, n.refuse(Malformed, "must end in an index from 1 to %d", maxItems)
	}
	return i, nil
}

// formItems returns the items of List.N, or of List.wrapper.N, in order. Like
// AWS, it lets the numbers have gaps.
func formItems(n *node, wrapper string) ([]*node, error) {
	if n.isBlank() {
		return nil, nil
	}
	list, pattern := n, "N"
	if wrapper != "" {
		list, pattern = n.byName[wrapper], wrapper+".N"
	}
	if list == nil || list.kind != objectNode || (list != n && len(n.children) > 1) {
		return nil, n.refuse(Malformed, "must be a list, written as %s", clip(n.childPath(pattern)))
	}
	byIndex := make(map[int]*node, len(list.children))
	for _, item := range list.children {
		i, err := formIndex(item)
		if err != nil {
			return nil, err
		}
		byIndex[i] = item
	}
	items := make([]*node, 0, len(byIndex))
	for _, i := range slices.Sorted(maps.Keys(byIndex)) {
		items = append(items, byIndex[i])
	}
	return items, nil
}

// formEntries returns the pairs of Map.entry.N.key and Map.entry.N.value.
func formEntries(p *plan, n *node) ([]entry, error) {
	wrapper := "entry"
	if p.flattened {
		wrapper = ""
	}
	items, err := formItems(n, wrapper)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(items))
	for i, item := range items {
		entries[i] = entry{key: item.byName[p.key.name], value: item.byName[p.elem.name]}
		if entries[i].key == nil || entries[i].value == nil || len(item.children) != 2 {
			return nil, item.refuse(Malformed, "must have just the members %s and %s", p.key.name, p.elem.name)
		}
	}
	return entries, nil
}
