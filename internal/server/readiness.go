package server

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
)

// boots holds, by node name, when each running worker booted. Kubernetes keeps showing what a node
// last reported for most of a minute after it has stopped, so only what is dated later counts.
type boots map[string]time.Time

// covers reports whether a time lies in a node's current boot. Kubernetes keeps most times to the second.
func (b boots) covers(node string, t time.Time) bool {
	booted, running := b[node]
	return running && !t.Before(booted.Truncate(time.Second))
}

// readyNodes needs the leases because a restarted kubelet that finds its status unchanged may not write it.
func (b boots) readyNodes(nodes []*corev1.Node, leases []*coordinationv1.Lease) map[string]bool {
	renewed := map[string]bool{}
	for _, l := range leases {
		renewed[l.Name] = l.Spec.RenewTime != nil && b.covers(l.Name, l.Spec.RenewTime.Time)
	}
	ready := map[string]bool{}
	for _, n := range nodes {
		ready[n.Name] = slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && (renewed[n.Name] || b.covers(n.Name, c.LastHeartbeatTime.Time))
		})
	}
	return ready
}

// The pods that Services and their names depend on.
const (
	appLabel        = "k8s-app"
	proxyApp        = "kube-proxy"
	dnsApp          = "kube-dns"
	servicePodsOnly = appLabel + " in (" + proxyApp + "," + dnsApp + ")"
)

// awaited names what keeps Services from working: each running node needs its kube-proxy, and the
// cluster one CoreDNS. What the user has removed is not waited for.
func (b boots) awaited(pods []*corev1.Pod) []string {
	var proxyDown, hasDNS, dnsUp bool
	for _, p := range pods {
		_, onRunningNode := b[p.Spec.NodeName]
		switch app := p.Labels[appLabel]; {
		case p.DeletionTimestamp != nil:
		case app == dnsApp:
			hasDNS, dnsUp = true, dnsUp || b.serves(p)
		case app == proxyApp && onRunningNode && !b.serves(p):
			proxyDown = true
		}
	}
	var names []string
	if proxyDown {
		names = append(names, "kube-proxy")
	}
	if hasDNS && !dnsUp {
		names = append(names, "CoreDNS")
	}
	return names
}

func (b boots) serves(p *corev1.Pod) bool {
	for _, c := range p.Status.ContainerStatuses {
		if !c.Ready || c.State.Running == nil || !b.covers(p.Spec.NodeName, c.State.Running.StartedAt.Time) {
			return false
		}
	}
	return len(p.Status.ContainerStatuses) > 0
}
