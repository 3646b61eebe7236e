// Package netpolicy enforces NetworkPolicies on one node, as nftables rules in the node's own network.
package netpolicy

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os/exec"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

const (
	// readyAddress takes connections once the first rules hold, for the pod's startup probe.
	readyAddress = "127.0.0.1:8163"
	// pace keeps a burst of pod changes from running nft without a pause.
	pace       = 50 * time.Millisecond
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"
)

// Run keeps the node's rules in step with the cluster until TERM, INT or the end of ctx.
// It leaves them in force, so that replacing its pod opens nothing.
func Run(ctx context.Context, args []string) error {
	var node Node
	flags := flag.NewFlagSet("network-policy", flag.ContinueOnError)
	server := flags.String("server", "", "the API server's URL")
	flags.StringVar(&node.Name, "node-name", "", "this node's name")
	flags.TextVar(&node.Address, "node-address", netip.Addr{}, "this node's address")
	if err := flags.Parse(args); err != nil {
		return err
	}
	kube, err := client.New(&rest.Config{Host: *server, BearerTokenFile: accountDir + "token", TLSClientConfig: rest.TLSClientConfig{CAFile: accountDir + "ca.crt"}})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, unix.SIGTERM, unix.SIGINT)
	defer stop()
	if err := follow(ctx, kube, node); ctx.Err() == nil {
		return err
	}
	return nil
}

func follow(ctx context.Context, kube *client.Client, node Node) error {
	changed := client.NewChanges()
	policies := client.NetworkPolicies.In(kube, "").Mirror(ctx, changed)
	pods := client.Pods.In(kube, "").Mirror(ctx, changed)
	namespaces := client.Namespaces.In(kube, "").Mirror(ctx, changed)
	if !cache.WaitForCacheSync(ctx.Done(), policies.Filled, pods.Filled, namespaces.Filled) {
		return ctx.Err()
	}
	var inForce string
	for {
		if rules := Compile(node, Cluster{policies.All(), pods.All(), namespaces.All()}); rules != inForce {
			if err := apply(ctx, rules); err != nil {
				return err
			}
			if inForce == "" {
				go announce()
			}
			inForce = rules
		}
		time.Sleep(pace)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func announce() {
	listener, err := net.Listen("tcp", readyAddress)
	for err == nil {
		var probe net.Conn
		if probe, err = listener.Accept(); err == nil {
			probe.Close()
		}
	}
	slog.Error("answering the startup probe", "error", err)
}

// Lift removes the node's rules, if it has any.
func Lift(ctx context.Context) error { return apply(ctx, dropTable) }

func apply(ctx context.Context, rules string) error {
	nft := exec.CommandContext(ctx, "nft", "-f", "-")
	nft.Stdin = strings.NewReader(rules)
	if output, err := nft.CombinedOutput(); err != nil {
		return fmt.Errorf("applying the node's network policies: %w: %.2000s", err, output)
	}
	return nil
}
