package apply

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ObjectError is what went wrong with one object.
type ObjectError struct {
	Ref Ref
	Err error
}

// Errors is the error of a call that failed for some of its objects.
type Errors []ObjectError

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, failure := range e {
		lines[i] = failure.Ref.String() + ": " + failure.Err.Error()
	}
	return strings.Join(lines, "; ")
}

// Unwrap returns each object's error.
func (e Errors) Unwrap() []error {
	all := make([]error, len(e))
	for i, failure := range e {
		all[i] = failure.Err
	}
	return all
}

// unauthorized matches the authorizer's refusal, which is about the caller and not about the object.
var unauthorized = regexp.MustCompile(`is forbidden: User ".*" cannot \w+ resource`)

// Rejected reports whether the cluster judged one of the objects and turned it down,
// by validation or by admission. Sending it again would not help.
func Rejected(err error) bool {
	failures, _ := errors.AsType[Errors](err)
	for _, f := range failures {
		message := f.Err.Error()
		if apierrors.IsInvalid(f.Err) || apierrors.IsBadRequest(f.Err) || apierrors.IsRequestEntityTooLargeError(f.Err) ||
			apierrors.IsForbidden(f.Err) && !unauthorized.MatchString(message) ||
			// The API server reports a field that its kind does not have as its own failure.
			strings.Contains(message, "failed to create typed patch object") {
			return true
		}
	}
	return false
}
