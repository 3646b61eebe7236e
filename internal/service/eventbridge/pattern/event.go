package pattern

import "strings"

// Event is an event that is ready to be matched against any number of patterns.
type Event struct{ root record }

// record is a JSON object of an event.
type record map[string]*field

// field is all that an event holds under one name, with its arrays flattened.
type field struct {
	leaves  []scalar
	records []record
}

// ParseEvent reads an event, which is a JSON object. Its error is an *Error.
func ParseEvent(text string) (Event, error) {
	root, err := parseObject(text)
	if err != nil {
		return Event{}, err
	}
	return Event{newRecord(root)}, nil
}

func newRecord(object *node) record {
	r := record{}
	for _, member := range object.children {
		r.field(member.key).add(member)
	}
	return r
}

// field finds or makes a field. EventBridge does not tell {"a.b": 1} from {"a": {"b": 1}}.
func (r record) field(path string) *field {
	for {
		name, rest, nested := strings.Cut(path, ".")
		if r[name] == nil {
			r[name] = &field{}
		}
		f := r[name]
		if !nested {
			return f
		}
		if len(f.records) == 0 {
			f.records = []record{{}}
		}
		r, path = f.records[0], rest
	}
}

func (f *field) add(n *node) {
	switch n.kind {
	case arrayKind:
		for _, item := range n.children {
			f.add(item)
		}
	case objectKind:
		f.records = append(f.records, newRecord(n))
	default:
		f.leaves = append(f.leaves, n.scalar)
	}
}
