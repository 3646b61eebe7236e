package guest

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AwaitURLCommand is the internal command that ends with success once its argument answers 200.
const AwaitURLCommand = "await-url"

const longestPoll = 500 * time.Millisecond

// awaitPrerequisites reports whether the program may start; if not, ctx has ended.
func (r *runner) awaitPrerequisites(ctx context.Context) bool {
	if path := r.program.WaitForPath; path != "" {
		Poll(ctx, func() bool {
			_, err := os.Stat(path)
			return err == nil
		})
	}
	for url := r.program.WaitForURL; url != "" && ctx.Err() == nil && !r.awaitURL(ctx, url); {
		sleep(ctx, longestPoll)
	}
	return ctx.Err() == nil
}

// awaitURL leaves the asking to another process, as PID 1 has neither HTTP nor TLS.
func (r *runner) awaitURL(ctx context.Context, url string) bool {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer null.Close() //nolint:errcheck // nothing is kept
	pid, exited, err := r.supervisor.reaper.start([]string{Executable, "internal", AwaitURLCommand, url}, []string{"GOGC=400"}, null)
	if err != nil {
		return false
	}
	select {
	case status := <-exited:
		return status == 0
	case <-ctx.Done():
		_ = unix.Kill(pid, unix.SIGKILL)
		return false
	}
}

// Poll reports whether done became true before ctx ended. It adds about a hundredth to the wait,
// so that a quick start stays quick and a stuck one is cheap.
func Poll(ctx context.Context, done func() bool) bool {
	for began := time.Now(); !done(); {
		if !sleep(ctx, min(max(time.Since(began)/100, 3*time.Millisecond), longestPoll)) {
			return false
		}
	}
	return true
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
