package issuer

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// discovery is the document that EKS publishes.
type discovery struct {
	Issuer        string   `json:"issuer"`
	KeysURL       string   `json:"jwks_uri"`
	Authorization string   `json:"authorization_endpoint"`
	ResponseTypes []string `json:"response_types_supported"`
	SubjectTypes  []string `json:"subject_types_supported"`
	Claims        []string `json:"claims_supported"`
	Algorithms    []string `json:"id_token_signing_alg_values_supported"`
}

// Handler serves every path under Prefix, to anybody.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+Prefix+"{id}/.well-known/openid-configuration", publish(s.config.DB, discover))
	mux.Handle("GET "+Prefix+"{id}/keys", publish(s.config.DB, func(tx *store.Tx, cl cluster.Cluster) (any, error) { return KeysOf(tx, cl.ID) }))
	return mux
}

func discover(_ *store.Tx, cl cluster.Cluster) (any, error) {
	return discovery{
		Issuer: cl.Issuer, KeysURL: cl.Issuer + "/keys", Authorization: "urn:kubernetes:programmatic_authorization",
		ResponseTypes: []string{"id_token"}, SubjectTypes: []string{"public"}, Claims: []string{"sub", "iss"}, Algorithms: []string{"RS256"},
	}, nil
}

func publish(db *store.DB, document func(*store.Tx, cluster.Cluster) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := store.Load(r.Context(), db, func(tx *store.Tx) (any, error) {
			cl, err := byID(tx, r.PathValue("id"))
			if err != nil {
				return nil, err
			}
			return document(tx, cl)
		})
		switch {
		case errors.Is(err, store.ErrNotFound):
			http.Error(w, "no cluster of this server has that issuer", http.StatusNotFound)
		case err != nil:
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			// AWS allows a week, but here the clock can bring a new key at any moment.
			w.Header().Set("Cache-Control", "no-cache")
			_ = json.NewEncoder(w).Encode(body) // it fails only if the client has hung up
		}
	}
}
