package fargate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// step is the one thing to do next for a worker.
type step string

const (
	rest        step = "rest"
	bindPod     step = "bind the pod"
	showProblem step = "show the host's problem"
	startTimer  step = "set the worker's deadline"
	giveUp      step = "give up on the worker"
	drainPod    step = "evict the pod, for a profile's deletion"
	patchPod    step = "evict the pod, for a patch"
	expelPod    step = "evict the pod, or else delete it"
	endPatch    step = "end the patch"
	destroy     step = "destroy the machine"
	buryPod     step = "remove the pod of a destroyed machine"
	deleteNode  step = "delete the Node"
	forget      step = "free the interface and forget the worker"
)

// drainPoll is how often a drain tries a refused eviction again, and a terminating pod is looked at.
const drainPoll = 500 * time.Millisecond

// sighting is all that is known of one worker. What does not exist is nil.
type sighting struct {
	podWorker
	profile profile
	machine *fleet.Machine
	report  fleet.Status
	pod     *corev1.Pod
	node    *corev1.Node
}

// next returns a step, and how soon to look again if nothing changes, or 0. Kubernetes' own
// timestamps follow realNow, and Slipway's deadlines now.
func (s sighting) next(now, realNow time.Time) (step, time.Duration) {
	switch {
	case s.machine == nil:
		return s.afterMachine(), 0
	case s.machine.Desired == fleet.Destroy:
		return rest, 0 // a kubelet that still ran would register a deleted Node again
	case s.pod == nil, s.pod.Spec.NodeName != "" && !s.bound():
		return destroy, 0
	case s.pod.DeletionTimestamp != nil:
		return s.whileTerminating(realNow)
	case s.profile.Status == deleting && now.Before(s.profile.DrainDeadline):
		return drainPod, drainPoll
	case s.profile.Status == deleting:
		return expelPod, 0
	case s.Patching && s.TerminationAt.IsZero():
		return patchPod, 0
	case s.Patching && now.Before(s.TerminationAt):
		return rest, s.TerminationAt.Sub(now)
	case s.Patching:
		return expelPod, 0
	case !s.bound():
		return s.whileJoining(now)
	}
	return rest, 0
}

func (s sighting) afterMachine() step {
	switch {
	case s.bound():
		return buryPod
	case s.node != nil:
		return deleteNode
	}
	return forget
}

func (s sighting) whileTerminating(realNow time.Time) (step, time.Duration) {
	switch {
	case s.Patching:
		return endPatch, 0
	case !realNow.After(s.pod.DeletionTimestamp.Time):
		return rest, drainPoll
	case !s.ready():
		return destroy, 0 // no kubelet will ever say that the pod has stopped
	}
	return rest, 0 // a finalizer may keep the pod for good, and the watches report any change
}

func (s sighting) whileJoining(now time.Time) (step, time.Duration) {
	switch {
	case s.ready():
		return bindPod, 0
	case s.report.Phase == fleet.Failed:
		return showProblem, 0
	case s.report.Phase != fleet.Running:
		return rest, 0 // another worker would wait for the same components
	case s.JoinDeadline.IsZero():
		return startTimer, 0
	case now.Before(s.JoinDeadline):
		return rest, s.JoinDeadline.Sub(now)
	}
	return giveUp, 0
}

func (s sighting) bound() bool { return s.pod != nil && s.pod.Spec.NodeName == s.NodeName }

func (s sighting) ready() bool {
	return s.node != nil && slices.ContainsFunc(s.node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
