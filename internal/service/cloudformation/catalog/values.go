package catalog

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type tag struct {
	Key   string `cfn:",required"`
	Value string `wire:",always"`
}

type tagList []tag

func (l tagList) byKey() map[string]string {
	tags := map[string]string{}
	for _, t := range l {
		tags[t.Key] = t.Value
	}
	return tags
}

func listTags(tags map[string]string) (l tagList) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		l = append(l, tag{key, tags[key]})
	}
	return l
}

// allTags is a resource's own tags with its stack's.
func allTags(r *run, own tagList) tagList { return listTags(r.Tags(own.byKey())) }

// without returns the items of a that b lacks.
func without[T any](a, b []T) (rest []T) {
	for _, item := range a {
		if !slices.ContainsFunc(b, func(other T) bool { return resource.Same(item, other) }) {
			rest = append(rest, item)
		}
	}
	return rest
}

func sameSet[T any](a, b []T) bool { return len(without(a, b))+len(without(b, a)) == 0 }

func mapped[T, U any](items []T, f func(T) U) (out []U) {
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

// or returns what p points to, or the default for a property that is not set.
func or[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

// orEmpty makes an update send an empty list, which clears a setting, where nil would leave it.
func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

// join makes an identifier of several parts.
func join(parts ...string) string { return strings.Join(parts, "|") }

// halves splits an identifier of two parts.
func halves(id string) (first, second string) {
	first, second, _ = strings.Cut(id, "|")
	return first, second
}

// changed returns the names whose condition holds.
func changed(conditions map[string]bool) (names []string) {
	for name, holds := range conditions {
		if holds {
			names = append(names, name)
		}
	}
	return names
}

// waitingSince returns the time of a step's first call, which it keeps in the step's note.
func waitingSince(r *run) time.Time {
	since, err := time.Parse(time.RFC3339Nano, r.Note)
	if err != nil {
		r.Note = r.Call.Now.Format(time.RFC3339Nano)
		return r.Call.Now
	}
	return since
}

// overdue reports whether a step has waited longer than limit, by the service clock.
func overdue(r *run, limit time.Duration) bool { return r.Call.Now.Sub(waitingSince(r)) > limit }
