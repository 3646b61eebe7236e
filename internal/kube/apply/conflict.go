package apply

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConflictError lists the fields of an object to which somebody else has given other values.
type ConflictError struct{ Conflicts []metav1.StatusCause }

func (e *ConflictError) Error() string {
	fields := make([]string, len(e.Conflicts))
	for i, c := range e.Conflicts {
		fields[i] = c.Field + " (" + c.Message + ")"
	}
	return strings.Join(fields, ", ")
}

func conflictsIn(err error) []metav1.StatusCause {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	var conflicts []metav1.StatusCause
	for _, cause := range status.ErrStatus.Details.Causes {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, cause)
		}
	}
	return conflicts
}

// without removes the field that a conflict names, such as .spec.containers[name="dns"].image,
// and reports whether it was there. Such a path does not escape the dots in a key,
// so the value's own keys decide where each step ends.
func without(value any, path string) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if path == "."+key {
				delete(value, key)
				return true
			}
			if rest, ok := strings.CutPrefix(path, "."+key); ok && without(member, rest) {
				return true
			}
		}
	case []any:
		keys, rest := itemKeys(path)
		for _, item := range value {
			if len(keys) > 0 && hasKeys(item, keys) && without(item, rest) {
				return true
			}
		}
	}
	return false
}

var itemKey = regexp.MustCompile(`^[\[,](\w+)=("(?:[^"\\]|\\.)*"|[^,\]]*)`)

// itemKeys reads the step [port=53,protocol="UDP"] from the start of a path.
func itemKeys(path string) (keys map[string]string, rest string) {
	keys = map[string]string{}
	for match := itemKey.FindStringSubmatch(path); match != nil; match = itemKey.FindStringSubmatch(path) {
		keys[match[1]], path = match[2], path[len(match[0]):]
		if text, err := strconv.Unquote(match[2]); err == nil {
			keys[match[1]] = text
		}
	}
	return keys, strings.TrimPrefix(path, "]")
}

func hasKeys(item any, keys map[string]string) bool {
	fields, _ := item.(map[string]any)
	for key, want := range keys {
		got, set := fields[key]
		if !set && key == "protocol" {
			got = "TCP" // the one key of a built-in list that has a default
		}
		if fmt.Sprint(got) != want {
			return false
		}
	}
	return true
}
