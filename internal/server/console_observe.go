package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/operator"
)

var notAnswering = console.State{Tone: console.Bad, Label: "Not answering"}

// Observe judges members and nodes as `slipway status` does.
func (s consoleSource) Observe(ctx context.Context, c console.Cluster) console.Cluster {
	if cl, err := s.clusterRow(ctx, c.ID); err != nil || !cl.Serving() {
		return c
	}
	probed := make([]operator.Member, len(c.Members))
	for i, m := range c.Members {
		probed[i].ID = m.ID
	}
	kube, disconnect := s.probeMembers(ctx, c.ID, probed)
	for i, m := range c.Members {
		if probed[i].Healthy {
			c.Members[i].State = console.State{Tone: console.Good, Label: "Healthy"}
		} else if m.State.Tone == console.Good {
			c.Members[i].State = notAnswering
		}
	}
	if kube == nil {
		c.Silence = silence(errors.New("no member is ready"))
		return c
	}
	defer disconnect()
	if err := s.observeNodes(ctx, kube, &c); err != nil {
		c.Silence = silence(err)
	}
	return c
}

func (s consoleSource) observeNodes(ctx context.Context, kube *client.Client, c *console.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	nodes, err1 := client.Nodes.In(kube, "").List(ctx, metav1.ListOptions{})
	leases, err2 := client.Leases.In(kube, corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	pods, err3 := client.Pods.In(kube, "").List(ctx, metav1.ListOptions{})
	if err := cmp.Or(err1, err2, err3); err != nil {
		return err
	}
	workers := make([]operator.Node, len(c.Nodes))
	for i, n := range c.Nodes {
		workers[i] = operator.Node{ID: n.ID, Name: n.Name}
	}
	placeNodes(c, nodes, s.boots(ctx, workers).readyNodes(nodes, leases), pods)
	return nil
}

// placeNodes joins the cluster's workers with its Nodes and pods.
func placeNodes(c *console.Cluster, nodes []*corev1.Node, ready map[string]bool, pods []*corev1.Pod) {
	for i, n := range c.Nodes {
		if n.State.Tone == console.Good {
			c.Nodes[i].State = console.State{Tone: console.Busy, Label: "Joining"}
		}
	}
	byName := map[string]int{}
	for _, node := range nodes {
		i := slices.IndexFunc(c.Nodes, func(n console.Node) bool { return n.Name == node.Name })
		if i < 0 {
			i, c.Nodes = len(c.Nodes), append(c.Nodes, console.Node{Name: node.Name, InstanceType: node.Labels[corev1.LabelInstanceTypeStable]})
		}
		n := &c.Nodes[i]
		n.Zone, n.Version = cmp.Or(n.Zone, node.Labels[corev1.LabelTopologyZone]), node.Status.NodeInfo.KubeletVersion
		n.State, byName[node.Name] = nodeState(*n, node, ready[node.Name]), i
	}
	for _, pod := range pods {
		if i, placed := byName[pod.Spec.NodeName]; placed {
			c.Nodes[i].Pods = append(c.Nodes[i].Pods, console.PodOf(pod))
		} else if pod.Spec.NodeName == "" {
			c.Unscheduled = append(c.Unscheduled, console.PodOf(pod))
		}
	}
	for _, n := range c.Nodes {
		console.SortPods(n.Pods)
	}
	console.SortPods(c.Unscheduled)
	c.Observed = true
}

func nodeState(n console.Node, node *corev1.Node, ready bool) console.State {
	switch {
	case n.ID == "":
		return console.State{Tone: console.Idle, Label: "No machine"}
	case n.State.Tone != console.Busy: // what its host reports says more
		return n.State
	case !ready:
		return console.State{Tone: console.Warn, Label: "Not ready"}
	case node.Spec.Unschedulable:
		return console.State{Tone: console.Warn, Label: "Cordoned"}
	}
	return console.State{Tone: console.Good, Label: "Ready"}
}
