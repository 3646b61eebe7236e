package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

func curl(t *testing.T, c *harness.Cluster, url string) harness.Result {
	t.Helper()
	program, err := exec.LookPath("curl")
	harness.Check(t, err)
	return c.Command(program, "--silent", "--show-error", "--fail", "--max-time", "3", url).Try()
}

// awaitAnswers waits for ten answers in a row, from at least so many pods.
func awaitAnswers(t *testing.T, c *harness.Cluster, url string, pods int) {
	t.Helper()
	harness.Eventually(t, "answers from "+url, func() error {
		names := map[string]bool{}
		for range 10 {
			r := curl(t, c, url)
			if r.Err() != nil {
				return r.Err()
			}
			names[r.Stdout] = true
		}
		return harness.Equal(min(len(names), pods), pods)
	})
}

func awaitServiceEvent(t *testing.T, c *harness.Cluster, service, words string) {
	t.Helper()
	harness.Eventually(t, "an event that says "+words, func() error {
		if events := c.ServiceEvents(service); !strings.Contains(events, words) {
			return errors.New(events)
		}
		return nil
	})
}

func controllersOf(c *harness.Cluster) []operator.Machine {
	return slices.DeleteFunc(c.Machines(), func(m operator.Machine) bool { return m.Kind != "controller" })
}

func TestTheLoadBalancerExample(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c := s.Up("demo", "--nodes", "2")
	s.Slipway("image", "load", s.AppArchive("public.ecr.aws/nginx/nginx-unprivileged:1.27"))
	if found := controllersOf(c); len(found) > 0 {
		t.Errorf("a cluster without a LoadBalancer Service has %v", found)
	}
	example := filepath.Join(harness.Repository(t), "examples", "load-balancer")
	c.Kubectl("apply", "-f", example)
	classic, network := c.AwaitBalancer("web", 2), c.AwaitBalancer("web-nlb", 2)
	urls := []string{"http://" + classic.DNSName, "http://" + network.DNSName + ":8000"}
	for _, url := range append(urls, "http://"+classic.Listeners[0].Address, "http://"+network.Listeners[0].Address) {
		awaitAnswers(t, c, url, 2)
	}
	if status := s.Slipway("status"); !strings.Contains(status, classic.Listeners[0].Address+", 2 of 2 targets healthy") {
		t.Errorf("the status is:\n%s", status)
	}

	lost := c.Overview().Nodes[0]
	s.Slipway("machine", "terminate", lost.ID)
	// Kubernetes would take a minute to stop sending some of the other node's connections to the lost pod.
	c.Kubectl("delete", "pods", "--force", "--field-selector", "spec.nodeName="+lost.Name)
	for _, url := range urls {
		awaitAnswers(t, c, url, 1)
	}

	c.Kubectl("delete", "-f", example)
	if left := s.Status().LoadBalancers; len(left) > 0 {
		t.Errorf("the Services are gone, and %v are left", left)
	}
	for _, url := range urls {
		harness.Eventually(t, url+" to refuse connections", func() error { return harness.Equal(curl(t, c, url).Code, 7) })
	}
}
