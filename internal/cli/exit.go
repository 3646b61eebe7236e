package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/operator"
)

// The exit statuses. Scripts depend on them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNoServer    = 3
	exitInterrupted = 130
)

const exitStatusHelp = "Exit status: 0 done, 1 failed, 2 the command line is wrong, 3 no server answers, 130 interrupted."

// errorPrefix starts the sentence with which a command fails.
const errorPrefix = "slipway: "

var errInterrupted = statusError{exitInterrupted, errors.New("interrupted")}

// statusError is a failure with an exit status of its own.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// usage marks err, unless it is nil, as a mistake in the command line.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return statusError{exitUsage, err}
}

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// report says why a command failed, and returns its exit status.
func report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[privilege.ExitStatus](err); ok {
		return int(status)
	}
	_, _ = fmt.Fprintln(stderr, errorPrefix+terminal.Text(err.Error()))
	if failure, ok := errors.AsType[statusError](err); ok {
		return failure.status
	}
	if errors.Is(err, operator.ErrUnreachable) {
		return exitNoServer
	}
	return exitFailed
}
