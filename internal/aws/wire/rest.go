package wire

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

// route is a restJson1 operation's method and path.
type route struct {
	operation, method string
	segments          []string
}

func newRoute(operation string, t *traits.HTTP) route {
	return route{operation: operation, method: t.Method, segments: strings.Split(t.URI, "/")}
}

func labelName(segment string) (string, bool) {
	name, ok := strings.CutPrefix(segment, "{")
	return strings.TrimSuffix(name, "}"), ok
}

func (s *Service) bindRoute(op *smithy.Schema, o *Operation) error {
	t, ok := smithy.SchemaTrait[*traits.HTTP](op)
	if !ok {
		return errors.New("its schema has no HTTP binding")
	}
	if strings.ContainsAny(t.URI, "+?") {
		return fmt.Errorf("the pattern %s is not supported", t.URI)
	}
	rt := newRoute(o.name, t)
	for _, segment := range rt.segments {
		if name, ok := labelName(segment); ok && o.in.byName[name] == nil {
			return fmt.Errorf("%s has no field for the path label %s", o.in.typ, name)
		}
	}
	if err := errors.Join(checkBindings(o.in.schema), checkBindings(o.out.schema)); err != nil {
		return err
	}
	if t.Code != 0 {
		o.status = t.Code
	}
	s.routes = append(s.routes, rt)
	return nil
}

// checkBindings refuses members that travel where the codec does not look, and
// that it would otherwise ignore.
func checkBindings(shape *smithy.Schema) error {
	for name, m := range shape.Members() {
		if has[*traits.HTTPHeader](m) || has[*traits.HTTPPrefixHeaders](m) || has[*traits.HTTPPayload](m) ||
			has[*traits.HTTPQueryParams](m) || has[*traits.HTTPResponseCode](m) {
			return fmt.Errorf("the HTTP binding of member %s is not supported", name)
		}
	}
	return nil
}

// match finds the operation for a path. The path is split while still escaped,
// since a label that holds an ARN has slashes of its own.
func (s *Service) match(method, escapedPath string) (operation string, labels []param) {
	segments := strings.SplitN(escapedPath, "/", maxDepth)
	for _, rt := range s.routes {
		if rt.method != method {
			continue
		}
		// A literal segment outranks a label.
		if found, ok := rt.match(segments); ok && (operation == "" || len(found) < len(labels)) {
			operation, labels = rt.operation, found
		}
	}
	return operation, labels
}

func (rt route) match(segments []string) (labels []param, ok bool) {
	if len(segments) != len(rt.segments) {
		return nil, false
	}
	for i, want := range rt.segments {
		name, isLabel := labelName(want)
		if !isLabel {
			if segments[i] != want {
				return nil, false
			}
			continue
		}
		value, err := url.PathUnescape(segments[i])
		if err != nil || value == "" {
			return nil, false
		}
		labels = append(labels, param{name, value})
	}
	return labels, true
}

// parseREST gathers the body, the path and the query string under one root.
func (r *Request) parseREST() (*node, error) {
	root, err := parseJSON(r.body)
	if err != nil {
		return nil, err
	}
	for _, n := range root.children {
		if m := r.Operation.in.member(RestJSON1, n.name); has[*traits.HTTPLabel](m) || has[*traits.HTTPQuery](m) {
			return nil, n.refuse(Malformed, "belongs in the URL, not in the body")
		}
	}
	for _, label := range r.labels {
		root.add(label.name).setText(label.value)
	}
	params, err := splitParams(r.query)
	if err != nil {
		return nil, err
	}
	for _, p := range params {
		if err := r.addQueryParam(root, p); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (r *Request) addQueryParam(root *node, p param) error {
	if isSigningParam(p.name) {
		return nil
	}
	m := r.Operation.in.member(RestJSON1, p.name)
	n := root.byName[p.name]
	switch {
	case !has[*traits.HTTPQuery](m):
		return refuse(Unsupported, p.name, "is not a query parameter of this operation")
	case m.ListMember() != nil:
		if n == nil {
			n = root.add(p.name)
			n.kind = arrayNode
		}
		n.add("").setText(p.value)
	case n != nil:
		return n.refuse(Malformed, "is given more than once")
	default:
		root.add(p.name).setText(p.value)
	}
	return nil
}
