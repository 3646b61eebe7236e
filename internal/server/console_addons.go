package server

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (s consoleSource) Addons(ctx context.Context, clusterID string) (shown console.Addons, err error) {
	cl, err := s.clusterRow(ctx, clusterID)
	if err != nil {
		return shown, err
	}
	var running map[workloadKey]console.Workload
	if cl.Serving() {
		if running, err = s.workloads(ctx, clusterID); err != nil {
			shown.Silence = silence(err)
		}
	}
	all, err := store.Load(ctx, s.db, func(tx *store.Tx) ([]addon.Summary, error) { return addon.Summaries(tx, clusterID) })
	for _, a := range all {
		card := console.Addon{Name: a.Name, Version: a.Version, RoleARN: a.RoleARN, Managed: a.Status != "", State: console.StateOf(string(a.Status))}
		if !card.Managed {
			card.State = console.State{Tone: console.Idle, Label: "Self-managed"}
		}
		if a.Issue.Code != "" {
			card.Issue = a.Issue.Code + ": " + a.Issue.Message
		}
		for _, ref := range a.Objects {
			if w, ok := running[workloadKey{ref.Kind, ref.Namespace, ref.Name}]; ok {
				card.Workloads = append(card.Workloads, w)
			}
		}
		shown.All = append(shown.All, card)
	}
	return shown, err
}

type workloadKey struct{ kind, namespace, name string }

func (s consoleSource) workloads(ctx context.Context, clusterID string) (map[workloadKey]console.Workload, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	kube, err := s.clients.Observer(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	deployments, err1 := client.Deployments.In(kube, "").List(ctx, metav1.ListOptions{})
	daemonSets, err2 := client.DaemonSets.In(kube, "").List(ctx, metav1.ListOptions{})
	pods, err3 := client.Pods.In(kube, "").List(ctx, metav1.ListOptions{})
	all := map[workloadKey]console.Workload{}
	add := func(kind string, meta metav1.ObjectMeta, selector *metav1.LabelSelector, ready, wanted int32) {
		all[workloadKey{kind, meta.Namespace, meta.Name}] = console.Workload{
			Kind: kind, Name: meta.Name, Ready: int(ready), Wanted: int(wanted), Pods: selectPods(pods, meta.Namespace, selector),
		}
	}
	for _, d := range deployments {
		add(client.Deployments.Name, d.ObjectMeta, d.Spec.Selector, d.Status.ReadyReplicas, *cmp.Or(d.Spec.Replicas, new(int32(1))))
	}
	for _, d := range daemonSets {
		add(client.DaemonSets.Name, d.ObjectMeta, d.Spec.Selector, d.Status.NumberReady, d.Status.DesiredNumberScheduled)
	}
	return all, cmp.Or(err1, err2, err3)
}

func selectPods(pods []*corev1.Pod, namespace string, by *metav1.LabelSelector) (selected []console.Pod) {
	selector, err := metav1.LabelSelectorAsSelector(by)
	for _, pod := range pods {
		if err == nil && pod.Namespace == namespace && selector.Matches(labels.Set(pod.Labels)) {
			selected = append(selected, console.PodOf(pod))
		}
	}
	return selected
}
