package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/cli/clientdir"
	"github.com/slipway-k8s/slipway/internal/cli/provision"
	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/doctor"
	"github.com/slipway-k8s/slipway/internal/host/image"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server"
)

const (
	pollInterval = 20 * time.Millisecond
	// statusInterval is longer because each look costs the starting cluster a handshake and four requests.
	statusInterval = 150 * time.Millisecond
	// readyTimeout bounds the waits that the server has no deadline for, such as a boot from disk.
	readyTimeout = 5 * time.Minute
)

// launch is one run of `up`. Each step fills in what the next ones need.
type launch struct {
	*app
	upOptions
	progress *terminal.Progress

	dir      clientdir.Dir
	account  string
	operator *operator.Client
	stack    *provision.Stack
	cluster  provision.Cluster
	exists   bool // whether the cluster did before this run
}

func (l *launch) run(ctx context.Context) error {
	began := time.Now()
	if err := doctor.Require(l.doctorOptions()); err != nil {
		return err
	}
	cache, err := l.openCache(l.server.config.Offline, showInstalls(l.progress))
	if err != nil {
		return err
	}
	if err := l.progress.Step(either(server.Running(l.dataDir), "Reaching the running server", "Starting the server"), func() error { return l.connect(ctx) }); err != nil {
		return err
	}
	if err := l.findCluster(ctx); err != nil {
		return err
	}
	if err := fetch(ctx, l.progress, cache, component.For(l.kubernetes)); err != nil {
		return err
	}
	defer l.warmImages(ctx, cache)()
	if err := l.build(ctx); err != nil {
		return err
	}
	return l.printf("\nCluster %s is ready after %.1fs. Next:\n\n  %s && kubectl get nodes\n",
		l.name, time.Since(began).Seconds(), l.envHint())
}

func (l *launch) connect(ctx context.Context) error {
	if err := l.ensureServer(ctx); err != nil {
		return err
	}
	profile, err := l.attach(ctx)
	if err != nil {
		return err
	}
	l.account = profile.Account
	if l.dir, err = l.saveProfile(profile); err != nil {
		return err
	}
	if l.operator, err = operator.NewClient(profile); err != nil {
		return err
	}
	l.stack, err = provision.New(profile, l.name)
	return err
}

func (l *launch) ensureServer(ctx context.Context) error {
	if server.Running(l.dataDir) {
		if names := slices.Sorted(maps.Keys(l.serverFlags)); len(names) > 0 {
			l.progress.Note("The running server keeps the settings that it started with; --" + strings.Join(names, ", --") + " applies to a new one.")
		}
		return nil
	}
	user := l.user
	for flag, value := range l.serverFlags {
		user = user.With(variableOf(flag), value) // a database URL must stay out of the arguments
	}
	if err := l.startDetached(ctx, user); err != nil && !server.Running(l.dataDir) { // another `up` may have been faster
		return err
	}
	return nil
}

func (l *launch) findCluster(ctx context.Context) (err error) {
	if l.cluster, l.exists, err = l.stack.Find(ctx); err != nil || !l.exists {
		return err
	}
	if l.versionChosen && l.cluster.Version != l.kubernetes.Minor {
		return fmt.Errorf("cluster %s already runs Kubernetes %s, not %s; choose another name", l.name, l.cluster.Version, l.kubernetes.Minor)
	}
	l.kubernetes, err = parseMinor(l.cluster.Version)
	return err
}

// warmImages assembles the system images while the control plane starts, so that the nodes'
// first pulls find them in the cache. A failure is left to the pull, which reports it.
func (l *launch) warmImages(ctx context.Context, cache *component.Cache) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		scratch, err := os.MkdirTemp("", "slipway-images-")
		if err != nil {
			return
		}
		defer os.RemoveAll(scratch) //nolint:errcheck // it holds only empty directories
		if images, err := image.Open(image.Options{Dir: scratch, Cache: cache}); err == nil {
			_ = images.Prepare(ctx, l.kubernetes.DefaultImages()...)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (l *launch) build(ctx context.Context) error {
	type step struct {
		title string
		run   func(context.Context) error
	}
	steps := []step{
		{either(l.exists, "Checking the roles", "Making the VPC and the roles"), l.foundations},
		{fmt.Sprintf("Starting the control plane of %s, Kubernetes %s", l.name, l.kubernetes.Minor), l.controlPlane},
	}
	if l.nodes > 0 || l.exists {
		steps = append(steps, step{either(l.exists && !l.nodesChosen, "Waiting for the nodes", "Starting "+count(l.nodes, "node")), l.workers})
	}
	for _, s := range steps {
		if err := l.progress.Step(s.title, func() error { return s.run(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *launch) foundations(ctx context.Context) error {
	if err := l.stack.Roles(ctx); err != nil || l.exists {
		return err
	}
	// EC2 has no unique names, so two runs at once would each make a VPC.
	return l.dir.Exclusive(func() (err error) {
		l.cluster.Subnets, err = l.stack.Network(ctx)
		return err
	})
}

func (l *launch) controlPlane(ctx context.Context) (err error) {
	if !l.exists {
		if err := l.stack.CreateCluster(ctx, l.kubernetes.Minor, l.cluster.Subnets); err != nil {
			return err
		}
	}
	if l.cluster, err = l.stack.AwaitCluster(ctx); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = l.dir.UseContext(clientdir.Context{
		Name: l.name, Endpoint: l.cluster.Endpoint, CA: l.cluster.CA,
		Command: []string{self, "token", "--cluster", l.name, "--client-dir", l.dir.Path},
	})
	if err != nil || !l.exists {
		return err
	}
	// A cluster stays ACTIVE while its machines are stopped.
	return l.await(ctx, func(c operator.Cluster) (string, error) {
		return either(slices.ContainsFunc(c.Members, func(m operator.Member) bool { return m.Healthy }), "", "no member is healthy"), nil
	})
}

func (l *launch) workers(ctx context.Context) error {
	want, err := l.stack.Nodegroup(ctx, l.cluster.Subnets, l.nodes, l.nodesChosen)
	if err != nil {
		return err
	}
	return l.await(ctx, func(c operator.Cluster) (string, error) {
		if pending := nodesPending(c.Nodes, int(want)); pending != "" {
			return pending, l.stack.CheckNodegroup(ctx)
		}
		if want > 0 && len(c.Awaited) > 0 {
			return "waiting for " + strings.Join(c.Awaited, " and ") + " in kube-system", nil
		}
		return "", nil
	})
}

// nodesPending says what keeps the node group from having exactly this many Ready nodes, or "".
func nodesPending(nodes []operator.Node, want int) string {
	var all, ready int
	for _, n := range nodes {
		if n.Nodegroup == provision.NodegroupName {
			all++
			if n.Ready {
				ready++
			}
		}
	}
	switch {
	case all > want:
		return "removing " + count(all-want, "node")
	case ready < want:
		return fmt.Sprintf("%d of %s Ready", ready, count(want, "node"))
	}
	return ""
}

// await polls the cluster's status until pending names nothing more to wait for.
func (l *launch) await(ctx context.Context, pending func(operator.Cluster) (string, error)) error {
	for deadline := time.Now().Add(readyTimeout); ; time.Sleep(statusInterval) {
		status, err := l.operator.Status(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(status.Clusters, func(c operator.Cluster) bool {
			return c.Name == l.name && c.Account == l.account && c.Region == provision.Region
		})
		if i < 0 {
			return errors.New("the cluster was deleted meanwhile")
		}
		waitingFor, err := pending(status.Clusters[i])
		if err != nil || waitingFor == "" {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up after %s (%s); `%s` shows the machines, and `machine logs ID` their output", readyTimeout, waitingFor, l.commandLine("machine list"))
		}
		l.progress.Detail(waitingFor)
	}
}
