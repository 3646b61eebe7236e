package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/image/nodesync"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/servicecontroller"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server/vpcdns"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/issuer"
	"github.com/slipway-k8s/slipway/internal/store"
)

// publicHandler serves the host's port.
func (s *server) publicHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.healthz)
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.Handle("/v2/", s.ecr.Registry())
	mux.Handle(issuer.Prefix, s.issuers.Handler())
	mux.Handle(operator.Prefix, operator.Handler(s.installation.profile.Token, backend{s}))
	mux.Handle(console.Prefix, s.consoleHandler())
	return orAWS(mux, s.gateway)
}

// vpcHandler serves the gateway address inside one VPC.
func (s *server) vpcHandler(network string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v2/", s.nodeRegistry(network))
	mux.Handle("POST "+controlplane.TokenReviewPath, s.fromMachine(network, fleet.Member, s.access.ServeTokenReview))
	mux.Handle("POST "+controlplane.AccessReviewPath, s.fromMachine(network, fleet.Member, s.access.ServeAccessReview))
	mux.Handle("POST "+controlplane.AdmissionPath, s.fromMachine(network, fleet.Member, s.admission.Serve))
	mux.Handle("POST "+nodetoken.Path, s.fromMachine(network, fleet.Worker, s.nodes.ServeCredentials))
	mux.Handle("GET "+servicecontroller.CredentialsPath, s.fromMachine(network, fleet.Controller, s.cloudControllers().ServeCredentials))
	mux.Handle("GET "+nodesync.Path, s.fromMachine(network, fleet.Worker, func(w http.ResponseWriter, r *http.Request, m fleet.Machine) {
		s.images.ServeNode(w, r, m.ID)
	}))
	return orAWS(mux, s.gateway.Behind(vpcRoutes{s.db, network}.admit))
}

// orAWS gives the gateway whatever the mux has no route for, with its path untouched, as that is signed.
func orAWS(mux *http.ServeMux, gateway http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern != "" && !signedForAWS(r) {
			mux.ServeHTTP(w, r)
		} else {
			gateway.ServeHTTP(w, r)
		}
	})
}

func (s *server) healthz(w http.ResponseWriter, r *http.Request) {
	if _, err := store.Load(r.Context(), s.db, publicHostSetting.Get); err != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// fromMachine admits the current boot of a machine of one kind in this VPC. The handler takes
// the caller's identity, and its cluster, from that machine and never from the request.
func (s *server) fromMachine(network string, kind fleet.Kind, handle func(http.ResponseWriter, *http.Request, fleet.Machine)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		m, err := store.Recalled(r.Context(), s.db, func(tx *store.Tx) (fleet.Machine, error) { return fleet.Authenticate(tx, token) })
		source, _ := netip.ParseAddrPort(r.RemoteAddr)
		switch {
		case errors.Is(err, store.ErrNotFound):
			http.Error(w, "the credential is not that of a running machine's current boot", http.StatusUnauthorized)
		case err != nil:
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		case m.Network != network || m.Address != source.Addr().Unmap():
			http.Error(w, "the credential belongs to another machine", http.StatusUnauthorized)
		case m.Kind != kind:
			http.Error(w, "only a "+string(kind)+" may make this call", http.StatusForbidden)
		default:
			handle(w, r, m)
		}
	})
}

// machinePause also covers the TLS handshake, and allows for a machine that is short of CPU.
// An API server refuses its user's request if the body of its review is cut off.
const machinePause = 10 * time.Second

// serveNetwork answers inside a VPC for as long as it has machines here.
func (s *server) serveNetwork(ctx context.Context, network string, l agent.Listeners) {
	resolver := vpcdns.Resolver{Upstreams: vpcdns.HostUpstreams, Lookup: func(ctx context.Context, name string) ([]netip.Addr, error) {
		return store.Load(ctx, s.db, func(tx *store.Tx) ([]netip.Addr, error) { return resolveInVPC(tx, network, name) })
	}}
	if s.Offline {
		resolver.Upstreams = func() []string { return nil }
	}
	go resolver.Serve(ctx, l.DNSUDP, l.DNSTCP)
	if err := s.serveHTTP(ctx, tls.NewListener(l.HTTPS, s.installation.tls), machinePause, s.vpcHandler(network)); err != nil && ctx.Err() == nil {
		s.Log.Warn("serving a VPC", "vpc", network, "error", err)
	}
}

// resolveInVPC knows the names of a VPC's API servers, workers and load balancers, and those of STS.
func resolveInVPC(tx *store.Tx, network, name string) ([]netip.Addr, error) {
	if slices.Contains(stsHosts, name) {
		return []netip.Addr{fleet.Gateway}, nil
	}
	if strings.HasSuffix(name, ".elb.localhost") || strings.HasSuffix(name, ".elb.slipway.internal") {
		return fleet.ResolveBalancer(tx, network, name)
	}
	if !strings.HasSuffix(name, ".internal") {
		return nil, nil
	}
	if addresses, err := cluster.Resolve(tx, network, name); err != nil || len(addresses) > 0 {
		return addresses, err
	}
	return fleet.AddressesOf(tx, network, name)
}
