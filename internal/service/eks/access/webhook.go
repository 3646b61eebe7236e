package access

import (
	"encoding/json"
	"errors"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// maxReview is the size of the largest review. It holds any token that fits an API server's headers.
const maxReview = 2 << 20

// ServeTokenReview tells a member of a control plane whose a token is. The caller has authenticated m.
func (s *Service) ServeTokenReview(w http.ResponseWriter, r *http.Request, m fleet.Machine) {
	kind := metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "TokenReview"}
	spec, ok := readReview[authenticationv1.TokenReviewSpec](w, r, m, kind)
	if !ok {
		return
	}
	status, err := s.reviewToken(r.Context(), m, spec.Token)
	s.answer(w, r, m, authenticationv1.TokenReview{TypeMeta: kind, Status: status}, err)
}

// ServeAccessReview tells a member of a control plane whether a request is allowed, denied,
// or left to the Node and RBAC authorizers. The caller has authenticated m.
func (s *Service) ServeAccessReview(w http.ResponseWriter, r *http.Request, m fleet.Machine) {
	kind := metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SubjectAccessReview"}
	spec, ok := readReview[authorizationv1.SubjectAccessReviewSpec](w, r, m, kind)
	if !ok {
		return
	}
	status, err := s.reviewAccess(r.Context(), m.Owner, spec)
	s.answer(w, r, m, authorizationv1.SubjectAccessReview{TypeMeta: kind, Status: status}, err)
}

// readReview has answered the request if it returns false.
func readReview[Spec any](w http.ResponseWriter, r *http.Request, m fleet.Machine, kind metav1.TypeMeta) (Spec, bool) {
	var review struct {
		metav1.TypeMeta
		Spec Spec
	}
	if m.Kind != fleet.Member {
		http.Error(w, "only a member of a control plane may ask for a review", http.StatusForbidden)
		return review.Spec, false
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the review is too large", http.StatusRequestEntityTooLarge)
		return review.Spec, false
	}
	if err != nil || review.TypeMeta != kind {
		http.Error(w, "the body is not a "+kind.Kind+" of "+kind.APIVersion, http.StatusBadRequest)
		return review.Spec, false
	}
	return review.Spec, true
}

// answer reports a failure as one, so that the API server tries again and then refuses the request.
func (s *Service) answer(w http.ResponseWriter, r *http.Request, m fleet.Machine, review any, err error) {
	if err != nil {
		if r.Context().Err() == nil {
			s.config.Log.Error("reviewing a Kubernetes request", "cluster", m.Owner, "error", err)
		}
		http.Error(w, "Slipway could not make the review; its log has the cause", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // it fails only if the member has hung up
}
