//go:build slow

package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/test/harness"
)

func saveSnapshot(t *testing.T, c *harness.Cluster) (s operator.Snapshot) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(c.Slipway("snapshot", "save", c.Name, "--json")), &s))
	return s
}

func listSnapshots(t *testing.T, c *harness.Cluster) (all []operator.Snapshot) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(c.Slipway("snapshot", "list", c.Name, "--json")), &all))
	return all
}

func requireMarks(t *testing.T, c *harness.Cluster, want string) {
	t.Helper()
	got := strings.Fields(c.Kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}"))
	got = slices.DeleteFunc(got, func(name string) bool { return name == "kube-root-ca.crt" })
	harness.Check(t, harness.Equal(strings.Join(got, " "), want))
}

// mark makes a ConfigMap and returns its resourceVersion.
func mark(c *harness.Cluster, name string) string {
	return c.Kubectl("create", "configmap", name, "-o", "jsonpath={.metadata.resourceVersion}")
}

// requireRelist requires that a watcher which has seen this resourceVersion is told to list again.
func requireRelist(t *testing.T, c *harness.Cluster, seen string) {
	t.Helper()
	events, err := c.API(time.Minute).Call(http.MethodGet, harness.ConfigMapsPath+"?watch=1&timeoutSeconds=5&resourceVersion="+seen, "")
	if !strings.Contains(string(events), `"code":410`) {
		t.Errorf("a watch from before the restore got %s, %v", events, err)
	}
}

func awaitLostQuorum(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Eventually(t, "the health issue", func() error {
		issues := c.Describe().Health.Issues
		return harness.Equal(len(issues) == 1 && strings.Contains(aws.ToString(issues[0].Message), "slipway cluster reform"), true)
	})
}

func TestLostQuorumWaitsForTheOperator(t *testing.T) {
	c := harness.Start(t, harness.ThreeMembers).CreateCluster("three")
	before, old := c.Describe(), c.AwaitMembers(3)
	c.Command("slipway", "cluster", "reform", c.Name, "--yes").MustFail("has a quorum")
	mark(c, "a-saved")
	saveSnapshot(t, c)
	seen := mark(c, "b-unsaved")

	c.Slipway("machine", "pause", old[0])
	c.Slipway("machine", "terminate", old[1])
	awaitLostQuorum(t, c)
	c.Slipway("clock", "advance", "30m")
	time.Sleep(45 * time.Second) // past the patience after which a member with a quorum is restarted
	var left []string
	for _, m := range c.Machines() {
		left = append(left, m.ID)
	}
	harness.Check(t, harness.Equal(fmt.Sprint(left), fmt.Sprint([]string{old[0], old[2]})))
	if slices.ContainsFunc(c.Overview().Members, func(m operator.Member) bool { return m.Healthy }) {
		t.Fatalf("the paused member was restarted without a quorum: %+v", c.Overview().Members)
	}
	c.Command("slipway", "snapshot", "save", c.Name).MustFail("no member serves")

	// The paused member is thawed when it is stopped, and must not get to serve.
	addonSays(t, c.Slipway("snapshot", "restore", c.Name, "--yes"), "will be lost")
	restored := c.AwaitMembers(3, old...)
	requireMarks(t, c, "a-saved")
	requireRelist(t, c, seen)
	after := c.Describe()
	if *after.Endpoint != *before.Endpoint || *after.CertificateAuthority.Data != *before.CertificateAuthority.Data || len(after.Health.Issues) > 0 {
		t.Errorf("the endpoint or the CA changed, or there are the issues %+v", after.Health.Issues)
	}
	for _, id := range old {
		c.Command("slipway", "machine", "resume", id).MustFail("there is no machine")
	}
	awaitKubernetesEndpoints(t, c)

	// A survivor has what no snapshot has.
	mark(c, "c-survives")
	harness.Eventually(t, "the controllers to work", func() error {
		c.KubectlCommand("delete", "serviceaccount", "default").Try()
		return c.Get(&corev1.ServiceAccount{}, "serviceaccount", "default")
	})
	c.Slipway("machine", "terminate", restored[0])
	c.Slipway("machine", "terminate", restored[1])
	awaitLostQuorum(t, c)
	c.Slipway("cluster", "reform", c.Name, "--yes")
	c.AwaitMembers(3, restored...)
	requireMarks(t, c, "a-saved c-survives")
}

func TestSnapshotsOfALoneMember(t *testing.T) {
	s := harness.Start(t, "--snapshot-keep=2")
	c := s.Up("lone", "--nodes", "1")
	s.LoadApp()
	restore := func(args ...string) *harness.Cmd {
		return c.Command("slipway", append([]string{"snapshot", "restore", c.Name}, args...)...)
	}
	restore("--yes").MustFail("has no snapshot")
	mark(c, "a-saved")
	c.Apply(harness.AppManifest("saved", 1))
	good := saveSnapshot(t, c)
	c.Kubectl("delete", "deployment", "saved")
	c.Apply(harness.AppManifest("unsaved", 1))
	c.AwaitPods("default", "app=unsaved", 1)
	c.CreateNodegroup("late", 1)
	seen := mark(c, "b-unsaved")

	member := c.AwaitMembers(1)[0]
	other := s.CreateCluster("other")
	restore(saveSnapshot(t, other).ID, "--yes").MustFail("another cluster")
	other.Delete()
	corrupt(t, s, saveSnapshot(t, c))
	restore("--yes").MustFail("corrupt")
	restore(good.ID, "--yes", "--assume-dead", "nowhere").MustFail("no host")
	restore(good.ID).WithStdin("n\n").MustFail("nothing was changed")
	harness.Check(t, harness.Equal(c.AwaitMembers(1)[0], member))
	requireMarks(t, c, "a-saved b-unsaved")

	// The second time, the revisions must go past those that the first gave out.
	for range 2 {
		restore(good.ID).WithStdin("Y\r\n").Must()
		requireMarks(t, c, "a-saved")
		requireRelist(t, c, seen)
		seen = mark(c, "b-unsaved")
	}
	c.AwaitMembers(1, member)
	c.AwaitNodes(2) // one of which the snapshot does not know
	c.AwaitPods("default", "app=saved", 1)
	c.AwaitPods("default", "app=unsaved", 0)
	c.Apply(harness.AppManifest("later", 1))
	c.AwaitPods("default", "app=later", 1)

	for range 3 {
		latest := listSnapshots(t, c)[0].ID
		c.Slipway("clock", "advance", "61m")
		harness.Eventually(t, "a scheduled snapshot", func() error { return harness.Equal(listSnapshots(t, c)[0].ID == latest, false) })
	}
	harness.Eventually(t, "the oldest to go", func() error {
		var reasons []string
		for _, s := range listSnapshots(t, c) {
			reasons = append(reasons, s.Reason)
		}
		return harness.Equal(strings.Join(reasons, " "), "scheduled scheduled manual manual")
	})
}

func corrupt(t *testing.T, s *harness.Server, snapshot operator.Snapshot) {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(s.DataDir, datadir.Database)+"?_pragma=busy_timeout(10000)")
	harness.Check(t, err)
	_, err = db.Exec("UPDATE snapshot_chunks SET content = substr(content, 1, 1000) WHERE snapshot_id = ?", snapshot.ID)
	harness.Check(t, err)
	harness.Check(t, db.Close())
}
