package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
)

// A detached server starts with its output on a pipe to `up`, which therefore sees why a start
// fails, even before there is a data directory to log in. Once ready, the server writes
// readyLine and moves its output to its log, which closes the pipe.
const (
	readyLine = "ready\n"
	// maxLog is the size past which a starting server sets the log aside, in place of the one before.
	maxLog = 16 << 20
	// attachTimeout covers the start of a server that somebody else launched a moment ago.
	attachTimeout = 30 * time.Second
)

// detachedLog holds the server's log until there is a file for it.
type detachedLog struct {
	mu    sync.Mutex
	early bytes.Buffer
	file  *os.File
}

func (l *detachedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return l.early.Write(p)
	}
	return l.file.Write(p)
}

func (l *detachedLog) detach(dataDir string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	path := filepath.Join(dataDir, datadir.Log)
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		_ = os.Rename(path, path+".1") // at worst the log goes on growing
	}
	if l.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if _, err := l.early.WriteTo(l.file); err != nil {
		return err
	}
	// If `up` was interrupted, this write fails. Unlike one through os.Stdout, it is not fatal.
	_, _ = unix.Write(unix.Stdout, []byte(readyLine))
	return errors.Join(unix.Dup3(int(l.file.Fd()), unix.Stdout, 0), unix.Dup3(int(l.file.Fd()), unix.Stderr, 0))
}

// startDetached returns once a new server is ready, or with the sentence that it failed with.
func (a *app) startDetached(ctx context.Context, user privilege.User) error {
	args, err := privilege.Arguments("serve", "--data-dir", a.dataDir, "--cache-dir", a.cacheDir, "--sources", a.sources)
	if err != nil {
		return err
	}
	handoff, err := json.Marshal(privilege.Handoff{User: user, Detached: true})
	if err != nil {
		return err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.SysProcAttr = bytes.NewReader(handoff), &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting the server: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = pipe.Close() })()
	output, err := io.ReadAll(pipe)
	if err != nil || bytes.HasSuffix(output, []byte(readyLine)) {
		return err
	}
	_ = cmd.Wait() // the output or the state below says more
	if sentence, ok := strings.CutPrefix(strings.TrimSpace(string(output)), errorPrefix); ok {
		return errors.New(sentence)
	}
	return fmt.Errorf("the server ended as it started (%s)\n%s", cmd.ProcessState, bytes.TrimSpace(output))
}

// attach returns the profile of the server that holds the data directory, once that answers.
func (a *app) attach(ctx context.Context) (operator.Profile, error) {
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	for {
		profile, err := a.tryPublished(ctx)
		if err == nil {
			return profile, nil
		}
		if !server.Running(a.dataDir) {
			return profile, fmt.Errorf("the server on %s has stopped; see its output, or %s there", a.dataDir, datadir.Log)
		}
		if ctx.Err() != nil {
			return profile, fmt.Errorf("a server holds %s but does not answer; `%s` stops it", a.dataDir, a.commandLine("down"))
		}
		time.Sleep(pollInterval)
	}
}

func (a *app) tryPublished(ctx context.Context) (p operator.Profile, err error) {
	data, err := os.ReadFile(filepath.Join(a.dataDir, datadir.Profile))
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal(data, &p); err != nil {
		return p, err
	}
	client, err := operator.NewClient(p)
	if err != nil {
		return p, err
	}
	_, err = client.Status(ctx)
	return p, err
}
