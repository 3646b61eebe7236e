package operator

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Handler serves the API, under Prefix, to whoever presents token over HTTPS.
func Handler(token string, backend Backend) http.Handler {
	s := server{backend}
	mux := http.NewServeMux()
	mux.Handle("GET "+Prefix+"status", reply(s.status))
	mux.Handle("GET "+Prefix+"machines", reply(s.machines))
	mux.Handle("GET "+Prefix+"machines/logs", reply(s.machineLogs))
	mux.Handle("POST "+Prefix+"machines/actions", reply(s.actOnMachine))
	mux.Handle("POST "+Prefix+"clock/advance", reply(s.advanceClock))
	mux.Handle("POST "+Prefix+"images", reply(s.loadImages))
	mux.Handle("GET "+Prefix+"images", reply(s.images))
	mux.Handle("POST "+Prefix+"images/prune", reply(s.pruneImages))
	mux.Handle("GET "+Prefix+"node-images", reply(s.nodeImages))
	mux.Handle("POST "+Prefix+"node-images", reply(s.registerNodeImage))
	mux.Handle("POST "+Prefix+"fargate/patch", reply(s.patchFargate))
	s.routeSnapshots(mux)
	mux.Handle("GET "+Prefix+"quotas", reply(s.quotas))
	mux.Handle("PUT "+Prefix+"quotas", reply(s.setQuota))
	mux.Handle("POST "+Prefix+"accounts", reply(s.createAccount))
	mux.Handle("GET "+Prefix+"accounts", reply(s.accounts))
	mux.Handle("POST "+Prefix+"accounts/close", reply(s.closeAccount))
	mux.Handle("GET "+Prefix+"why", reply(s.why))
	mux.Handle("GET "+Prefix+"trace", reply(s.trace))
	mux.HandleFunc("POST "+Prefix+"bastions", s.bastion)
	mux.Handle("POST "+Prefix+"console/links", reply(s.consoleLink))
	s.routeHosts(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusNotFound, failure{"the server does not know this call; if it is older than the command, restart it with `slipway down` and `slipway up`"})
	})
	return guard(token, mux)
}

func guard(token string, next http.Handler) http.Handler {
	want := []byte("Bearer " + token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.TLS == nil:
			write(w, http.StatusForbidden, failure{"the operator's API is served over HTTPS only"})
		case token == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1:
			write(w, http.StatusUnauthorized, failure{"the server does not accept this operator token; `slipway up` writes the current one"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func reply[T any](call func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := call(r)
		if refusal, ok := errors.AsType[Refusal](err); ok {
			write(w, http.StatusBadRequest, failure{string(refusal)})
		} else if errors.Is(err, store.ErrUnavailable) {
			write(w, http.StatusServiceUnavailable, failure{"the server's database does not answer; try again"})
		} else if err != nil {
			write(w, http.StatusInternalServerError, failure{"the server failed: " + err.Error()})
		} else {
			write(w, http.StatusOK, result)
		}
	}
}

func write[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// server turns requests into calls. Arguments travel in the query, where no text is taken for a path.
type server struct{ backend Backend }

func arg(r *http.Request, name string) string { return r.URL.Query().Get(name) }

// list makes an empty list [] rather than null, which scripts cannot iterate over.
func list[T any](items []T) []T { return append([]T{}, items...) }

func (s server) status(r *http.Request) (Status, error) {
	status, err := s.backend.Status(r.Context())
	status.Clusters = list(status.Clusters)
	for i, c := range status.Clusters {
		status.Clusters[i].Members, status.Clusters[i].Nodes = list(c.Members), list(c.Nodes)
	}
	return status, err
}

func (s server) machines(r *http.Request) ([]Machine, error) {
	machines, err := s.backend.Machines(r.Context())
	return list(machines), err
}

func (s server) machineLogs(r *http.Request) ([]ProgramLog, error) {
	return s.backend.MachineLogs(r.Context(), arg(r, "id"), arg(r, "program"))
}

func (s server) actOnMachine(r *http.Request) (struct{}, error) {
	action := Action(arg(r, "action"))
	if !slices.Contains([]Action{Kill, Pause, Resume, Terminate, Interrupt}, action) {
		return struct{}{}, Refusef("%q is not an action; choose among kill, pause, resume, terminate and interrupt", action)
	}
	return struct{}{}, s.backend.ActOnMachine(r.Context(), arg(r, "id"), action)
}

func (s server) advanceClock(r *http.Request) (time.Time, error) {
	by, err := time.ParseDuration(arg(r, "by"))
	if err != nil {
		return time.Time{}, Refusef("%q is not a duration", arg(r, "by"))
	}
	return s.backend.AdvanceClock(r.Context(), by)
}

func (s server) loadImages(r *http.Request) ([]Image, error) {
	images, err := s.backend.LoadImages(r.Context(), r.Body)
	// A client that is still sending when the connection closes sees a reset instead of the reply.
	_, _ = io.Copy(io.Discard, r.Body)
	return images, err
}

func (s server) images(r *http.Request) ([]StoredImage, error) {
	images, err := s.backend.Images(r.Context())
	return list(images), err
}

func (s server) pruneImages(r *http.Request) (Pruned, error) {
	unusedFor, err := time.ParseDuration(arg(r, "unusedFor"))
	if err != nil {
		return Pruned{}, Refusef("%q is not a duration", arg(r, "unusedFor"))
	}
	return s.backend.PruneImages(r.Context(), unusedFor)
}

func (s server) quotas(r *http.Request) ([]Quota, error) { return s.backend.Quotas(r.Context()) }

func (s server) setQuota(r *http.Request) (struct{}, error) {
	value, err := strconv.Atoi(arg(r, "value"))
	if err != nil {
		return struct{}{}, Refusef("%q is not a whole number", arg(r, "value"))
	}
	return struct{}{}, s.backend.SetQuota(r.Context(), arg(r, "name"), value)
}

func (s server) createAccount(r *http.Request) (Keys, error) {
	return s.backend.CreateAccount(r.Context(), arg(r, "id"))
}

func (s server) why(r *http.Request) (Denial, error) {
	return s.backend.Why(r.Context(), arg(r, "requestId"))
}
