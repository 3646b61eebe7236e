package guest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/etcd/firststart"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
	steadyAfter  = 30 * time.Second // a run this long forgives earlier failures
	stopGrace    = 10 * time.Second
	// drainGrace bounds the wait for a program's last words, as a child of it may hold the pipe open.
	drainGrace = 250 * time.Millisecond
)

// runner keeps one program running.
type runner struct {
	supervisor  *supervisor
	program     Program
	fingerprint [sha256.Size]byte
	log         *logFile
	status      ProgramStatus
	stopping    chan struct{}
	stopped     chan struct{}
}

func newRunner(s *supervisor, p Program, fingerprint [sha256.Size]byte) *runner {
	return &runner{
		supervisor: s, program: p, fingerprint: fingerprint,
		log:      &logFile{paths: LogPaths(p.Name), limit: logLimit},
		status:   ProgramStatus{Name: p.Name},
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
}

// stop returns once the program has ended.
func (r *runner) stop() {
	close(r.stopping)
	<-r.stopped
}

func (r *runner) run() {
	defer close(r.stopped)
	defer r.log.close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() { <-r.stopping; cancel() }()

	var backoff time.Duration
	for sleep(ctx, backoff) && r.awaitPrerequisites(ctx) {
		began := time.Now()
		exit, lastLine := r.runOnce()
		r.supervisor.update(func() {
			r.status.Running = false
			if ctx.Err() == nil {
				r.status.Exits++
				r.status.LastExit, r.status.LastLine = exit, lastLine
			}
		})
		backoff = nextBackoff(backoff, time.Since(began))
	}
}

func nextBackoff(previous, ranFor time.Duration) time.Duration {
	if ranFor >= steadyAfter {
		return firstBackoff
	}
	return min(max(2*previous, firstBackoff), maxBackoff)
}

func (r *runner) runOnce() (exit, lastLine string) {
	pid, exited, output, err := r.start()
	if err != nil {
		line := fmt.Sprintf("starting %s: %v", r.program.Args[0], err)
		_, _ = fmt.Fprintln(r.log, line)
		return "could not start", line
	}
	r.supervisor.update(func() { r.status.Running = true })

	var words lastWords
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.MultiWriter(r.log, &words), output)
		_ = output.Close()
	}()
	status := r.await(pid, exited)
	// Children left in its group could hold a port or a lock that the next run needs.
	_ = unix.Kill(-pid, unix.SIGKILL)
	select {
	case <-drained:
	case <-time.After(drainGrace):
	}
	return describeExit(status), words.diagnosis()
}

func (r *runner) start() (pid int, exited <-chan unix.WaitStatus, output *os.File, err error) {
	if r.program.EtcdDir != "" {
		if err := firststart.Forget(r.program.EtcdDir); err != nil {
			return 0, nil, nil, err
		}
	}
	output, input, err := os.Pipe()
	if err != nil {
		return 0, nil, nil, err
	}
	defer input.Close() //nolint:errcheck // the program has its own copy
	pid, exited, err = r.supervisor.reaper.start(r.program.Args, environment(r.program.Env), input)
	if err != nil {
		_ = output.Close()
	}
	return pid, exited, output, err
}

// await returns how the process ended, ending it if the runner is stopped.
func (r *runner) await(pid int, exited <-chan unix.WaitStatus) unix.WaitStatus {
	select {
	case status := <-exited:
		return status
	case <-r.stopping:
	}
	_ = unix.Kill(pid, unix.SIGTERM)
	force := time.AfterFunc(stopGrace, func() { _ = unix.Kill(pid, unix.SIGKILL) })
	defer force.Stop()
	return <-exited
}

func environment(own []string) []string {
	env := slices.Clone(own)
	for _, fallback := range []string{"PATH=" + pinned.BinDir + ":/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"} {
		key, _, _ := strings.Cut(fallback, "=")
		if !slices.ContainsFunc(own, func(v string) bool { return strings.HasPrefix(v, key+"=") }) {
			env = append(env, fallback)
		}
	}
	return env
}

func describeExit(status unix.WaitStatus) string {
	if status.Signaled() {
		return "signal: " + status.Signal().String()
	}
	return fmt.Sprintf("exit status %d", status.ExitStatus())
}
