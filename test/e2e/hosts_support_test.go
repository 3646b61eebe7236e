//go:build slow

package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

// machinesByHost lists the ids of the machines of one kind.
func machinesByHost(s *harness.Server, kind string) map[string][]string {
	byHost := map[string][]string{}
	for _, m := range s.Machines() {
		if m.Kind == kind {
			byHost[m.Host] = append(byHost[m.Host], m.ID)
		}
	}
	return byHost
}

// hostOfPod goes from the pod's node to its machine.
func hostOfPod(t *testing.T, c *harness.Cluster, pod corev1.Pod) string {
	t.Helper()
	machines := c.Machines()
	i := slices.IndexFunc(machines, func(m operator.Machine) bool { return m.Address == pod.Status.HostIP })
	if i < 0 {
		t.Fatalf("no machine has the address %s of %s's node: %+v", pod.Status.HostIP, pod.Name, machines)
	}
	return machines[i].Host
}

func podURL(pod corev1.Pod) string { return "http://" + pod.Status.PodIP + ":8080" }

// awaitPodsAcrossHosts waits for n pods of the app "web", and requires two of them on different hosts to reach each other.
func awaitPodsAcrossHosts(t *testing.T, c *harness.Cluster, n int) (from, to corev1.Pod) {
	t.Helper()
	pods := c.AwaitPods("default", "app=web", n)
	from = pods[0]
	i := slices.IndexFunc(pods, func(p corev1.Pod) bool { return hostOfPod(t, c, p) != hostOfPod(t, c, from) })
	if i < 0 {
		t.Fatalf("all %d pods are on %s", n, hostOfPod(t, c, from))
	}
	to = pods[i]
	awaitPodReaches(t, c, from, to)
	awaitPodReaches(t, c, to, from)
	return from, to
}

func awaitPodReaches(t *testing.T, c *harness.Cluster, from, to corev1.Pod) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s to reach %s", from.Name, to.Name), func() error {
		result := c.Exec("default", from.Name, "get", podURL(to)).Try()
		if err := result.Err(); err != nil {
			return err
		}
		return harness.Equal(result.Stdout, to.Name+"\n")
	})
}
