package ecr

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"cuelabs.dev/go/oci/ociregistry"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// problem is an error code of the distribution API, with its status.
type problem struct {
	code   string
	status int
}

var (
	denied          = problem{"DENIED", http.StatusForbidden}
	manifestInvalid = problem{"MANIFEST_INVALID", http.StatusBadRequest}
	unsupported     = problem{"UNSUPPORTED", http.StatusBadRequest}

	// layerMissing has no counterpart among the API's errors, which report it for each layer of a batch.
	layerMissing = api.Code{Name: "MissingLayerDigest", Status: http.StatusNotFound}

	problems = map[api.Code]problem{
		api.AccessDenied:   denied,
		api.UnknownKey:     denied,
		api.ExpiredToken:   denied,
		limitExceeded:      denied,
		repositoryNotFound: {"NAME_UNKNOWN", http.StatusNotFound},
		imageNotFound:      {"MANIFEST_UNKNOWN", http.StatusNotFound},
		layerMissing:       {"BLOB_UNKNOWN", http.StatusNotFound},
		uploadNotFound:     {"BLOB_UPLOAD_UNKNOWN", http.StatusNotFound},
		invalidLayer:       {"DIGEST_INVALID", http.StatusBadRequest},
		invalidLayerPart:   {"BLOB_UPLOAD_INVALID", http.StatusRequestedRangeNotSatisfiable},
		layersNotFound:     {"MANIFEST_BLOB_UNKNOWN", http.StatusBadRequest},
		referencesNotFound: {"MANIFEST_BLOB_UNKNOWN", http.StatusBadRequest},
		tagExists:          {"TAG_INVALID", http.StatusBadRequest},
	}
)

func (x *exchange) refuse(w http.ResponseWriter, _ *http.Request, err error) {
	p, message := x.classify(err)
	x.record.ErrorCode, x.record.ErrorMessage = p.code, message
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		x.record.Explanation = refusal.Explanation
	}
	writeProblem(w, p, message)
}

func (x *exchange) classify(err error) (problem, string) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		if refusal.Code == invalidParameter && x.record.Operation == "PutImage" {
			return manifestInvalid, refusal.Message
		}
		return cmp.Or(problems[refusal.Code], unsupported), refusal.Message
	}
	if errors.Is(err, store.ErrUnavailable) {
		return problem{"UNAVAILABLE", http.StatusServiceUnavailable}, "Slipway's database does not answer. Try again."
	}
	_, status := ociregistry.MarshalError(err)
	if known, ok := errors.AsType[ociregistry.Error](err); ok {
		return problem{known.Code(), status}, err.Error()
	}
	if status != http.StatusInternalServerError {
		return problem{unsupported.code, status}, err.Error()
	}
	// The library reads a manifest before it calls the backend, and gives no code if it cannot.
	if x.record.Operation == loginOperation && x.http.Method == http.MethodPut {
		return manifestInvalid, "A manifest is JSON of at most 4 MiB: " + err.Error()
	}
	if x.http.Context().Err() == nil {
		x.service.config.Log.Error("registry request failed", "request", x.record.RequestID, "operation", x.record.Operation, "error", err)
	}
	return problem{"UNKNOWN", status}, "Slipway could not serve the request. Its log has the cause under " + x.record.RequestID + "."
}

func writeProblem(w http.ResponseWriter, p problem, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(p.status)
	// A client that left needs no answer.
	_ = json.NewEncoder(w).Encode(ociregistry.WireErrors{Errors: []ociregistry.WireError{{Code_: p.code, Message: message}}})
}
