package apply

import (
	"errors"
	"regexp"
	"slices"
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

// undecided matches what the API server answers, with the status of a refusal, while admission's caches
// fill, and while a create that timed out still holds a Service's address.
var undecided = regexp.MustCompile(`forbidden: (not yet ready to handle request|status unknown for quota)|provided IP is already allocated`)

// Rejected reports whether the cluster judged one of the objects and turned it down,
// by validation or by admission. Sending it again would not help.
func Rejected(err error) bool {
	return anyFailure(err, func(err error) bool {
		if undecided.MatchString(err.Error()) {
			return false
		}
		return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
			apierrors.IsForbidden(err) && !unauthorized.MatchString(err.Error()) ||
			// The API server reports a field that its kind does not have as its own failure.
			strings.Contains(err.Error(), "failed to create typed patch object")
	})
}

// WebhookDown reports whether a write failed because one of the user's admission webhooks does not answer.
func WebhookDown(err error) bool {
	return anyFailure(err, func(err error) bool { return strings.Contains(err.Error(), "failed calling webhook") })
}

// Missing reports whether the cluster lacks an object's namespace or kind.
func Missing(err error) bool { return anyFailure(err, missing) }

func missing(err error) bool { return errors.Is(err, ErrUnknownKind) || apierrors.IsNotFound(err) }

func anyFailure(err error, matches func(error) bool) bool {
	failures, _ := errors.AsType[Errors](err)
	return slices.ContainsFunc(failures.Unwrap(), matches)
}
