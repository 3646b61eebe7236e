// Package gateway turns a signed HTTP request into one command in one transaction.
package gateway

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Identities is what the gateway needs of IAM.
type Identities interface {
	api.Authorizer
	// Credential returns a key that is valid at now, or an api.UnknownKey or api.ExpiredToken error.
	Credential(tx *store.Tx, accessKeyID, sessionToken string, now time.Time) (api.Credential, error)
}

// Config is what a gateway is made from.
type Config struct {
	DB         *store.DB
	Now        func() time.Time // the service clock
	Identities Identities
	Journal    *journal.Journal
	Log        *slog.Logger
	Services   []api.Service

	Forwards Forwards
	SpoolDir string // holds large forwarded bodies while their signatures are checked
}

// Gateway serves the AWS APIs.
type Gateway struct {
	config   Config
	services map[string]*service
	unsigned []*service // those with an operation that takes no signature
	raw      *api.Raw   // S3, unless it is not served
	logged   *rate.Limiter
	room     room
}

type service struct {
	api.Service
	routes      *wire.Service
	others      map[wire.Protocol]*wire.Service
	operations  map[*wire.Operation]api.Operation
	provisioned sync.Map // of api.Scope

	// otherVersion signs under the same name, as the two APIs of Elastic Load Balancing do.
	otherVersion *service
}

// New checks every operation against its schemas.
func New(config Config) (*Gateway, error) {
	g := &Gateway{config: config, services: map[string]*service{}, logged: rate.NewLimiter(loggedPerSecond, loggedAtOnce)}
	g.room.parsers = make(chan struct{}, largeParsers)
	for _, declared := range config.Services {
		if declared.Raw != nil {
			g.raw = declared.Raw
			continue
		}
		s := &service{Service: declared, routes: wire.NewService(declared.Schema, declared.Protocol), operations: map[*wire.Operation]api.Operation{}}
		takesUnsigned := false
		for _, op := range declared.Operations {
			bound, err := s.routes.Bind(op.Schema, op.Input, op.Output, op.InType, op.OutType)
			if err != nil {
				return nil, fmt.Errorf("%s %s: %w", s.Name, op.Name(), err)
			}
			s.operations[bound] = op
			takesUnsigned = takesUnsigned || op.Unsigned
		}
		if err := s.bindOthers(); err != nil {
			return nil, err
		}
		for _, op := range declared.NotBuilt {
			s.routes.Declare(op)
		}
		if config.Forwards[s.Name] != nil {
			return nil, fmt.Errorf("--forward cannot take %s, which Slipway serves itself", s.Name)
		}
		s.otherVersion, g.services[s.Name] = g.services[s.Name], s
		if takesUnsigned {
			g.unsigned = append(g.unsigned, s)
		}
	}
	return g, nil
}

// exchange is one request on its way through the gateway.
type exchange struct {
	*Gateway
	http      *http.Request
	body      []byte
	held      int64 // what the body takes of the room
	parsing   bool  // whether it has one of the room's parsers
	protocol  wire.Protocol
	signature *sigv4.Signature // nil for an operation that takes none
	service   *service
	request   *wire.Request
	operation api.Operation
	record    journal.Record
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Gateway: g, http: r, protocol: wire.Guess(r)}
	defer x.observe(time.Now())
	source, _ := netip.ParseAddrPort(r.RemoteAddr)
	x.record = journal.Record{RequestID: journal.NewRequestID(), Time: g.config.Now(), Source: source.Addr().Unmap(), UserAgent: r.UserAgent()}

	if target := x.forwarded(); target != nil {
		x.forward(w, target)
		return
	}
	if x.forS3() {
		x.serveRaw(w)
		return
	}
	out, err := x.serve(w)
	if err != nil {
		x.refuse(w, err)
		return
	}
	if x.operation.ReadOnly {
		g.config.Journal.Queue(x.record)
	}
	if err := x.request.Operation.Encode(w, x.record.RequestID, out); err != nil {
		x.protocol.WriteFault(w, x.record.RequestID, x.fault(err))
	}
}

func (x *exchange) serve(w http.ResponseWriter) (any, error) {
	defer x.leaveRoom()
	if err := x.readBody(w); err != nil {
		return nil, err
	}
	if err := x.awaitParser(); err != nil {
		return nil, err
	}
	if err := x.route(); err != nil {
		return nil, x.onceAuthenticated(err)
	}
	if err := x.admit(); err != nil {
		return nil, err
	}
	in, err := x.decode()
	if err != nil {
		return nil, x.onceAuthenticated(err)
	}
	if err := x.provision(); err != nil {
		return nil, err
	}
	return x.runUntilSettled(in)
}
