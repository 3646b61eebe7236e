package privilege

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
)

// HandoffCommand follows `slipway internal` in a process that carries on for another.
const HandoffCommand = "handoff"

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
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		cancel()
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
	sudo, err := exec.LookPath("sudo")
	if err != nil {
		return fmt.Errorf("%s, and this user is not root and has no sudo; run the command as root", reason)
	}
	args, err = Arguments(args...)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Running again under sudo, because %s.\n", reason)
	cmd := exec.CommandContext(ctx, sudo, append([]string{"--"}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel = stdin.Close
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = json.NewEncoder(stdin).Encode(Handoff{User: u}) // fails only if sudo refused, which Wait reports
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
