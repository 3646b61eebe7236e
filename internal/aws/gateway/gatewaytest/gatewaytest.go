// Package gatewaytest serves services over HTTP for tests that call them with the real SDK.
// Its users run under package testenv.
package gatewaytest

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// Server is a database and a clock and, after Serve, a gateway over them.
type Server struct {
	DB      *store.DB
	Clock   *clock.Clock
	Journal *journal.Journal
	Log     *slog.Logger
	URL     string // set by Serve
}

// New opens a database with the gateway's own tables and the given ones.
func New(t testing.TB, schemas ...store.Schema) *Server {
	t.Helper()
	db := storetest.Open(t, append([]store.Schema{api.Schema, journal.Schema}, schemas...)...)
	c, err := clock.Open(t.Context(), db, clock.Fast)
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	return &Server{DB: db, Clock: c, Journal: journal.New(db, log), Log: log}
}

// Serve starts the gateway. It stops when the test ends.
func (s *Server) Serve(t testing.TB, identities gateway.Identities, services ...api.Service) {
	t.Helper()
	g, err := gateway.New(gateway.Config{DB: s.DB, Now: s.Clock.Now, Identities: identities, Journal: s.Journal, Log: s.Log, Services: services})
	if err != nil {
		t.Fatal(err)
	}
	Go(t, s.Journal.Run)
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	s.URL = server.URL
}

// Config points an SDK client at the server, with no retries. The token may be empty.
func (s *Server) Config(accessKeyID, secret, token string) aws.Config {
	return aws.Config{
		Region:       testenv.Region,
		BaseEndpoint: aws.String(s.URL),
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKeyID, SecretAccessKey: secret, SessionToken: token}, nil
		}),
	}
}

// Go runs a loop until the test ends, and then waits for it.
func Go(t testing.TB, run func(context.Context)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(t.Context())
	}()
	t.Cleanup(func() { <-done })
}

// Refused fails the test unless err is an AWS error with this code and each of these words in its message.
func Refused(t testing.TB, err error, code string, words ...string) {
	t.Helper()
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok || refusal.ErrorCode() != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(refusal.ErrorMessage(), word) {
			t.Fatalf("the message %q does not say %q", refusal.ErrorMessage(), word)
		}
	}
}

// Explained ends the test unless a command was refused with the code, and `slipway why` would say each of the words.
func Explained(t testing.TB, err error, code api.Code, words ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Code != code {
		t.Fatalf("got %v, want %s", err, code.Name)
	}
	for _, word := range words {
		if !strings.Contains(refusal.Explanation, word) {
			t.Fatalf("the explanation %q does not say %q", refusal.Explanation, word)
		}
	}
}
