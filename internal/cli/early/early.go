// Package early runs the two commands of which a host has hundreds, a machine's PID 1 and a pod's pause
// process, before the rest of the program is initialized. That spares each 10 MB, mostly the SDK's schemas.
//
// Go initializes, among the packages whose imports are ready, the one whose path sorts first. The schemas wait
// for math/big, so this package precedes them as long as it needs nothing that comes after math/big, such as
// net, os/exec, path/filepath, regexp or runtime/debug. The test of cmd/slipway checks that.
package early

import (
	"context"
	"fmt"
	"os"

	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/kube/worker/pause"
)

func init() {
	if len(os.Args) != 3 || os.Args[1] != "internal" {
		return
	}
	switch os.Args[2] {
	case "machine-init":
		exit(guest.Main())
	case "pause":
		exit(pause.Run(context.Background()))
	}
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "slipway:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
