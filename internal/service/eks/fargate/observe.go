package fargate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	ownPods  = metav1.ListOptions{FieldSelector: "spec.schedulerName=" + schedulerName}
	ownNodes = metav1.ListOptions{LabelSelector: computeTypeKey + "=" + computeType}
)

// snapshot is Fargate in one cluster.
type snapshot struct {
	cluster  cluster.Cluster
	profiles []profile
	workers  []sighting
	waiting  []*corev1.Pod // for a worker
}

// observe reads the store first, so that a machine which it finds gone cannot register a Node that it has missed.
func (r *reconciler) observe(ctx context.Context) (snapshot, error) {
	seen, err := store.Load(ctx, r.executor.DB, r.readRows)
	if err != nil {
		return seen, err
	}
	pods, err := client.Pods.In(r.executor.Kube, "").List(ctx, ownPods)
	if err != nil {
		return seen, fmt.Errorf("listing Fargate's pods: %w", err)
	}
	nodes, err := client.Nodes.In(r.executor.Kube, "").List(ctx, ownNodes)
	if err != nil {
		return seen, fmt.Errorf("listing Fargate's nodes: %w", err)
	}
	byUID, byName := map[types.UID]*sighting{}, map[string]*sighting{}
	for i, w := range seen.workers {
		byUID[w.PodUID], byName[w.NodeName] = &seen.workers[i], &seen.workers[i]
	}
	for _, n := range nodes {
		if w := byName[n.Name]; w != nil {
			w.node = n
		}
	}
	for _, pod := range pods {
		if w := byUID[pod.UID]; w != nil {
			w.pod = pod
		} else if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil {
			seen.waiting = append(seen.waiting, pod)
		}
	}
	return seen, nil
}

func (r *reconciler) readRows(tx *store.Tx) (seen snapshot, err error) {
	if seen.cluster, err = cluster.Get(tx, r.executor.ClusterID); err != nil {
		return seen, err
	}
	if seen.profiles, err = profilesOf(tx, seen.cluster.ID); err != nil {
		return seen, err
	}
	rows, err := workersOf(tx, seen.cluster.ID)
	if err != nil {
		return seen, err
	}
	for _, w := range rows {
		s := sighting{podWorker: w, profile: seen.profiles[slices.IndexFunc(seen.profiles, func(p profile) bool { return p.ID == w.ProfileID })]}
		if m, err := fleet.GetMachine(tx, w.ID); err == nil {
			s.machine = &m
		} else if !errors.Is(err, store.ErrNotFound) {
			return seen, err
		}
		if s.report, err = fleet.GetStatus(tx, w.ID); err != nil {
			return seen, err
		}
		seen.workers = append(seen.workers, s)
	}
	return seen, nil
}

// abandoned reports whether a waiting pod belongs to a profile that is being deleted.
func (s snapshot) abandoned(pod *corev1.Pod) bool {
	return slices.ContainsFunc(s.profiles, func(p profile) bool { return p.Status == deleting && p.label() == pod.Labels[profileLabel] })
}

// drained reports whether a profile that is being deleted has no worker and no pod left.
func (s snapshot) drained(p profile) bool {
	return !slices.ContainsFunc(s.workers, func(w sighting) bool { return w.ProfileID == p.ID }) && !slices.ContainsFunc(s.waiting, s.abandoned)
}

func (s snapshot) sharesRole(p profile) bool {
	return slices.ContainsFunc(s.profiles, func(other profile) bool { return other.ID != p.ID && other.RoleARN == p.RoleARN })
}
