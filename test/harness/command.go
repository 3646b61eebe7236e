package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/vishvananda/netns"
)

// commandTimeout ends a command that hangs while the test can still show the server's logs.
const commandTimeout = 10 * time.Minute

// Cmd is a program about to run. Its embedded fields may be changed until then.
type Cmd struct {
	*exec.Cmd
	t       T
	timeout time.Duration // of Try

	namespace *netns.NsHandle // nil for the test's own network
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 if a signal ended it
	command        string
}

// Err is nil if the command succeeded, and otherwise quotes it.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return fmt.Errorf("%s: exit status %d\n%s%s", r.command, r.Code, r.Stdout, r.Stderr)
}

// WithEnv adds variables, as KEY=value. They win over those that the command has.
func (c *Cmd) WithEnv(variables ...string) *Cmd {
	c.Env = append(c.Env, variables...)
	return c
}

// WithStdin gives the command its input.
func (c *Cmd) WithStdin(text string) *Cmd {
	c.Stdin = strings.NewReader(text)
	return c
}

// Try runs the command to its end, which may be a failure.
func (c *Cmd) Try() Result {
	c.t.Helper()
	p := c.start()
	defer time.AfterFunc(c.timeout, func() { p.Signal(syscall.SIGKILL) }).Stop()
	return p.Wait()
}

// Must returns the standard output, without the space around it, of a command that succeeds.
func (c *Cmd) Must() string {
	c.t.Helper()
	result := c.Try()
	Check(c.t, result.Err())
	return strings.TrimSpace(result.Stdout)
}

// MustFail requires the command to fail with each of these texts in its standard error.
func (c *Cmd) MustFail(texts ...string) Result {
	c.t.Helper()
	result := c.Try()
	if result.Code == 0 {
		c.t.Fatalf("%s succeeded, but should fail with %q:\n%s", result.command, texts, result.Stdout)
	}
	for _, text := range texts {
		if !strings.Contains(result.Stderr, text) {
			c.t.Fatalf("want a failure with %q, got %v", text, result.Err())
		}
	}
	return result
}

// Background starts the command, and kills it at the end of the test if it still runs.
func (c *Cmd) Background() *Process {
	c.t.Helper()
	p := c.start()
	c.t.Cleanup(func() {
		p.Signal(syscall.SIGKILL)
		p.Wait()
	})
	return p
}

func (c *Cmd) start() *Process {
	c.t.Helper()
	p := &Process{cmd: c.Cmd, done: make(chan struct{})}
	c.Stdout, c.Stderr = &p.stdout, &p.stderr
	c.WaitDelay = 5 * time.Second // a child that it leaves behind may hold the pipes
	Check(c.t, c.launch())
	go func() {
		defer close(p.done)
		if err := c.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			_, _ = fmt.Fprintln(&p.stderr, err)
		}
	}()
	return p
}

// Process is a command that has started.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal does nothing to a process that has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Ended reports whether Wait would return at once.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	<-p.done
	command := filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode(), command: command}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
