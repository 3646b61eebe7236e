package cni

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/kube/worker/netpolicy"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const configPath = ConfigDir + "/10-aws.conflist"

// Install runs in the aws-node pod. It puts the plugins and their configuration on the node,
// which makes the node Ready, and then waits for TERM, INT or the end of ctx.
// Unless told that an agent runs beside it, it first lifts the network policies that an earlier one left.
func Install(ctx context.Context, args []string) error {
	ctx, stop := signal.NotifyContext(ctx, unix.SIGTERM, unix.SIGINT)
	defer stop()
	if !slices.Contains(args, "--with-network-policy") {
		if err := netpolicy.Lift(ctx); err != nil {
			return err
		}
	}
	if err := install(pinned.BinDir, "/host"); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// install writes the configuration last, because containerd takes it to mean that the plugins are there.
func install(binDir, nodeRoot string) error {
	config, err := readConfig(filepath.Join(nodeRoot, networkPath))
	if err != nil {
		return fmt.Errorf("reading the node's addresses: %w", err)
	}
	for _, name := range pinned.CNIImage().Programs {
		if err := copyPlugin(filepath.Join(binDir, name), filepath.Join(nodeRoot, PluginDir, name)); err != nil {
			return fmt.Errorf("installing the plugin %s: %w", name, err)
		}
	}
	return replace(filepath.Join(nodeRoot, configPath), 0o644, bytes.NewReader(config))
}

func readConfig(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var network Network
	if err := json.Unmarshal(content, &network); err != nil {
		return nil, err
	}
	return network.config()
}

func copyPlugin(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	return errors.Join(replace(to, 0o755, source), source.Close())
}

// replace lets containerd see the old file or the new one, and never a part.
func replace(path string, mode fs.FileMode, content io.Reader) error {
	tmp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = io.Copy(tmp, content)
	if err = errors.Join(err, tmp.Chmod(mode), tmp.Close()); err == nil {
		err = os.Rename(tmp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(tmp.Name()))
	}
	return nil
}
