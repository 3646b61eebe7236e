// Package admission is the one mutating webhook that every cluster calls for each new pod.
// It fails closed: a pod that cannot be judged is refused.
package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// maxReview holds the largest object that an API server accepts, and its envelope.
const maxReview = 4 << 20

// Mutator is one link of the chain.
type Mutator interface {
	// Mutate edits a new pod, or refuses it with an error. It sees the edits of earlier mutators, and
	// is called again if another webhook changes the pod. It changes nothing else: the call may be a dry run.
	Mutate(ctx context.Context, cl cluster.Cluster, pod *Pod) error
}

// Webhook runs mutators in order.
type Webhook struct {
	db    *store.DB
	chain []Mutator
}

// New makes the webhook.
func New(db *store.DB, chain ...Mutator) *Webhook { return &Webhook{db, chain} }

// Serve answers a member of a control plane at controlplane.AdmissionPath. The caller has
// authenticated m, and nothing in the request has a say in which cluster is meant.
func (h *Webhook) Serve(w http.ResponseWriter, r *http.Request, m fleet.Machine) {
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the review is too large", http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil || review.Request == nil || review.Request.Kind != (metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}) {
		http.Error(w, "the body is not the AdmissionReview of a pod", http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID}
	if response.Patch, err = h.admit(r.Context(), m.Owner, review.Request); err != nil {
		response.Result = &metav1.Status{Code: http.StatusServiceUnavailable, Message: err.Error()}
	} else if response.Allowed = true; response.Patch != nil {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // it fails only if the member has hung up
}

// admit returns a JSON patch, which is nil if the pod stays as it is.
func (h *Webhook) admit(ctx context.Context, clusterID string, request *admissionv1.AdmissionRequest) ([]byte, error) {
	cl, err := store.Recalled(ctx, h.db, func(tx *store.Tx) (cluster.Cluster, error) { return cluster.Get(tx, clusterID) })
	if err != nil {
		return nil, fmt.Errorf("looking up the cluster: %w", err)
	}
	// The default add-ons' pods appear while the cluster is still CREATING.
	if !cl.Serving() && cl.Status != cluster.Creating {
		return nil, fmt.Errorf("cluster %s is %s and takes no new pods", cl.Name, cl.Status)
	}
	pod := &Pod{}
	if err := json.Unmarshal(request.Object.Raw, &pod.Pod); err != nil {
		return nil, fmt.Errorf("reading the pod: %w", err)
	}
	pod.Namespace = request.Namespace
	for _, m := range h.chain {
		if err := m.Mutate(ctx, cl, pod); err != nil {
			return nil, err
		}
	}
	if len(pod.patch) == 0 {
		return nil, nil
	}
	return json.Marshal(pod.patch)
}
