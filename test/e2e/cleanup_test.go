package e2e

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/test/harness"
)

// One cluster then goes by DeleteCluster, and the other by `down --purge`.
func TestTwoClustersShareACIDRAndLeaveNothing(t *testing.T) {
	t.Parallel()
	network := hostNetwork(t)
	s := harness.Start(t, "--bootstrap-worker")
	s.LoadApp()
	red, blue := s.BeginCluster("red"), s.BeginCluster("blue")
	for _, c := range []*harness.Cluster{red, blue} {
		c.AwaitActive()
		c.Apply(harness.AppManifest(c.Name, 1))
	}
	requireOwnService(t, red)
	requireOwnService(t, blue)
	requireBootstrapWorker(t, red)

	redMachines, blueMachines := machineIDs(s, "red"), machineIDs(s, "blue")
	if traces := tracesOf(t, s.DataDir, redMachines); len(traces["process"]) == 0 || len(traces["cgroup"]) == 0 || len(traces["disk"]) != 2 {
		t.Fatalf("a running cluster shows only %v, so the checks below would prove nothing", traces)
	}
	red.Delete()
	if traces := tracesOf(t, s.DataDir, redMachines); len(traces) > 0 {
		t.Errorf("the deletion left %v", traces)
	}
	requireOwnService(t, blue)

	s.Slipway("down", "--purge")
	harness.Check(t, s.Process().Wait().Err())
	if traces := tracesOf(t, s.DataDir, blueMachines); len(traces) > 0 {
		t.Errorf("the purge left %v", traces)
	}
	requireNoState(t, s)
	if diff := cmp.Diff(network, hostNetwork(t)); diff != "" {
		t.Errorf("the host's network changed:\n%s", diff)
	}
}

func requireOwnService(t *testing.T, c *harness.Cluster) {
	t.Helper()
	pod := c.AwaitPods("default", "", 1)[0]
	if !strings.HasPrefix(pod.Status.PodIP, "10.0.") {
		t.Errorf("the pod of %s has %s, outside 10.0.0.0/16", c.Name, pod.Status.PodIP)
	}
	harness.Eventually(t, "the Service of "+c.Name, func() error {
		result := c.Exec("default", pod.Name, "get", "http://"+c.Name).Try()
		return errors.Join(result.Err(), harness.Equal(strings.TrimSpace(result.Stdout), pod.Name))
	})
}

func requireBootstrapWorker(t *testing.T, c *harness.Cluster) {
	t.Helper()
	node := c.AwaitNodes(1)[0]
	var instances struct {
		IDs []string `xml:"reservationSet>item>instancesSet>item>instanceId"`
	}
	c.EC2("DescribeInstances", url.Values{}, &instances)
	if group := node.Labels["eks.amazonaws.com/nodegroup"]; group != "" || len(instances.IDs) > 0 {
		t.Errorf("a bootstrap worker is no instance and in no node group; found %v and %q", instances.IDs, group)
	}
}

func requireNoState(t *testing.T, s *harness.Server) {
	t.Helper()
	if _, err := os.Stat(s.DataDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the data directory is still there (%v)", err)
	}
	if folders, _ := filepath.Glob(filepath.Join(s.Home, ".config/slipway/*")); len(folders) > 0 {
		t.Errorf("the user's keys are still in %v", folders)
	}
	if left := slices.Concat(processesOf("cmdline", s.DataDir), processesOf("mountinfo", s.DataDir)); len(left) > 0 {
		t.Errorf("these processes still use the data directory: %v", left)
	}
}

func TestEphemeralServerTakesEverythingWithIt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--ephemeral")
	s.CreateCluster("brief")
	machines := machineIDs(s, "brief")
	s.Stop()
	if traces := tracesOf(t, s.DataDir, machines); len(machines) != 1 || len(traces) > 0 {
		t.Errorf("the machines %v left %v", machines, traces)
	}
	requireNoState(t, s)

	s.Serve("--ephemeral")
	s.Slipway("down")
	requireNoState(t, s)
}

func TestEphemeralServerRefusesADirectoryWithState(t *testing.T) {
	s := harness.Start(t)
	keys := s.Keys()
	s.Stop()
	requireOneSentence(t, s.Command("slipway", "serve", "--ephemeral"), "would delete")
	if s.Serve(); s.Keys() != keys {
		t.Error("the refused server replaced the state")
	}
}
