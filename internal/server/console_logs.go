package server

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/store"
)

// mainPrograms are those whose log a machine's page opens with.
var mainPrograms = []string{controlplane.APIServer, worker.Kubelet}

func (s consoleSource) Log(ctx context.Context, clusterID string, of console.LogSubject, stream string) (console.Log, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if of.Pod != "" {
		log, err := s.podLog(ctx, clusterID, of.Pod, stream)
		return withProblem(log, err), nil
	}
	spec, err := store.Load(ctx, s.db, func(tx *store.Tx) (fleet.Spec, error) {
		m, err := fleet.GetMachine(tx, of.Machine)
		if err != nil || m.Owner != clusterID {
			return fleet.Spec{}, cmp.Or(err, store.ErrNotFound)
		}
		return fleet.GetSpec(tx, m.ID)
	})
	if err != nil {
		return console.Log{Problem: "The cluster has no such machine now."}, unlessMissing(err)
	}
	log := console.Log{Stream: stream}
	for _, p := range spec.Programs {
		if log.Streams = append(log.Streams, p.Name); stream == "" && (log.Stream == "" || slices.Contains(mainPrograms, p.Name)) {
			log.Stream = p.Name
		}
	}
	if !slices.Contains(log.Streams, log.Stream) {
		log.Problem = "The machine has no such program."
		return log, nil
	}
	output, err := s.agent.Log(ctx, of.Machine, log.Stream, logTail)
	log.Text = string(output)
	if _, whole, cut := strings.Cut(log.Text, "\n"); cut && len(output) == logTail {
		log.Text = whole
	}
	return withProblem(log, err), nil
}

func withProblem(log console.Log, err error) console.Log {
	if apierrors.IsNotFound(err) {
		log.Problem = "The cluster has no such pod now."
	} else if err != nil {
		log.Problem = "The log cannot be read: " + err.Error()
	}
	return log
}

func (s consoleSource) podLog(ctx context.Context, clusterID, key, container string) (log console.Log, err error) {
	kube, err := s.clients.Observer(ctx, clusterID)
	if err != nil {
		return log, err
	}
	namespace, name, _ := strings.Cut(key, "/")
	pod, err := client.Pods.In(kube, namespace).Get(ctx, name)
	if err != nil {
		return log, err
	}
	log.Stream = container
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		log.Streams, log.Stream = append(log.Streams, c.Name), cmp.Or(log.Stream, c.Name)
	}
	result := kube.REST.Get().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "log").Param("container", log.Stream).
		Param("tailLines", strconv.Itoa(console.LogLines)).Param("limitBytes", strconv.Itoa(4*logTail)).Do(ctx)
	if err := result.Error(); err != nil {
		return log, err
	}
	output, err := result.Raw()
	if log.Text = string(output); log.Text == "" {
		log.Problem = console.PodOf(pod).Problem
	}
	return log, err
}
