package ecr

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"cuelabs.dev/go/oci/ociregistry"
	"cuelabs.dev/go/oci/ociregistry/ociserver"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/store"
)

// loginOperation is the journal's name for a request that got no further than its password.
const loginOperation = "RegistryLogin"

// Registry serves the OCI distribution API under /v2/. A request names its registry by AWS's host
// name for it: in the parameter ns, as containerd does towards a mirror, or at the start of the
// repository's name. With neither, it means the registry of whoever the password was issued to.
func (s *Service) Registry() http.Handler { return http.HandlerFunc(s.serveRegistry) }

// exchange is one registry request. As ociserver's backend, it is the registry as that caller sees it.
type exchange struct {
	*ociregistry.Funcs // nil, which refuses the methods that exchange lacks

	service *Service
	http    *http.Request
	token   token
	record  journal.Record
	stored  bool // the record was written with the request's transaction
}

func (s *Service) serveRegistry(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	user, password, ok := r.BasicAuth()
	if !ok {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Basic realm="https://%s/",service="ecr.amazonaws.com"`, s.config.Address))
		writeProblem(w, problem{"UNAUTHORIZED", http.StatusUnauthorized}, "Not Authorized. Log in as AWS, with the password from `aws ecr get-login-password`.")
		return
	}
	source, _ := netip.ParseAddrPort(r.RemoteAddr)
	x := &exchange{service: s, http: r, record: journal.Record{
		RequestID: uuid.NewString(), Time: s.config.Now(), Service: serviceName, Operation: loginOperation,
		ReadOnly: r.Method == http.MethodGet || r.Method == http.MethodHead, Source: source.Addr().Unmap(), UserAgent: r.UserAgent(),
	}}
	w.Header().Set("X-Amzn-Requestid", x.record.RequestID)
	if err := x.signIn(user, password); err != nil {
		x.refuse(w, r, err)
	} else {
		ociserver.New(x, &ociserver.Options{WriteError: x.refuse, DisableSinglePostUpload: true, DebugID: serviceName}).ServeHTTP(w, prepared(w, r))
	}
	if !x.stored {
		s.config.Journal.Queue(x.record)
	}
}

// prepared bounds the request's body, and turns a mount into the upload that the protocol
// allows instead. ECR does the same by default.
func prepared(w http.ResponseWriter, original *http.Request) *http.Request {
	r := original.Clone(original.Context())
	query := r.URL.Query()
	query.Del("mount")
	query.Del("from")
	r.URL.RawQuery = query.Encode()
	r.Body = gateway.SteadyBody(w, r)
	if segments := strings.Split(r.URL.Path, "/"); len(segments) > 1 && segments[len(segments)-2] == "manifests" {
		r.Body = http.MaxBytesReader(w, r.Body, maxManifestSize)
	}
	return r
}

func (x *exchange) signIn(user, password string) (err error) {
	if x.token, err = x.service.readToken(user, password); err != nil {
		return err
	}
	x.record.AccessKeyID = x.token.AccessKeyID
	_, err = store.Load(x.http.Context(), x.service.config.DB, x.begin)
	return err
}

// begin starts a call as the holder of the token, if that is still somebody.
func (x *exchange) begin(tx *store.Tx) (*api.Call, error) {
	config := x.service.config
	if err := x.token.checkFresh(config.Now()); err != nil {
		return nil, err
	}
	caller, err := config.IAM.Current(tx, x.token.AccessKeyID, x.token.Issued)
	if err != nil {
		return nil, err
	}
	c := api.NewCall(tx, config.IAM, caller, x.token.Region, config.Now())
	c.RequestID = x.record.RequestID
	c.Origin = api.Origin{Address: x.record.Source, UserAgent: x.record.UserAgent, TLS: x.http.TLS != nil}
	x.record.SetCaller(caller)
	x.record.Scope = c.Scope
	return c, nil
}

// locate turns the name in a request's path into the name of a repository.
func (x *exchange) locate(path string) (repositoryRef, error) {
	registry, named := ecrname.ParseHost(x.http.URL.Query().Get("ns"))
	if !named {
		registry, path, _ = ecrname.Cut(path)
	}
	if region := cmp.Or(registry.Region, x.token.Region); region != x.token.Region {
		message := fmt.Sprintf("Your authorization token is for %s, and this registry is in %s.", x.token.Region, region)
		return repositoryRef{}, api.Denied(message, "A registry password works in one Region. Get one with `aws ecr get-login-password --region "+region+"`.")
	}
	return repositoryRef{registry.Account, path}, nil
}

// command is the part of a registry request that runs in its transaction, once it is authorized.
type command func(*api.Call, repository) error

func (x *exchange) run(tx *store.Tx, action, path string, do command) error {
	x.record.Operation = action
	c, err := x.begin(tx)
	if err != nil {
		return err
	}
	ref, err := x.locate(path)
	if err != nil {
		return err
	}
	r, err := find(c, ref)
	if err != nil {
		return err
	}
	access := r.access(action)
	access.SignedIn = x.token.Issued
	if err := x.service.permit(c, r, access); err != nil {
		return err
	}
	return r.refusal(do(c, r))
}

func (x *exchange) read(action, path string, do command) error {
	return x.service.config.DB.Read(x.http.Context(), func(tx *store.Tx) error { return x.run(tx, action, path, do) })
}

func (x *exchange) write(action, path string, do command) error {
	err := x.service.config.DB.Write(x.http.Context(), func(tx *store.Tx) error {
		if err := x.run(tx, action, path, do); err != nil {
			return err
		}
		return journal.Append(tx, x.record)
	})
	x.stored = err == nil
	return err
}

// permitted returns the repository if the caller may take the action there.
func (x *exchange) permitted(action, path string) (found repository, err error) {
	err = x.read(action, path, func(_ *api.Call, r repository) error {
		found = r
		return nil
	})
	return found, err
}
