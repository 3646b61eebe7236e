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
	"syscall"
	"time"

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
	// attachTimeout covers the start of a server that somebody else launched a moment ago.
	attachTimeout = 30 * time.Second
)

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
