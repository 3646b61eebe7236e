package apply

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// State is how a manifest's pods are doing, from best to worst.
type State int

// The states.
const (
	Ready       State = iota
	Unobserved        // a controller has yet to look at the latest change, so nothing is known
	Progressing       // pods are missing or not ready, and may yet be
	Unschedulable
	Crashing
)

// Health is the state of the object that is worst off.
type Health struct {
	State     State
	Object    Ref
	Diagnosis string // in the pod's own words, where it has any
	// Pods selects the pods of every workload that is not ready, for whoever waits on them.
	Pods []PodSelector
}

// PodSelector selects pods by their labels.
type PodSelector struct{ Namespace, Labels string }

// Health judges the workloads and the aggregated APIs among the objects that Apply returned.
// A container is Crashing only by a run that began since the given time: an earlier one may have
// failed on a ConfigMap that has been put right.
func (c *Cluster) Health(ctx context.Context, live []*Object, since time.Time) (Health, error) {
	var worst Health
	var pods []PodSelector
	for _, o := range live {
		h, err := c.healthOf(ctx, o, since)
		if err != nil {
			return Health{}, err
		}
		if pods = append(pods, h.Pods...); h.State > worst.State {
			worst = h
			worst.Object = RefOf(o)
		}
	}
	worst.Pods = pods
	return worst, nil
}

func (c *Cluster) healthOf(ctx context.Context, o *Object, since time.Time) (Health, error) {
	ref := RefOf(o)
	if ref.groupKind() == apiService {
		if available, why := condition(o, "Available"); !available {
			return Health{State: Progressing, Diagnosis: withDetail("it is not available", why)}, nil
		}
	}
	if ref.wave() != workloads {
		return Health{}, nil
	}
	r, err := rolloutOf(o)
	switch {
	case err != nil:
		return Health{}, err
	case o.GetDeletionTimestamp() != nil:
		return Health{State: Progressing, Diagnosis: "it is being deleted"}, nil
	case !r.observed:
		return Health{State: Unobserved, Diagnosis: "its controller has not acted on it"}, nil
	case r.finished():
		return Health{}, nil
	}
	selector := PodSelector{ref.Namespace, metav1.FormatLabelSelector(r.selector)}
	f, err := c.investigate(ctx, o, selector, since)
	return Health{State: f.state, Diagnosis: withDetail(r.String(), f.text), Pods: []PodSelector{selector}}, err
}

// investigate asks a workload's current pods why they are not ready.
func (c *Cluster) investigate(ctx context.Context, o *Object, selector PodSelector, since time.Time) (finding, error) {
	selected, resource := metav1.ListOptions{LabelSelector: selector.Labels}, "controllerrevisions"
	if RefOf(o).groupKind() == deployment {
		resource = "replicasets"
	}
	revisions, err := c.kube.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(selector.Namespace).List(ctx, selected)
	if err != nil {
		return finding{}, err
	}
	revision := newest(o, revisions.Items)
	if revision == nil {
		return finding{state: Progressing}, nil
	}
	pods, err := client.Pods.In(c.kube, selector.Namespace).List(ctx, selected)
	if err != nil {
		return finding{}, err
	}
	f := diagnose(currentPods(o, revision, pods), since)
	if f.text == "" {
		_, f.text = condition(o, string(appsv1.DeploymentReplicaFailure))
	}
	if f.silentContainer != "" {
		f.text = withDetail(f.text, c.lastWords(ctx, selector.Namespace, f.pod, f.silentContainer))
	}
	return f, nil
}

// lastWords returns the end of a container's log. The diagnosis stands without it, so a failure gives "".
func (c *Cluster) lastWords(ctx context.Context, namespace, pod, container string) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	log, err := c.kube.REST.Get().AbsPath("/api/v1/namespaces", namespace, "pods", pod, "log").
		Param("container", container).Param("tailLines", "5").Param("limitBytes", "2048").DoRaw(ctx)
	if err != nil {
		return ""
	}
	return string(log)
}
