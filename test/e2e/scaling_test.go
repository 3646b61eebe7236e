package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

const daemonSetOfImages = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: loaded}
spec:
  selector: {matchLabels: {app: loaded}}
  template:
    metadata: {labels: {app: loaded}}
    spec:
      containers:
      - {name: by-tag, image: %q, imagePullPolicy: Never, args: [sleep]}
      - {name: by-digest, image: %q, imagePullPolicy: Never, args: [sleep]}
`

func TestNodesComeAndGoWithTheLoadedImages(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c := s.Up("elastic")
	first := c.Overview().Nodes[0]
	repository, _, _ := strings.Cut(harness.AppImage, ":")
	c.Apply(fmt.Sprintf(daemonSetOfImages, harness.AppImage, repository+"@"+s.LoadApp()))
	c.AwaitPods("default", "app=loaded", 1)

	s.Up("elastic", "--nodes", "2")
	c.AwaitNodes(2)
	c.AwaitPods("default", "app=loaded", 2)
	both := c.Overview().Nodes
	if !slices.Contains(both, first) {
		t.Fatalf("scaling up replaced %+v: %+v", first, both)
	}

	s.Up("elastic", "--nodes", "1")
	left := c.AwaitNodes(1)[0]
	i := slices.IndexFunc(both, func(n operator.Node) bool { return n.Name != left.Name })
	harness.Eventually(t, "the surplus worker to go", func() error {
		return harness.Equal(fmt.Sprint(tracesOf(t, s.DataDir, []string{both[i].ID})), "map[]")
	})

	s.Slipway("machine", "terminate", both[1-i].ID)
	harness.Eventually(t, "a replacement under a new id", func() error {
		if nodes := c.Overview().Nodes; len(nodes) != 1 || !nodes[0].Ready || nodes[0].ID == both[1-i].ID {
			return fmt.Errorf("the nodes are %+v", nodes)
		}
		return nil
	})
}
