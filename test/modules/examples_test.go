//go:build modules

package modules

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

// exampleRegion is written into each of the module's examples.
const exampleRegion = "eu-west-1"

func TestManagedNodeGroupExample(t *testing.T) { runExample(t, "eks-managed-node-group") }

func TestSelfManagedNodeGroupExample(t *testing.T) { runExample(t, "self-managed-node-group") }

// runExample takes one of the EKS module's own examples. Each has a cluster of two Amazon Linux
// nodes and one of two Bottlerocket nodes, both with the module's private-only endpoint.
func runExample(t *testing.T, name string) {
	s, tf := start(t, filepath.Join(checkout(t, "eks"), "examples", name))
	tf.Apply()
	tf.RequireEmptyPlan()
	harness.Eventually(t, "two clusters of two Ready nodes", func() error {
		var ready []int
		for _, c := range s.Status().Clusters {
			n := 0
			for _, node := range c.Nodes {
				if node.Ready {
					n++
				}
			}
			ready = append(ready, n)
		}
		return harness.Equal(fmt.Sprint(ready), "[2 2]")
	})

	checkWayIn(t, s, s.Status().Clusters[0].Name)

	tf.Destroy()
	requireNothingLeft(t, s, exampleRegion)
}

// checkWayIn meets both of the module's defaults that keep a cluster's creator out, and gets past each.
func checkWayIn(t *testing.T, s *harness.Server, cluster string) {
	s.AWS("eks", "update-kubeconfig", "--region", exampleRegion, "--name", cluster)
	version := []string{"get", "--raw", "/version", "--request-timeout", "20s"}
	harness.Eventually(t, "`slipway why` to explain the private endpoint", func() error {
		s.Command("kubectl", version...).MustFail()
		if why := s.Command("slipway", "why").Try(); !strings.Contains(why.Stdout, "slipway vpc exec") {
			return fmt.Errorf("it says %s%s", why.Stdout, why.Stderr)
		}
		return nil
	})

	inside := append([]string{"vpc", "exec", cluster, "--", "kubectl"}, version...)
	s.Command("slipway", inside...).MustFail("You must be logged in")
	creator := strings.TrimSpace(s.AWS("sts", "get-caller-identity", "--query", "Arn", "--output", "text"))
	s.AWS("eks", "create-access-entry", "--region", exampleRegion, "--cluster-name", cluster, "--principal-arn", creator)
	harness.Eventually(t, "the creator to get in", func() error {
		result := s.Command("slipway", inside...).Try()
		return result.Err()
	})
}
