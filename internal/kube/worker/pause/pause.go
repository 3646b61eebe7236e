// Package pause is the first process of every pod. It holds the pod's namespaces open.
package pause

import (
	"context"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// Run reaps the orphans of a pod that shares its PID namespace, until TERM, INT or the end of ctx.
func Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, unix.SIGTERM, unix.SIGINT)
	defer stop()
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, unix.SIGCHLD)
	defer signal.Stop(exited)
	for {
		reap()
		select {
		case <-ctx.Done():
			return nil
		case <-exited:
		}
	}
}

// reap collects every child that has ended, since one signal may stand for several.
func reap() {
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}
