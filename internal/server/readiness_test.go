package server

import (
	"maps"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	sameSecond = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	bootTime   = sameSecond.Add(300 * time.Millisecond)
	beforeBoot = sameSecond.Add(-time.Second)
)

func TestANodeIsReadyOnlyOnItsCurrentBootsWord(t *testing.T) {
	var nodes []*corev1.Node
	var leases []*coordinationv1.Lease
	add := func(name string, status corev1.ConditionStatus, reported, renewed time.Time) {
		meta := metav1.ObjectMeta{Name: name}
		condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: metav1.NewTime(reported)}
		nodes = append(nodes, &corev1.Node{ObjectMeta: meta, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{condition}}})
		leases = append(leases, &coordinationv1.Lease{ObjectMeta: meta, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(renewed))}})
	}
	add("reported", corev1.ConditionTrue, sameSecond, beforeBoot)
	add("renewed", corev1.ConditionTrue, beforeBoot, bootTime)
	add("stale", corev1.ConditionTrue, beforeBoot, beforeBoot)
	add("unready", corev1.ConditionFalse, bootTime, bootTime)
	add("stopped", corev1.ConditionTrue, bootTime, bootTime)
	got := boots{"reported": bootTime, "renewed": bootTime, "stale": bootTime, "unready": bootTime}.readyNodes(nodes, leases)
	if want := map[string]bool{"reported": true, "renewed": true, "stale": false, "unready": false, "stopped": false}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestServicesNeedEveryProxyAndOneNameServer(t *testing.T) {
	pod := func(app, node string, started time.Time) *corev1.Pod {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appLabel: app}}, Spec: corev1.PodSpec{NodeName: node}}
		if node != "" {
			running := &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(started)}
			p.Status.ContainerStatuses = []corev1.ContainerStatus{{Ready: true, State: corev1.ContainerState{Running: running}}}
		}
		return p
	}
	proxy, dns, unscheduled := pod(proxyApp, "a", bootTime), pod(dnsApp, "a", bootTime), pod(dnsApp, "", bootTime)
	for name, c := range map[string]struct {
		pods []*corev1.Pod
		want string
	}{
		"both removed":        {nil, ""},
		"one name server":     {[]*corev1.Pod{proxy, dns, unscheduled}, ""},
		"none scheduled":      {[]*corev1.Pod{proxy, unscheduled}, "CoreDNS"},
		"a node that is gone": {[]*corev1.Pod{proxy, dns, pod(proxyApp, "gone", beforeBoot)}, ""},
		"the boot before":     {[]*corev1.Pod{proxy, pod(proxyApp, "b", beforeBoot), pod(dnsApp, "b", beforeBoot)}, "kube-proxy CoreDNS"},
	} {
		if got := strings.Join(boots{"a": bootTime, "b": bootTime}.awaited(c.pods), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
