package server

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/console"
)

func TestTheConsoleJoinsWorkersWithNodesAndPods(t *testing.T) {
	var c console.Cluster
	for _, name := range []string{"ready", "cordoned", "silent", "new"} {
		c.Nodes = append(c.Nodes, console.Node{ID: "i-" + name, Name: name, State: console.StateOf("running")})
	}
	c.Nodes = append(c.Nodes, console.Node{ID: "i-lost", Name: "lost", State: console.StateOf("lost")})
	var nodes []*corev1.Node
	for _, name := range []string{"ready", "cordoned", "silent", "lost", "left"} {
		nodes = append(nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: name == "cordoned"}})
	}
	pods := []*corev1.Pod{{Spec: corev1.PodSpec{NodeName: "cordoned"}}, {}}
	placeNodes(&c, nodes, map[string]bool{"ready": true, "cordoned": true, "lost": true}, pods)

	var got []string
	for _, n := range c.Nodes {
		got = append(got, fmt.Sprintf("%s: %s, %d", n.Name, n.State.Label, len(n.Pods)))
	}
	want := []string{"ready: Ready, 0", "cordoned: Cordoned, 1", "silent: Not ready, 0", "new: Joining, 0", "lost: Lost, 0", "left: No machine, 0"}
	if !slices.Equal(got, want) || len(c.Unscheduled) != 1 {
		t.Errorf("got %q and %d unscheduled pods, want %q and 1", got, len(c.Unscheduled), want)
	}
}
