package apply

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestRolloutFinishesWhenOnlyCurrentPodsRemain(t *testing.T) {
	const deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 2}, status: "
	const daemonSet = "{apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2}, status: "
	for text, want := range map[string]bool{
		deployment + "{observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2}}":                                  true,
		deployment + "{observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}}":                                  false,
		deployment + "{observedGeneration: 2, replicas: 3, updatedReplicas: 2, availableReplicas: 2}}":                                  false,
		deployment + "{observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 1}}":                                  false,
		daemonSet + "{observedGeneration: 2}}":                                                                                          true,
		daemonSet + "{}}":                                                                                                               false,
		daemonSet + "{observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}}":                false,
		daemonSet + "{observedGeneration: 2, desiredNumberScheduled: 2, numberAvailable: 2}, spec: {updateStrategy: {type: OnDelete}}}": true,
	} {
		if r, err := rolloutOf(decode[Object](t, text)); err != nil || r.finished() != want {
			t.Errorf("%s: finished is %t, %v", text, r.finished(), err)
		}
	}
}

var changed = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const crashing = `status: {containerStatuses: [{name: dns, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {startedAt: '2026-01-01T00:00:01Z', exitCode: 1, message: "bad Corefile\n"}}}]}`

func ownedBy(uid string) string { return "ownerReferences: [{controller: true, uid: " + uid + "}]" }

func TestOnlyTheNewestReplicaSetsPodsAreEvidence(t *testing.T) {
	owner := decode[Object](t, "{apiVersion: apps/v1, kind: Deployment, metadata: {uid: d}}")
	replicaSet := func(uid, owner, revision string) Object {
		return *decode[Object](t, "{kind: ReplicaSet, metadata: {uid: "+uid+", "+ownedBy(owner)+", annotations: {deployment.kubernetes.io/revision: '"+revision+"'}}}")
	}
	revision := newest(owner, []Object{replicaSet("old", "d", "9"), replicaSet("new", "d", "10"), replicaSet("foreign", "e", "11")})
	pods := []*corev1.Pod{
		decode[corev1.Pod](t, "{metadata: {name: a, "+ownedBy("old")+"}, "+crashing+"}"),
		decode[corev1.Pod](t, "{metadata: {name: b, "+ownedBy("foreign")+"}, "+crashing+"}"),
		decode[corev1.Pod](t, "{metadata: {name: c, deletionTimestamp: '2026-01-01T00:00:00Z', "+ownedBy("new")+"}, "+crashing+"}"),
	}
	if f := diagnose(currentPods(owner, revision, pods), changed); f.state != Progressing || f.text != "" {
		t.Errorf("other pods gave %+v", f)
	}
	pods = append(pods, decode[corev1.Pod](t, "{metadata: {name: d, "+ownedBy("new")+"}, "+crashing+"}"))
	if f := diagnose(currentPods(owner, revision, pods), changed); f.state != Crashing || !strings.Contains(f.text, "pod d") || !strings.HasSuffix(f.text, "bad Corefile") {
		t.Errorf("a current pod gave %+v", f)
	}
	if f := diagnose(currentPods(owner, revision, pods), changed.Add(time.Minute)); f.state != Progressing {
		t.Errorf("a crash from before the change gave %+v", f)
	}
}

func TestADaemonSetsPodsAreToldByTheirHash(t *testing.T) {
	owner := decode[Object](t, "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds, uid: d}}")
	revision := newest(owner, []Object{
		*decode[Object](t, "{kind: ControllerRevision, revision: 3, metadata: {name: ds-aa, "+ownedBy("d")+"}}"),
		*decode[Object](t, "{kind: ControllerRevision, revision: 2, metadata: {name: ds-bb, "+ownedBy("d")+"}}"),
	})
	pod := func(hash string) *corev1.Pod {
		return decode[corev1.Pod](t, "{metadata: {name: "+hash+", labels: {controller-revision-hash: "+hash+"}, "+ownedBy("d")+"}}")
	}
	if pods := currentPods(owner, revision, []*corev1.Pod{pod("bb"), pod("aa")}); len(pods) != 1 || pods[0].Name != "aa" {
		t.Errorf("the current pods are %v", pods)
	}
}

func TestExamine(t *testing.T) {
	for status, want := range map[string]finding{
		"conditions: [{type: PodScheduled, reason: Unschedulable, message: no nodes}]":                                  {state: Unschedulable, text: "pod p cannot be scheduled: no nodes"},
		"containerStatuses: [{name: c, state: {waiting: {reason: ErrImagePull, message: not found}}}]":                  {state: Progressing, text: "container c of pod p cannot start (ErrImagePull): not found"},
		"initContainerStatuses: [{name: c, restartCount: 1, state: {terminated: {exitCode: 2, reason: Error}}}]":        {Progressing, "container c of pod p exited with status 2 (Error)", "p", "c"},
		"containerStatuses: [{name: c, restartCount: 9, state: {running: {}}, lastState: {terminated: {exitCode: 1}}}]": {},
	} {
		if got := examine(decode[corev1.Pod](t, "{metadata: {name: p}, status: {"+status+"}}"), changed); got != want {
			t.Errorf("%s: got %+v", status, got)
		}
	}
}
