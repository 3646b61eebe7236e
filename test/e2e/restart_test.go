package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/test/harness"
)

// The server is killed in each phase of one cluster's life.
func TestClusterOutlivesKillsOfTheServer(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.LoadApp()

	c := s.BeginCluster("survivor")
	s.Restart()
	harness.Eventually(t, "the member to boot", func() error {
		machines := s.Machines()
		return harness.Equal(len(machines) == 1 && machines[0].Phase == "running", true)
	})
	s.Restart()
	c.AwaitActive()

	c.BeginNodegroup("workers", 1)
	s.Restart()
	c.AwaitNodegroup("workers")
	c.AwaitNodes(1)

	requirePodsUndisturbedByAKill(t, c)

	machines := machineIDs(s, c.Name)
	_, err := s.EKS().DeleteNodegroup(context.Background(), &eks.DeleteNodegroupInput{ClusterName: &c.Name, NodegroupName: new("workers")})
	harness.Check(t, err)
	s.Restart()
	harness.Eventually(t, "the node group to go, so that the cluster can", func() error {
		_, err := s.EKS().DeleteCluster(context.Background(), &eks.DeleteClusterInput{Name: &c.Name})
		return err
	})
	s.Restart()
	c.AwaitGone()
	if traces := tracesOf(t, s.DataDir, machines); len(traces) > 0 {
		t.Errorf("the interrupted deletions left %v", traces)
	}
}

func requirePodsUndisturbedByAKill(t *testing.T, c *harness.Cluster) {
	c.Apply(harness.AppManifest("web", 2))
	pods := c.AwaitPods("default", "app=web", 2)
	c.AwaitPods("kube-system", "k8s-app=kube-dns", 2)
	service := "http://" + c.Kubectl("get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	harness.Eventually(t, "the Service to answer", func() error { return c.Exec("default", pods[0].Name, "get", service).Try().Err() })
	before, overview := containersOf(t, c), c.Overview()

	c.Kill()
	// kubectl needs the server, so the requests start from inside the first pod's network.
	inPod := processesOf("cgroup", strings.TrimPrefix(pods[0].Status.ContainerStatuses[0].ContainerID, "containerd://"))
	if len(inPod) == 0 {
		t.Fatal("the pod's process ended with the server")
	}
	for _, url := range []string{"http://" + pods[1].Status.PodIP + ":8080", service} {
		result := runInNetworkOf(t, inPod[0], c.Command("testapp", "get", url))
		if !strings.HasPrefix(result.Stdout, "web-") {
			t.Errorf("without the server, %s answers %q: %v", url, result.Stdout, result.Err())
		}
	}

	c.Restart()
	harness.Eventually(t, "exec to work again", func() error { return c.Exec("default", pods[0].Name, "get", service).Try().Err() })
	if diff := cmp.Diff(before, containersOf(t, c)); diff != "" {
		t.Errorf("the restart disturbed pods:\n%s", diff)
	}
	if after := c.Overview(); after.Endpoint != overview.Endpoint || after.Executor.Epoch <= overview.Executor.Epoch {
		t.Errorf("want the same endpoint and a new epoch; before: %+v, after: %+v", overview, after)
	}
}

func containersOf(t *testing.T, c *harness.Cluster) (containers []string) {
	t.Helper()
	var pods corev1.PodList
	harness.Check(t, c.Get(&pods, "pods", "--all-namespaces"))
	for _, pod := range pods.Items {
		for _, s := range pod.Status.ContainerStatuses {
			containers = append(containers, fmt.Sprint(pod.Name, " ", pod.UID, " ", s.ContainerID, " restarts ", s.RestartCount))
		}
	}
	return containers
}

func machineIDs(s *harness.Server, cluster string) (ids []string) {
	for _, m := range s.Machines() {
		if m.Cluster == cluster {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

func TestUpResumesAfterAnInterruptionAndAfterDown(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	interrupted := s.Command("slipway", "up", "kept").Background()
	harness.Eventually(t, "up to make the VPC", func() error { return harness.Equal(strings.Contains(interrupted.Stdout(), "✓ Making the VPC"), true) })
	interrupted.Signal(os.Interrupt)
	requireContains(t, "the last words of up", interrupted.Wait().Stderr, "slipway: interrupted")
	harness.Check(t, harness.Equal(interrupted.Wait().Code, 130))
	c := s.Up("kept")
	s.LoadApp()
	c.Apply(harness.AppManifest("web", 1))
	pod := c.AwaitPods("default", "app=web", 1)[0]
	before, machines, keys := c.Describe(), machineIDs(s, c.Name), s.Keys()

	s.Slipway("down")
	traces := tracesOf(t, s.DataDir, machines)
	if len(traces) != 1 || len(traces["disk"]) != 2 {
		t.Fatalf("down should leave two disks and nothing else, and left %v", traces)
	}
	s.Command("slipway", "status").MustFail("does not answer", "slipway up")

	s.Up("kept")
	s.Command("kubectl", "get", "deployment", "web").Must()
	after := c.Describe()
	if *after.Endpoint != *before.Endpoint || *after.CertificateAuthority.Data != *before.CertificateAuthority.Data || s.Keys() != keys {
		t.Errorf("the endpoint, the CA or the key changed: %s, then %s", *before.Endpoint, *after.Endpoint)
	}
	if got := machineIDs(s, c.Name); !slices.Equal(got, machines) {
		t.Errorf("the machines were %v and are %v", machines, got)
	}
	harness.Eventually(t, "the same pod to answer by its Service's name", func() error {
		result := c.Exec("default", pod.Name, "get", "http://web").Try()
		return errors.Join(result.Err(), harness.Equal(strings.TrimSpace(result.Stdout), pod.Name))
	})
}
