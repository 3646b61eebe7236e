package nodesync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// CRI reports an image as pinned if any of its names has this label, and the kubelet never collects it.
	pinnedLabel = "io.cri-containerd.pinned"
	// loadedLabel tells our pins from containerd's own.
	loadedLabel = "slipway.loaded"

	socketPoll  = 10 * time.Millisecond
	pullTimeout = 10 * time.Minute
	pullTries   = 3
)

// containerd is the node's image store.
type containerd struct {
	Node
	present map[string]string // from each name that this process has made to its digest
}

// match pulls the images that are new, and hands replaced ones over to the kubelet's collection.
// Those are not removed, since a pod may still name one by its digest.
func (c containerd) match(ctx context.Context, images []Image) error {
	if len(images) == 0 {
		return nil // the common case must not make a starting node wait for containerd
	}
	c.awaitSocket(ctx)
	var errs []error
	wanted := map[string]bool{}
	for _, img := range images {
		for _, digest := range img.Digests {
			wanted[img.Repository+"@"+digest] = true
		}
		if err := c.addPatiently(ctx, img); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", strings.TrimSuffix(img.Repository+":"+img.Tag, ":"), err))
		}
	}
	return errors.Join(append(errs, c.release(ctx, wanted))...)
}

// prefetch uses the second for which a new kubelet waits before it looks for pods. What fails here is left to the kubelet's own pull.
func (c containerd) prefetch(ctx context.Context) {
	if len(c.System) == 0 {
		return
	}
	pull := func(name string) {
		if _, err := c.images(ctx, "pull", "--local", "--skip-metadata", "--hosts-dir", c.HostsDir, name); err != nil && ctx.Err() == nil {
			slog.Warn("could not fetch an image ahead of its pod", "name", name, "error", err)
		}
	}
	c.awaitSocket(ctx)
	pull(c.System[0])
	// All at once, the later images would hold up those that the pod network needs.
	for pair := range slices.Chunk(c.System[1:], 2) {
		var pulls sync.WaitGroup
		for _, name := range pair {
			pulls.Go(func() { pull(name) })
		}
		pulls.Wait()
	}
}

func (c containerd) awaitSocket(ctx context.Context) {
	for ctx.Err() == nil {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket); err == nil {
			_ = conn.Close()
			return
		}
		sleep(ctx, socketPoll)
	}
}

func (c containerd) addPatiently(ctx context.Context, img Image) error {
	for try := 1; ; try++ {
		err := c.add(ctx, img)
		if err == nil || try == pullTries {
			return err
		}
		sleep(ctx, time.Duration(try)*4*firstRetry)
	}
}

// add makes every name under which a pod may ask, as CRI looks names up literally.
func (c containerd) add(ctx context.Context, img Image) error {
	for _, digest := range img.Digests {
		name := img.Repository + "@" + digest
		err := c.name(ctx, name, digest, "pull", "--local", "--skip-metadata", "--hosts-dir", c.HostsDir,
			"--label", pinnedLabel+"=pinned", "--label", loadedLabel+"=true", name)
		if err != nil {
			return err
		}
	}
	if img.Tag == "" || len(img.Digests) == 0 {
		return nil
	}
	// Without --local, this moves an existing tag in one step.
	name := img.Repository + ":" + img.Tag
	return c.name(ctx, name, img.Digests[0], "tag", img.Repository+"@"+img.Digests[0], name)
}

// name runs a command that gives name to digest, unless that has been done.
func (c containerd) name(ctx context.Context, name, digest string, args ...string) error {
	if c.present[name] == digest {
		return nil
	}
	if _, err := c.images(ctx, args...); err != nil {
		return err
	}
	c.present[name] = digest
	slog.Info("added an image", "name", name)
	return nil
}

func (c containerd) release(ctx context.Context, wanted map[string]bool) error {
	names, err := c.images(ctx, "list", "--quiet", fmt.Sprintf("labels.%q==true", loadedLabel))
	for name := range strings.FieldsSeq(names) {
		if wanted[name] {
			continue
		}
		delete(c.present, name)
		_, labelErr := c.images(ctx, "label", name, pinnedLabel+"=", loadedLabel+"=")
		err = errors.Join(err, labelErr)
	}
	return err
}

// images runs a subcommand of `ctr images` in the kubelet's namespace.
func (c containerd) images(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Ctr, append([]string{"--address", c.Socket, "--namespace", "k8s.io", "images"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("ctr images %s: %w: %s", args[0], err, lines[len(lines)-1])
	}
	return string(out), nil
}
