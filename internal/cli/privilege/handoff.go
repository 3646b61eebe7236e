package privilege

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

// HandoffCommand follows `slipway internal` in a process that carries on for another.
const HandoffCommand = "handoff"

// HandoffByPathCommand is the same for a process that needs its standard input. Its first
// argument is the path of a pipe that stands in for that.
const HandoffByPathCommand = "handoff-by-path"

// ErrAbandoned is the cause with which Receive's context ends.
var ErrAbandoned = errors.New("the process that asked for this one wants it to stop")

// Handoff is what such a process reads from its standard input. That way the user's variables
// cross sudo whatever its policy on the environment, and show in no list of processes or log.
type Handoff struct {
	User User `json:"user"`

	// Detached says that the process outlives its sender. Any other stops when its input
	// ends, which is how a user interrupts a process that they may not signal.
	Detached bool `json:"detached"`
}

// Receive reads a Handoff. The context ends when the sender wants the process to stop.
func Receive(ctx context.Context, stdin io.Reader) (context.Context, Handoff, error) {
	var h Handoff
	if err := json.NewDecoder(stdin).Decode(&h); err != nil {
		return nil, h, fmt.Errorf("reading the invoking user from standard input: %w", err)
	}
	if h.Detached {
		return ctx, h, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		cancel(ErrAbandoned)
	}()
	return ctx, h, nil
}

// Arguments is the command line that runs this executable with args, ready to Receive.
func Arguments(args ...string) ([]string, error) {
	self, err := os.Executable()
	return slices.Concat([]string{self, "internal", HandoffCommand}, args), err
}

// ExitStatus is how a command under sudo failed. It or sudo has already said why.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Sudo runs the command line args again as root, on behalf of u. The reason is a clause such as
// "machines need root".
func Sudo(ctx context.Context, u User, reason string, args []string) error {
	return sudo(ctx, u, reason, func(cmd *exec.Cmd, handoff *os.File) []string {
		cmd.Stdin = handoff
		return append([]string{HandoffCommand}, args...)
	})
}

// SudoKeepingInput is Sudo for a command line that runs a program of the user's. That program
// gets the standard input, and decides for itself what a terminal's interrupt means.
func SudoKeepingInput(ctx context.Context, u User, reason string, args []string) error {
	stoppers := []os.Signal{syscall.SIGTERM, os.Interrupt}
	if InForeground() {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGQUIT)
		stoppers = stoppers[:1]
	}
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), stoppers...)
	defer stop()
	return sudo(ctx, u, reason, func(cmd *exec.Cmd, handoff *os.File) []string {
		// sudo closes every other descriptor, but root may open this process's.
		cmd.Stdin = os.Stdin
		return append([]string{HandoffByPathCommand, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), handoff.Fd())}, args...)
	})
}

// sudo leaves it to connect to get the pipe to the new process, and to say what follows `slipway internal`.
func sudo(ctx context.Context, u User, reason string, connect func(cmd *exec.Cmd, handoff *os.File) []string) error {
	program, err := exec.LookPath("sudo")
	if err != nil {
		return fmt.Errorf("%s, and this user is not root and has no sudo; run the command as root", reason)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	handoff, sender, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = handoff.Close(), sender.Close() }()
	fmt.Fprintf(os.Stderr, "Running again under sudo, because %s.\n", reason)
	cmd := exec.CommandContext(ctx, program, "--", self, "internal")
	cmd.Args = append(cmd.Args, connect(cmd, handoff)...)
	cmd.Stdout, cmd.Stderr, cmd.Cancel = os.Stdout, os.Stderr, sender.Close
	if err := cmd.Start(); err != nil {
		return err
	}
	go json.NewEncoder(sender).Encode(Handoff{User: u}) //nolint:errcheck // fails only if sudo refused, which Wait reports
	err = cmd.Wait()
	switch state := cmd.ProcessState; {
	case state == nil:
		return errors.Join(errors.New("waiting for sudo"), err)
	case state.Success():
		return nil
	default:
		return ExitStatus(max(state.ExitCode(), 1))
	}
}
