package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is a refusal that the caller sees. Any other error is the server's own fault.
type Error struct {
	Code    Code
	Message string
	Fields  map[string]string // more members of a JSON error, such as clusterName

	// Explanation is what `slipway why` prints. It is set on denials, is never sent
	// to the caller, and holds no secret.
	Explanation string
}

func (e *Error) Error() string { return e.Code.Name + ": " + e.Message }

// With adds a member to the error's JSON body.
func (e *Error) With(field, value string) *Error {
	if e.Fields == nil {
		e.Fields = map[string]string{}
	}
	e.Fields[field] = value
	return e
}

// Code is an error code with its HTTP status.
type Code struct {
	Name   string
	Status int
}

// Errorf makes an error with this code.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err is a refusal with this code.
func (c Code) Is(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == c
}

// Codes that every service shares. The gateway gives each the name that its protocol uses.
var (
	AccessDenied     = Code{"AccessDenied", http.StatusForbidden}
	UnknownKey       = Code{"InvalidClientTokenId", http.StatusForbidden} // no such key, an inactive one, or a wrong session token
	ExpiredToken     = Code{"ExpiredToken", http.StatusForbidden}
	InvalidParameter = Code{"ValidationError", http.StatusBadRequest}
	NotImplemented   = Code{"NotImplemented", http.StatusNotImplemented}
)

// Denied is a refusal by a policy. The message is AWS's, and the explanation is for the operator.
func Denied(message, explanation string) *Error {
	return &Error{Code: AccessDenied, Message: message, Explanation: explanation}
}

// NotBuilt refuses an operation or option that AWS has and Slipway does not, by name.
func NotBuilt(format string, args ...any) *Error {
	return NotImplemented.Errorf("Slipway does not support %s.", fmt.Sprintf(format, args...))
}
