package apply

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// rollout is how far a Deployment, DaemonSet or StatefulSet has come.
type rollout struct {
	observed                          bool // whether the counts are for the current spec
	wanted, updated, available, total int32
	selector                          *metav1.LabelSelector
}

// workload has the fields that rolloutOf reads, of all three kinds.
type workload struct {
	Spec struct {
		Replicas       int32                 `json:"replicas"`
		Selector       *metav1.LabelSelector `json:"selector"`
		UpdateStrategy struct {
			Type string `json:"type"`
		} `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration     int64 `json:"observedGeneration"`
		Replicas               int32 `json:"replicas"`
		UpdatedReplicas        int32 `json:"updatedReplicas"`
		AvailableReplicas      int32 `json:"availableReplicas"`
		DesiredNumberScheduled int32 `json:"desiredNumberScheduled"`
		UpdatedNumberScheduled int32 `json:"updatedNumberScheduled"`
		NumberAvailable        int32 `json:"numberAvailable"`
	} `json:"status"`
}

func rolloutOf(o *Object) (rollout, error) {
	var w workload
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &w); err != nil {
		return rollout{}, err
	}
	s := w.Status
	r := rollout{s.ObservedGeneration >= o.GetGeneration(), w.Spec.Replicas, s.UpdatedReplicas, s.AvailableReplicas, s.Replicas, w.Spec.Selector}
	if RefOf(o).groupKind() == daemonSet {
		r.wanted, r.updated, r.available, r.total = s.DesiredNumberScheduled, s.UpdatedNumberScheduled, s.NumberAvailable, s.DesiredNumberScheduled
	}
	if w.Spec.UpdateStrategy.Type == string(appsv1.OnDeleteDaemonSetStrategyType) {
		r.updated = r.total // its owner replaces the pods by hand, so there is nothing to wait for
	}
	return r, nil
}

func (r rollout) finished() bool {
	return r.observed && r.updated >= r.wanted && r.total == r.updated && r.available >= r.wanted
}

func (r rollout) String() string {
	return fmt.Sprintf("%d of %d pods are ready and %d are up to date", r.available, r.wanted, r.updated)
}

// newest returns the revision that a workload currently wants, from its ReplicaSets or
// ControllerRevisions. Going back to an old template gives its revision the highest number again.
func newest(owner *Object, revisions []Object) *Object {
	var found *Object
	highest := int64(-1)
	for i := range revisions {
		r := &revisions[i]
		number, ok := r.Object["revision"].(int64)
		if !ok {
			number, _ = strconv.ParseInt(r.GetAnnotations()["deployment.kubernetes.io/revision"], 10, 64)
		}
		if metav1.IsControlledBy(r, owner) && number > highest {
			found, highest = r, number
		}
	}
	return found
}

// condition returns the status and the message of one of an object's conditions.
func condition(o *Object, conditionType string) (holds bool, message string) {
	status, _ := o.Object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		if c, _ := item.(map[string]any); c["type"] == conditionType {
			message, _ = c["message"].(string)
			return c["status"] == string(metav1.ConditionTrue), message
		}
	}
	return false, ""
}
