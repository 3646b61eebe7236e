package fargate

import (
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
)

func podOf(t *testing.T, text string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	must(t, yaml.UnmarshalStrict([]byte(text), pod))
	return pod
}

func TestGlobAgreesWithRegularExpressions(t *testing.T) {
	words := func(letters string) []string {
		all := []string{""}
		for i := 0; len(all[i]) < 4; i++ {
			for _, letter := range letters {
				all = append(all, all[i]+string(letter))
			}
		}
		return all
	}
	for _, pattern := range words("a/*?") {
		reference := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
		for _, text := range words("a/") {
			if got := glob(pattern, text); got != reference.MatchString(text) {
				t.Errorf("glob(%q, %q) is %v", pattern, text, got)
			}
		}
	}
}

func TestEveryNameMakesALabelOfItsOwn(t *testing.T) {
	long, seen := strings.Repeat("p", maxNameLength-1), map[string]bool{}
	for _, name := range []string{"web", "web-", long + "a", long + "b", long[:63]} {
		label := profile{Name: name}.label()
		if problems := validation.IsValidLabelValue(label); len(problems) > 0 || seen[label] {
			t.Errorf("%s has the label %s, which is taken or %v", name, label, problems)
		}
		seen[label] = true
	}
	if !seen["web"] || !seen[long[:63]] {
		t.Errorf("a name that is a valid label was changed: %v", seen)
	}
}

func TestFit(t *testing.T) {
	requests := func(list string) string { return "{resources: {requests: {" + list + "}}}" }
	for spec, want := range map[string]string{
		"containers: [{}]": "0.25vCPU 0.5GB",
		"containers: [" + requests("cpu: 250m, memory: 256Mi") + "]":                                 "0.25vCPU 0.5GB",
		"containers: [" + requests("memory: 257Mi") + "]":                                            "0.25vCPU 1GB",
		"containers: [" + requests("cpu: 1, memory: 8Gi") + "]":                                      "2vCPU 9GB",
		"containers: [" + requests("cpu: 5, memory: 16Gi") + "]":                                     "8vCPU 20GB",
		"containers: [" + requests("cpu: 200m") + ", " + requests("cpu: 200m") + "]":                 "0.5vCPU 1GB",
		"initContainers: [" + requests("cpu: 1") + "], containers: [" + requests("cpu: 1") + "]":     "1vCPU 2GB",
		"containers: [" + requests("cpu: 17") + "]":                                                  "the largest size is 16vCPU 120GB",
		"containers: [" + requests("memory: 1e30") + "]":                                             "the largest size is",
		"containers: [" + requests("cpu: 9") + "]":                                                   "the host has 8 cores",
		"containers: [" + requests("nvidia.com/gpu: 1") + "]":                                        "resources not supported: nvidia.com/gpu",
		"hostNetwork: true, containers: [{ports: [{hostPort: 80}]}]":                                 "HostNetwork, port contains HostIP or HostPort",
		"initContainers: [{securityContext: {privileged: true}}]":                                    "invalid SecurityContext fields: Privileged",
		"containers: [{securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}]":                 "0.25vCPU 0.5GB",
		"containers: [{securityContext: {capabilities: {add: [NET_ADMIN]}}}]":                        "Capabilities added: NET_ADMIN",
		"volumes: [{name: scratch, emptyDir: {}}, {name: root, hostPath: {path: /}}], hostPID: true": "HostPID, volumes not supported: root is",
	} {
		size, refusal := fit(podOf(t, "spec: {"+spec+"}"), worker.Size{MilliCPU: 8000, MemoryMiB: 32 * gib})
		if refusal == "" && spell(size) != want || refusal != "" && !strings.Contains(refusal, want) {
			t.Errorf("%s: got %s, %q; want %s", spec, spell(size), refusal, want)
		}
	}
}

func TestNextStep(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	before, after := now.Add(-time.Minute), now.Add(time.Minute)
	joining := func(s *sighting) { s.pod.Spec.NodeName, s.node, s.JoinDeadline = "", nil, after }
	terminating := func(s *sighting, until time.Time) { s.pod.DeletionTimestamp = &metav1.Time{Time: until} }
	for name, c := range map[string]struct {
		edit func(*sighting)
		want step
	}{
		"running":                {func(*sighting) {}, rest},
		"joining":                {joining, rest},
		"joined":                 {func(s *sighting) { s.pod.Spec.NodeName = "" }, bindPod},
		"just started":           {func(s *sighting) { joining(s); s.JoinDeadline = time.Time{} }, startTimer},
		"not started":            {func(s *sighting) { joining(s); s.JoinDeadline, s.report.Phase = time.Time{}, fleet.Installing }, rest},
		"late":                   {func(s *sighting) { joining(s); s.JoinDeadline = before }, giveUp},
		"late for components":    {func(s *sighting) { joining(s); s.JoinDeadline, s.report.Phase = before, fleet.Installing }, rest},
		"no room on the host":    {func(s *sighting) { joining(s); s.report.Phase = fleet.Failed }, showProblem},
		"bound by somebody else": {func(s *sighting) { s.pod.Spec.NodeName = "other" }, destroy},
		"pod stopping":           {func(s *sighting) { terminating(s, before) }, rest},
		"pod stuck on dead node": {func(s *sighting) { terminating(s, before); s.node.Status.Conditions = nil }, destroy},
		"pod gone":               {func(s *sighting) { s.pod = nil }, destroy},
		"machine going":          {func(s *sighting) { s.pod, s.machine.Desired = nil, fleet.Destroy }, rest},
		"machine terminated":     {func(s *sighting) { s.machine = nil }, buryPod},
		"machine gone":           {func(s *sighting) { s.pod, s.machine = nil, nil }, deleteNode},
		"given up":               {func(s *sighting) { joining(s); s.machine = nil }, forget},
		"profile deleted":        {func(s *sighting) { s.Patching, s.profile = true, profile{Status: deleting, DrainDeadline: after} }, drainPod},
		"drain overdue":          {func(s *sighting) { s.profile = profile{Status: deleting, DrainDeadline: before} }, expelPod},
		"patch":                  {func(s *sighting) { s.Patching = true }, patchPod},
		"patch refused":          {func(s *sighting) { s.Patching, s.TerminationAt = true, after }, rest},
		"termination due":        {func(s *sighting) { s.Patching, s.TerminationAt = true, before }, expelPod},
		"patch done":             {func(s *sighting) { s.Patching = true; terminating(s, after) }, endPatch},
	} {
		s := sighting{
			podWorker: podWorker{NodeName: "own"}, profile: profile{Status: active},
			machine: &fleet.Machine{Desired: fleet.Run}, report: fleet.Status{Phase: fleet.Running},
			pod:  &corev1.Pod{Spec: corev1.PodSpec{NodeName: "own"}},
			node: &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}},
		}
		c.edit(&s)
		if got, _ := s.next(now, now); got != c.want {
			t.Errorf("%s: the step is %q, want %q", name, got, c.want)
		}
	}
}

func TestATerminatingPodIsPolledOnlyDuringItsGracePeriod(t *testing.T) {
	graceEnds := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s := sighting{
		pod:  &corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: graceEnds}}},
		node: &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}},
	}
	for since, want := range map[time.Duration]time.Duration{-time.Second: drainPoll, time.Second: 0} {
		if next, wait := s.whileTerminating(graceEnds.Add(since)); next != rest || wait != want {
			t.Errorf("%s after the grace period: %q for %s, want a rest of %s", since, next, wait, want)
		}
	}
}

func TestATimeoutBlamesTheNetworkOnlyIfThatBlocks(t *testing.T) {
	blocked := topology.Verdict{Cause: "route table rtb-1 has no route", Fix: "add one"}
	if got := (sighting{}).timeout(blocked); !strings.HasSuffix(got, "cannot reach the API server: route table rtb-1 has no route. To fix it, add one.") {
		t.Errorf("without a route: %s", got)
	}
	if got := (sighting{}).timeout(topology.Verdict{}); !strings.HasSuffix(got, "did not become Ready.") {
		t.Errorf("with one: %s", got)
	}
}
