package pause

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestReapsChildrenUntilTerminated(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- Run(ctx) }()

	child := exec.CommandContext(ctx, "true")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	// Signal 0 reaches a zombie, and fails only once it has been reaped.
	for !errors.Is(unix.Kill(child.Process.Pid, 0), unix.ESRCH) {
		if ctx.Err() != nil {
			t.Fatal("the child was never reaped")
		}
		time.Sleep(time.Millisecond)
	}
	if err := unix.Kill(unix.Getpid(), unix.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := <-done; err != nil || ctx.Err() != nil {
		t.Fatalf("got %v with the context's error %v, want a clean end on TERM", err, ctx.Err())
	}
}
