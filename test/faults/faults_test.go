//go:build faults

package faults

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/test/harness"
)

var (
	count = flag.Int("faults", 12, "how many faults to inject")
	seed  = flag.Uint64("seed", 1, "chooses the faults")
)

// trial is one cluster of three members on three hosts, with its users.
type trial struct {
	*harness.Cluster
	t         *testing.T
	site      *harness.Site
	described *types.Cluster
	users     *users
	protected bool
}

func TestFaults(t *testing.T) {
	site := harness.StartHosts(t, 3, harness.ThreeMembers)
	c := site.Hosts[0].CreateCluster("faulty")
	tr := &trial{Cluster: c, t: t, site: site, described: c.Describe()}
	tr.users = startUsers(t, site, tr.described)
	now, injected, takeovers := tr.awaitWhole(), 0, 0
	for _, r := range plan(*seed, *count) {
		before, began := now.Executor.Epoch, time.Now()
		update := tr.beginUpdate()
		names := tr.strike(r, now)
		now, injected = tr.awaitWhole(), injected+len(r.strikes)
		update.Await(types.UpdateStatusSuccessful)
		if now.Executor.Epoch != before {
			tr.requireFenced(before)
			takeovers++
		}
		t.Logf("%3d  %s for %s: whole again after %.0f s, epoch %d", injected, names, r.hold, time.Since(began).Seconds(), now.Executor.Epoch)
	}
	if takeovers == 0 {
		t.Error("no executor was ever deposed")
	}
	tr.judge(tr.users.finish(t))
	tr.requireNoLeak()
}

// beginUpdate gives the executor work for the faults to interrupt.
func (tr *trial) beginUpdate() harness.Update {
	tr.protected = !tr.protected
	return tr.BeginConfiguring(eks.UpdateClusterConfigInput{DeletionProtection: &tr.protected})
}

func (tr *trial) strike(r round, seen operator.Cluster) string {
	s := stage{site: tr.site, executor: tr.site.Host(seen.Executor.Host)}
	slices.SortFunc(seen.Members, func(a, b operator.Member) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
	for _, m := range seen.Members {
		s.members = append(s.members, member{m.ID, tr.site.Host(m.Host)})
	}
	var names []string
	for _, k := range r.strikes {
		if mend := k.inject(s, k.pick); mend != nil {
			defer mend()
		}
		names = append(names, k.name)
	}
	time.Sleep(r.hold)
	return strings.Join(names, ", ")
}

// awaitWhole waits until every user is served again, and the cluster has three healthy members and nothing else.
func (tr *trial) awaitWhole() (seen operator.Cluster) {
	mended := time.Now()
	harness.Eventually(tr.t, "every user to be served", func() error { return tr.users.servedSince(mended) })
	harness.Eventually(tr.t, "the hosts to hold three healthy members and nothing else", func() error {
		seen = tr.Overview()
		var disks, members []string
		for _, h := range tr.site.Hosts {
			disks = append(disks, h.Disks()...)
		}
		for _, m := range seen.Members {
			if m.Healthy {
				members = append(members, m.ID)
			}
		}
		slices.Sort(disks)
		slices.Sort(members)
		return cmp.Or(harness.Equal(len(members), 3), harness.Equal(fmt.Sprint(members), fmt.Sprint(disks)))
	})
	return seen
}

// requireFenced sends what a deposed executor still could: a write under its old epoch.
// The same write under the current epoch shows that only the epoch is in the way.
func (tr *trial) requireFenced(deposed int64) {
	secret := tr.site.Database.Bytes("SELECT token_secret FROM eks_cluster_secrets")
	writeAs := func(epoch int64) error {
		ctx, cancel := context.WithTimeout(tr.t.Context(), callTimeout)
		defer cancel()
		token := func() (string, error) { return executor.Token(secret, epoch), nil }
		return kubeThrough(tr.t, tr.site.Hosts[0], tr.described, token).write(ctx, "executor", fmt.Sprint(epoch))
	}
	harness.Eventually(tr.t, "the current executor's write", func() error { return writeAs(tr.Overview().Executor.Epoch) })
	harness.Eventually(tr.t, "an answer to the deposed executor", func() error {
		err := writeAs(deposed)
		if err == nil {
			tr.t.Fatalf("a deposed executor could still write, under epoch %d", deposed)
		}
		if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "no longer holds") {
			return nil
		}
		return err
	})
}

func (tr *trial) judge(accesses []Access) {
	acknowledged, failed := map[string]int{}, 0
	for _, a := range accesses {
		if a.Failed {
			failed++
		} else if a.Write {
			acknowledged[filepath.Dir(a.Register)]++
		}
	}
	tr.t.Logf("%d calls, %d of them failed; acknowledged writes: %v", len(accesses), failed, acknowledged)
	for register, own := range Judge(accesses) {
		var lines strings.Builder
		for _, a := range own {
			fmt.Fprintf(&lines, "%s %s write=%t failed=%t %s\n", a.Start.Format(time.StampMilli), a.End.Format(time.StampMilli), a.Write, a.Failed, a.Value)
		}
		file, err := os.CreateTemp("", "slipway-history-")
		harness.Check(tr.t, err)
		_, err = file.WriteString(lines.String())
		harness.Check(tr.t, cmp.Or(err, file.Close()))
		tr.t.Errorf("the history of %s is not linearizable; it is in %s", register, file.Name())
	}
}

func (tr *trial) interfaces() int {
	var reply struct {
		IDs []string `xml:"networkInterfaceSet>item>networkInterfaceId"`
	}
	tr.EC2("DescribeNetworkInterfaces", url.Values{}, &reply)
	return len(reply.IDs)
}

// requireNoLeak leaves cgroups and mounts to the purge that ends each host, which fails on any that remain.
func (tr *trial) requireNoLeak() {
	harness.Eventually(tr.t, "only the members to have addresses", func() error { return harness.Equal(tr.interfaces(), 3) })
	if tr.protected {
		tr.beginUpdate().Await(types.UpdateStatusSuccessful)
	}
	tr.Delete()
	harness.Eventually(tr.t, "nothing of the cluster to be left", func() error {
		for _, h := range tr.HostList() {
			if disks := tr.site.Host(h.Name).Disks(); h.State != "live" || len(h.Machines)+len(h.Stale)+len(disks) > 0 {
				return fmt.Errorf("%+v has the disks %v", h, disks)
			}
		}
		return harness.Equal(tr.interfaces(), 0)
	})
	commands, err := filepath.Glob("/proc/[0-9]*/cmdline")
	harness.Check(tr.t, err)
	for _, path := range commands {
		if command, _ := os.ReadFile(path); strings.Contains(string(command), *tr.described.Identity.Oidc.Issuer) {
			tr.t.Errorf("an API server of the cluster still runs: %s", path)
		}
	}
}
