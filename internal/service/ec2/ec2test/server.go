// Package ec2test runs real EC2 over real IAM, with the test in the place of the host.
// Its users run under package testenv.
package ec2test

import (
	"cmp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// Owner owns every machine that a Server boots.
const Owner = "test-cluster"

// Unbootable is user data with which a launch is refused.
const Unbootable = "unbootable"

// Server is an iamtest.Server with EC2.
type Server struct {
	*iamtest.Server
	EC2    *ec2.Service
	events *recorder
}

// recorder stands in for EventBridge.
type recorder struct {
	mu     sync.Mutex
	events []api.Event
}

func (r *recorder) Publish(_ *store.Tx, events ...api.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, events...)
	return nil
}

// Events returns what EC2 has published with this detail type.
func (s *Server) Events(detailType string) []api.Event {
	s.events.mu.Lock()
	defer s.events.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.events.events), func(e api.Event) bool { return e.DetailType != detailType })
}

type booter struct{}

func (booter) Boot(_ *api.Call, i ec2.Instance) (string, fleet.Spec, error) {
	if i.UserData == Unbootable {
		return "", fleet.Spec{}, api.InvalidParameter.Errorf("The user data names no cluster.")
	}
	return Owner, fleet.Spec{Hostname: i.PrivateDNSName}, nil
}

func (booter) Console(i ec2.Instance) string { return "booted with " + string(i.UserData) }

// New opens a database with EC2's tables and the given ones.
func New(t testing.TB, schemas ...store.Schema) *Server {
	t.Helper()
	s := iamtest.New(t, append([]store.Schema{fleet.Schema, ec2.Schema}, schemas...)...)
	events := &recorder{}
	return &Server{s, ec2.New(ec2.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Booter: booter{}, Profiles: s.IAM, Events: events}), events}
}

// Serve starts EC2's reconciler, and the gateway with EC2 and the given services.
func (s *Server) Serve(t testing.TB, services ...api.Service) {
	t.Helper()
	s.Server.Serve(t, append(services, s.EC2.API())...)
	gatewaytest.Go(t, s.EC2.Run)
}

// Try runs commands in one transaction, as EKS at work in the test's account.
func (s *Server) Try(t testing.TB, commands func(*api.Call) error) error {
	return s.DB.Write(t.Context(), func(tx *store.Tx) error {
		return commands(s.Calls.AsService(tx, "eks.amazonaws.com", api.NewScope(iamtest.Account, testenv.Region)))
	})
}

// Do is Try for commands that must succeed.
func (s *Server) Do(t testing.TB, commands func(*api.Call) error) {
	t.Helper()
	if err := s.Try(t, commands); err != nil {
		t.Fatal(err)
	}
}

// Template makes a launch template. The image defaults to a node image, and the type to t3.medium.
func (s *Server) Template(t testing.TB, name string, data ec2.TemplateData) (made ec2.Template) {
	t.Helper()
	image, _ := ec2.NodeImage(testenv.Region, pinned.DefaultMinor, "AL2023_x86_64_STANDARD")
	data.ImageID, data.InstanceType = cmp.Or(data.ImageID, image.ID), cmp.Or(data.InstanceType, "t3.medium")
	s.Do(t, func(c *api.Call) (err error) {
		made, err = s.EC2.CreateManagedTemplate(c, name, data, nil)
		return err
	})
	return made
}

// Report plays a host that reports on a machine.
func (s *Server) Report(t testing.TB, id string, phase fleet.Phase, problem string) {
	t.Helper()
	storetest.Write(t, s.DB, func(tx *store.Tx) error {
		return fleet.Report(tx, fleet.Status{MachineID: id, Generation: 1, Phase: phase, Problem: problem})
	})
}

// ReportDestroyed plays a host that has removed a machine, if its destruction was asked for.
func (s *Server) ReportDestroyed(t testing.TB, id string) {
	t.Helper()
	storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.ReportDestroyed(tx, fleet.Machine{ID: id, Owner: Owner}) })
}

// Await fails the test unless observe comes to return want.
func Await[T comparable](t testing.TB, want T, observe func() T) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for got := observe(); got != want; got = observe() {
		if time.Now().After(deadline) {
			t.Fatalf("still %v, want %v", got, want)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
