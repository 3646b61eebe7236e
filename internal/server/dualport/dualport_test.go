package dualport_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/server/dualport"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestOnePortServesBothPastASilentClient(t *testing.T) {
	identity := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer identity.Close()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.TLS != nil) }))
	server.Listener = dualport.New(server.Listener, identity.TLS, time.Minute)
	server.Config.ConnState = dualport.Follow
	server.Start()
	defer server.Close()
	address := server.Listener.Addr().String()
	silent, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()

	for scheme, want := range map[string]string{"http://": "false", "https://": "true"} {
		response, err := identity.Client().Get(scheme + address)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || string(got) != want {
			t.Errorf("%s: TLS is %s, %v", scheme, got, err)
		}
	}
}
