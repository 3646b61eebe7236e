package drain

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// EvictPod asks one pod to leave. It returns the API server's reason if that refuses,
// and neither a reason nor an error if the pod is leaving or gone.
func EvictPod(ctx context.Context, kube *client.Client, pod *corev1.Pod) (refusal string, err error) {
	switch err := evict(ctx, kube, pod); {
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return "", nil
	case apierrors.IsTooManyRequests(err), apierrors.IsInternalError(err): // one budget, or two over one pod
		return cmp.Or(err.Error(), "the eviction was refused"), nil
	default:
		return "", fmt.Errorf("evicting %s/%s: %w", pod.Namespace, pod.Name, err)
	}
}
