package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) vpcCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "exec VPC -- COMMAND [ARGUMENT]...",
		Short:   "Run one of this host's commands inside a VPC, named by its id or by a cluster in it",
		Example: "  slipway vpc exec dev -- kubectl get nodes",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usagef("the form is `slipway vpc exec VPC -- COMMAND [ARGUMENT]...`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if os.Geteuid() != 0 && !a.handedOff {
				return privilege.SudoKeepingInput(cmd.Context(), a.user, enteringNeedsRoot, a.args)
			}
			return a.asRoot(cmd.Context(), enteringNeedsRoot, func() error { return a.operate(a.execInVPC)(cmd, args) })
		},
	}
	return group("vpc", "Work inside a VPC", cmd)
}

const enteringNeedsRoot = "entering a VPC needs root"

func (a *app) execInVPC(ctx context.Context, client *operator.Client, args []string) error {
	cmd, err := a.user.Command(args[1], args[2:]...)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, a.stdout, a.stderr

	// An interrupted command may still need the network to finish in good order, as Terraform does.
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	namespaces, lost := make(chan string, 1), make(chan error, 1)
	go func() {
		lost <- client.Bastion(holding, args[0], func(namespace string) error {
			namespaces <- namespace
			return nil
		})
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-lost:
		return cmp.Or(err, errors.New("the server is stopping"))
	case namespace := <-namespaces:
		err := network.RunInBastion(namespace, cmd, func() { go a.attend(holding, ctx, cmd.Process, lost) })
		return exitStatus(err)
	}
}

// attend passes signals on to a command until holding ends. A terminal's interrupt reaches the
// command by itself, and a second one would make it give up its clean-up.
func (a *app) attend(holding, ctx context.Context, process *os.Process, lost <-chan error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	abandoned := ctx.Done()
	for {
		select {
		case <-holding.Done():
			return
		case s := <-signals:
			if !privilege.InForeground() || s == syscall.SIGTERM || s == syscall.SIGHUP {
				_ = process.Signal(s) // it may have just ended
			}
		case <-abandoned:
			if abandoned = nil; errors.Is(context.Cause(ctx), privilege.ErrAbandoned) {
				_ = process.Signal(syscall.SIGTERM)
			}
		case <-lost:
			if holding.Err() == nil {
				_, _ = fmt.Fprintln(a.stderr, errorPrefix+"the server has stopped, so the command is cut off from the VPC")
			}
		}
	}
}

// exitStatus ends slipway as the command ended, in the way of a shell.
func exitStatus(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return privilege.ExitStatus(128 + int(status.Signal()))
	}
	return privilege.ExitStatus(exit.ExitCode())
}
