package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type (
	run = resource.Run
	in  = local.Input
)

// reply is an operation's output, by member.
type reply map[string]json.RawMessage

func (o reply) take(member string, into any) error {
	for name, value := range o {
		if strings.EqualFold(name, member) {
			return json.Unmarshal(value, into)
		}
	}
	return nil
}

// get runs an operation and returns one member of its output.
func get[T any](r *run, operation string, input any, member string) (value T, err error) {
	var out reply
	if err := r.Get(operation, input, &out); err != nil {
		return value, err
	}
	err = out.take(member, &value)
	return value, err
}

// getText returns a string of the structure in one member of an operation's output, such as a new resource's id.
func getText(r *run, operation string, input any, structure, member string) (text string, err error) {
	out, err := get[reply](r, operation, input, structure)
	if err != nil {
		return "", err
	}
	err = out.take(member, &text)
	return text, err
}

// all returns the items of every page of a listing.
func all[T any](r *run, operation string, input in, member string) ([]T, error) {
	var items []T
	request := in{}
	maps.Copy(request, input)
	for {
		var out reply
		var page []T
		var token, marker, nextMarker string
		if err := r.Get(operation, request, &out); err != nil {
			return nil, err
		}
		if err := errors.Join(out.take(member, &page), out.take("NextToken", &token), out.take("Marker", &marker), out.take("NextMarker", &nextMarker)); err != nil {
			return nil, err
		}
		if items = append(items, page...); token+marker+nextMarker == "" {
			return items, nil
		}
		request["NextToken"], request["Marker"] = token, marker+nextMarker
	}
}

// find returns the first item of a listing that matches, or resource.ErrNotFound.
func find[T any](r *run, operation string, input in, member string, matches func(T) bool) (found T, err error) {
	items, err := all[T](r, operation, input, member)
	if err != nil {
		return found, err
	}
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], nil
	}
	return found, resource.ErrNotFound
}

// one returns the item of a listing by id, or resource.ErrNotFound.
func one[T any](r *run, operation string, input in, member string) (T, error) {
	return find(r, operation, input, member, func(T) bool { return true })
}

// texts returns one string of each item of a listing.
func texts(r *run, operation string, input in, member, text string) ([]string, error) {
	items, err := all[reply](r, operation, input, member)
	values := make([]string, len(items))
	for i, item := range items {
		err = cmp.Or(err, item.take(text, &values[i]))
	}
	return values, err
}

// listing is the List of a type whose identifier is a string of each item of an operation's output.
func listing[P any](operation, member, identifier string) func(*run, P) ([]string, error) {
	return func(r *run, _ P) ([]string, error) { return texts(r, operation, nil, member, identifier) }
}

// deletion is the Delete of a type whose identifier is the one member of an operation's input.
func deletion[P any](operation, member string) func(*run, P) error {
	return func(r *run, _ P) error { return r.Do(operation, in{member: r.ID}) }
}

// batch runs operations in order until one fails.
type batch struct {
	r   *run
	err error
}

func (b *batch) do(operation string, input any) { b.when(true, operation, input) }

func (b *batch) when(needed bool, operation string, input any) {
	if needed && b.err == nil {
		b.err = b.r.Do(operation, input)
	}
}

// undo runs an operation that removes something, which may be gone already.
func (b *batch) undo(operation string, input any, missing string) {
	if b.err == nil {
		if b.err = b.r.Do(operation, input); resource.HasCode(b.err, missing) {
			b.err = nil
		}
	}
}

// mustBeNew turns the error of a read into the refusal to make what exists, for the
// operations that would silently take it over.
func mustBeNew(err error, what string, missing ...string) error {
	switch {
	case err == nil:
		return resource.AlreadyExists.Errorf("%s already exists.", what)
	case errors.Is(err, resource.ErrNotFound), resource.HasCode(err, missing...):
		return nil
	}
	return err
}
