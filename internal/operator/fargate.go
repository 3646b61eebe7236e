package operator

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// PatchedPod is what a patch did to one Fargate pod.
type PatchedPod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Node      string `json:"node"`
	// These are set if the pod's eviction was refused.
	ScheduledTermination time.Time `json:"scheduledTermination,omitzero"`
	Refusal              string    `json:"refusal,omitempty"`
}

// FargatePatcher is the part of a Backend that plays AWS's patching of Fargate.
type FargatePatcher interface {
	// PatchFargate evicts the Fargate pods of the cluster with this name or ARN, and returns once each
	// eviction has been tried. A namespace or a pod's name that is not empty narrows it.
	PatchFargate(ctx context.Context, cluster, namespace, pod string) ([]PatchedPod, error)
}

// PatchFargate evicts a cluster's Fargate pods.
func (c *Client) PatchFargate(ctx context.Context, cluster, namespace, pod string) ([]PatchedPod, error) {
	return call[[]PatchedPod](ctx, c, http.MethodPost, "fargate/patch", url.Values{"cluster": {cluster}, "namespace": {namespace}, "pod": {pod}}, nil)
}

func (s server) patchFargate(r *http.Request) ([]PatchedPod, error) {
	pods, err := s.backend.PatchFargate(r.Context(), arg(r, "cluster"), arg(r, "namespace"), arg(r, "pod"))
	return list(pods), err
}
