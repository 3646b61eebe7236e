// Package server wires the store, the services and the host agent into one process.
// It is the only package that knows all the others.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/klog/v2"

	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/doctor"
	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/server/dualport"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Config is what `slipway serve` is told.
type Config struct {
	DataDir    string
	Listen     string
	PublicHost string // the name in endpoints and issuers; empty keeps the stored one
	Database   string // a PostgreSQL URL; empty means SQLite in the data directory
	Advertise  string // where other hosts reach this one; empty if there are none
	HostName   string // what a new host is called; empty means the system's name
	Timing     clock.Timing
	AddonDir   string

	ControlPlaneMembers int
	Snapshots           cluster.Schedule
	Spares              cluster.Stock

	Offline         bool
	BootstrapWorker bool

	Forwards   gateway.Forwards
	Registries pullcache.Registries
	Proxy      httpproxy.Config // for pulling public images

	Components *component.Cache
	Log        *slog.Logger

	// Ready is called with what clients need, just before the server first answers.
	Ready func(operator.Profile) error
}

// server is the running process.
type server struct {
	Config
	dir          *datadir.Dir
	db           *store.DB
	bulk         *store.DB // log events
	clock        *clock.Clock
	installation installation
	holder       *reconcile.Holder
	peers        peerCalls
	services
}

// Run serves until ctx ends. The machines then keep running, and the next Run reattaches.
func Run(ctx context.Context, config Config) (err error) {
	if config.Database != "" && !store.IsPostgres(config.Database) {
		return errors.New("--database takes a postgres:// URL; leave it out to use SQLite")
	}
	if err := doctor.Require(doctor.Options{DataDir: config.DataDir}); err != nil {
		return err
	}
	// client-go reports every broken watch, and a stopped cluster breaks them all the time.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))

	s := &server{Config: config}
	if s.installation.host, err = config.describeHost(ctx); err != nil {
		return err
	}
	if s.dir, err = datadir.Open(config.DataDir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.dir.Close()) }()
	listener, err := listen(config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // serving has closed it, unless starting failed
	if err := s.openStore(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.closeStore()) }()
	if err := s.prepare(ctx, listener.Addr().(*net.TCPAddr).AddrPort()); err != nil {
		return err
	}
	defer s.images.Close()
	return s.serve(ctx, listener)
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use; stop what listens there, or give another with --listen", address)
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	return listener, nil
}

func (s *server) openStore(ctx context.Context) (err error) {
	if err := s.dir.Claim(); err != nil {
		return err
	}
	location := s.Database
	if location == "" {
		location = s.dir.File(datadir.Database)
	}
	if s.db, err = store.Open(ctx, location, schemas()...); err != nil {
		return err
	}
	if err := s.openBulk(ctx); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	if err := s.Ready(s.installation.profile); err != nil {
		return err
	}
	// Reconcilers finish their last writes through the VPCs, so the host agent stops after them.
	stopHost := background(context.WithoutCancel(ctx), s.agent.Run, s.journal.Run, tendHeap)
	defer stopHost()
	defer background(ctx, s.loops...)()

	s.Log.Info("serving", "endpoint", s.installation.profile.Endpoint, "data", s.dir.Path)
	return s.serveHTTP(ctx, dualport.New(listener, s.installation.tls, gateway.RequestPause), gateway.RequestPause, s.publicHandler())
}

// background starts loops, and returns a function that stops them and waits.
func background(ctx context.Context, loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// serveHTTP serves until ctx ends or the listener is closed. Requests' contexts end with ctx.
// A client has pause for its headers, and may fall silent in a body for as long.
func (s *server) serveHTTP(ctx context.Context, listener net.Listener, pause time.Duration, handler http.Handler) error {
	web := &http.Server{
		Handler:           gateway.Impatient(pause, handler),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         dualport.Follow,
		ReadHeaderTimeout: pause,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close()
	}
	return err
}
