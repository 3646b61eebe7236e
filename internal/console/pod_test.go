package console

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPodsState(t *testing.T) {
	const ready = `"phase":"Running","conditions":[{"type":"Ready","status":"True"}]`
	for document, want := range map[string]State{
		`"status":{` + ready + `}`: {Good, "Running"},
		`"status":{` + ready + `},"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z"}`: {Busy, "Terminating"},

		`"status":{"phase":"Running"}`:                   {Warn, "Not ready"},
		`"status":{"phase":"Succeeded"}`:                 {Idle, "Completed"},
		`"status":{"phase":"Failed","reason":"Evicted"}`: {Bad, "Evicted"},

		`"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}`:     {Warn, "Unschedulable"},
		`"status":{"containerStatuses":[{"state":{"waiting":{"reason":"ContainerCreating"}}}]}`:           {Busy, "Starting"},
		`"status":{"initContainerStatuses":[{"state":{"waiting":{"reason":"ErrImagePull"}}}]}`:            {Bad, "ErrImagePull"},
		`"status":{"containerStatuses":[{"state":{"terminated":{"exitCode":137,"reason":"OOMKilled"}}}]}`: {Bad, "OOMKilled"},
	} {
		var pod corev1.Pod
		if err := json.Unmarshal([]byte("{"+document+"}"), &pod); err != nil {
			t.Fatal(err)
		}
		if got := PodOf(&pod).State; got != want {
			t.Errorf("%s: got %v, want %v", document, got, want)
		}
	}
}
