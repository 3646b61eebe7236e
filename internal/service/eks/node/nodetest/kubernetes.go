package nodetest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

type object = *unstructured.Unstructured

type event struct {
	resource string
	Type     string `json:"type"`
	Object   object `json:"object"`
}

// apiServer keeps objects, with resource versions and watches. It has no
// controllers, ignores namespaces and selectors, and refuses every eviction.
type apiServer struct {
	mu      sync.Mutex
	objects map[string]map[string]object // by resource and name
	events  []event                      // an event's position, from 1, is its resource version
	changed chan struct{}                // closed and replaced at each event
	stalled sync.RWMutex                 // held while watches may not start
}

func newAPIServer() *apiServer {
	return &apiServer{objects: map[string]map[string]object{}, changed: make(chan struct{})}
}

func (a *apiServer) handler() http.Handler {
	mux := http.NewServeMux()
	for _, base := range []string{"/api/v1", "/api/v1/namespaces/kube-system", "/apis/certificates.k8s.io/v1"} {
		mux.HandleFunc("GET "+base+"/{resource}", a.listOrWatch)
		mux.HandleFunc("POST "+base+"/{resource}", a.serveObject)
		mux.HandleFunc(base+"/{resource}/{name}", a.serveObject)
	}
	mux.HandleFunc("PUT /apis/certificates.k8s.io/v1/{resource}/{name}/approval", a.serveObject)
	mux.HandleFunc("POST /api/v1/namespaces/kube-system/pods/{name}/eviction", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusTooManyRequests)
	})
	return mux
}

func answer(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, code int32) {
	answer(w, int(code), metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code})
}

func (a *apiServer) serveObject(w http.ResponseWriter, r *http.Request) {
	sent := &unstructured.Unstructured{}
	_ = json.NewDecoder(r.Body).Decode(sent) // a GET has no body
	a.mu.Lock()
	defer a.mu.Unlock()
	resource := r.PathValue("resource")
	switch stored := a.objects[resource][r.PathValue("name")]; {
	case r.Method == http.MethodPost:
		sent.SetUID(types.UID(strconv.Itoa(len(a.events))))
		answer(w, http.StatusCreated, a.record(resource, "ADDED", sent))
	case stored == nil:
		refuse(w, http.StatusNotFound)
	case r.Method == http.MethodGet:
		answer(w, http.StatusOK, stored)
	case r.Method == http.MethodDelete:
		answer(w, http.StatusOK, a.record(resource, "DELETED", stored.DeepCopy()))
		delete(a.objects[resource], stored.GetName())
	case sent.GetResourceVersion() != stored.GetResourceVersion():
		refuse(w, http.StatusConflict)
	default:
		answer(w, http.StatusOK, a.record(resource, "MODIFIED", sent))
	}
}

func (a *apiServer) record(resource, change string, o object) object {
	o.SetResourceVersion(strconv.Itoa(len(a.events) + 1))
	if a.objects[resource] == nil {
		a.objects[resource] = map[string]object{}
	}
	a.objects[resource][o.GetName()] = o
	a.events = append(a.events, event{resource, change, o})
	close(a.changed)
	a.changed = make(chan struct{})
	return o
}

func (a *apiServer) listOrWatch(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Has("watch") {
		a.stalled.RLock()
		a.stalled.RUnlock() //nolint:staticcheck // it only waits
	}
	switch {
	case query.Has("sendInitialEvents"):
		refuse(w, http.StatusBadRequest) // the client then lists
	case query.Has("watch"):
		a.watch(w, r)
	default:
		a.mu.Lock()
		defer a.mu.Unlock()
		answer(w, http.StatusOK, struct {
			metav1.TypeMeta
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []object        `json:"items"`
		}{
			metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, metav1.ListMeta{ResourceVersion: strconv.Itoa(len(a.events))},
			slices.Collect(maps.Values(a.objects[r.PathValue("resource")])),
		})
	}
}

func (a *apiServer) watch(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for {
		a.mu.Lock()
		news, changed := a.events[seen:], a.changed
		a.mu.Unlock()
		for _, e := range news {
			if seen++; e.resource == r.PathValue("resource") {
				_ = json.NewEncoder(w).Encode(e)
			}
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
