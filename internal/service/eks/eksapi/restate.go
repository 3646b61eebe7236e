package eksapi

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// Restate turns another service's refusal into one that EKS's contract has. It keeps the
// explanation, and puts preface before the message. Other errors pass through.
func Restate(err error, preface string) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return Reword(refusal, preface+refusal.Message)
	}
	return err
}

// Reword is Restate with a whole new message.
func Reword(err error, message string) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return &api.Error{Code: InvalidParameter, Message: message, Explanation: refusal.Explanation}
	}
	return err
}
