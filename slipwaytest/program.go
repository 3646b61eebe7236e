package slipwaytest

import (
	"bytes"
	"fmt"
	"os/exec"
	"syscall"
)

// program is the path of slipway. Calling it keeps the server's code out of the user's tests, and
// lets the package work with whichever release is installed.
type program string

func findProgram() (program, error) {
	path, err := exec.LookPath("slipway")
	if err != nil {
		return "", fmt.Errorf("install Slipway, and put it on PATH: %w", err)
	}
	return program(path), nil
}

func (p program) run(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(string(p), args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}

// prepareDeletion leaves the deletion to a process that waits for its input to end. A test that
// times out or is interrupted runs no clean-up, and its cluster would otherwise run on.
func (p program) prepareDeletion(account string) (deleteNow func() error, err error) {
	// The output is held back, since writing to a test that has died would end the deletion.
	const script = `read -r _; output=$("$0" account delete "$1" 2>&1) || { printf '%s' "$output" >&2; exit 1; }`
	var stderr bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", script, string(p), account)
	cmd.Stderr, cmd.SysProcAttr = &stderr, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() error {
		_ = lifeline.Close()
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("%w\n%s", err, stderr.Bytes())
		}
		return nil
	}, nil
}
