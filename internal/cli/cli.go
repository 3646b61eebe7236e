// Package cli is the slipway command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/host/image/nodesync"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/ebs/controller"
	"github.com/slipway-k8s/slipway/internal/kube/ebs/nodeplugin"
	"github.com/slipway-k8s/slipway/internal/kube/worker/cni"
	"github.com/slipway-k8s/slipway/internal/kube/worker/ecrlogin"
	"github.com/slipway-k8s/slipway/internal/kube/worker/imds"
	"github.com/slipway-k8s/slipway/internal/kube/worker/netpolicy"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
	"github.com/slipway-k8s/slipway/internal/kube/worker/podagent"
)

// Main runs a command line and returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if len(args) >= 2 && args[0] == "internal" {
		return report(os.Stderr, runInternal(ctx, args[1], args[2:]))
	}
	return report(os.Stderr, newApp(privilege.Current(), args).run(ctx))
}

// runInternal runs the commands that Slipway alone calls, mostly inside machines and pods.
// They bypass the flags and the SLIPWAY_ variables.
func runInternal(ctx context.Context, name string, args []string) error {
	switch name {
	case "tunnel":
		return network.RunTunnel(ctx)
	case guest.AwaitURLCommand:
		return machine.AwaitURL(ctx, args)
	case "sync-images":
		return nodesync.Run(ctx, args)
	case controlplane.GateCommand:
		return controlplane.Gate(func(url string) error { return machine.AwaitURL(ctx, []string{url}) }, os.Stdout)
	case "node-token":
		return nodetoken.Run(ctx, args, os.Stdout)
	case "ecr-login":
		return ecrlogin.Run(ctx, args, os.Stdin, os.Stdout)
	case "imds":
		return imds.Run(ctx)
	case "pod-identity-agent":
		return podagent.Run(ctx, args)
	case "install-cni":
		return cni.Install(ctx, args)
	case "ebs-controller":
		return controller.Run(ctx, args)
	case "ebs-node":
		return nodeplugin.Run(ctx, args)
	case "network-policy":
		return netpolicy.Run(ctx, args)
	case privilege.HandoffCommand:
		return carryOn(ctx, os.Stdin, args)
	case privilege.HandoffByPathCommand:
		if len(args) == 0 {
			return errors.New("no path to read the invoking user from")
		}
		pipe, err := os.Open(args[0])
		if err != nil {
			return err
		}
		return carryOn(ctx, pipe, args[1:])
	}
	return fmt.Errorf("%q is not an internal command", name)
}

// carryOn runs a command line for the process that sends the handoff.
func carryOn(ctx context.Context, sender io.Reader, args []string) error {
	ctx, handoff, err := privilege.Receive(ctx, sender)
	if err != nil {
		return err
	}
	a := newApp(handoff.User, args)
	a.handedOff, a.detached = true, handoff.Detached
	return a.run(ctx)
}
