package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/gateway"
)

// A handler that is slower than a client may be must not lose the body, nor have its request cancelled.
func TestAPauseOfTheServersOwnIsNotTheClients(t *testing.T) {
	const pause = gateway.RequestPause + 100*time.Millisecond
	body := strings.Repeat("a", 4<<20) // more than HTTP/2 lets a client send ahead
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		for when, read := range map[string]int{"before": 0, "within": 1, "after": len(body)} {
			t.Run(name+" "+when, func(t *testing.T) {
				server := httptest.NewUnstartedServer(gateway.Impatient(gateway.RequestPause, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					first, _ := io.CopyN(io.Discard, r.Body, int64(read))
					time.Sleep(pause)
					if rest, err := io.Copy(io.Discard, r.Body); err != nil || int(first+rest) != len(body) || r.Context().Err() != nil {
						w.WriteHeader(http.StatusInternalServerError)
					}
				})))
				server.EnableHTTP2 = http2
				server.StartTLS()
				defer server.Close()
				status := make(chan int, 1)
				go func() {
					defer close(status)
					if response, err := server.Client().Post(server.URL, "", strings.NewReader(body)); err == nil {
						status <- response.StatusCode
						_ = response.Body.Close()
					}
				}()
				t.Parallel() // only now, so that all the cases pause at once
				if got := <-status; got != http.StatusOK {
					t.Errorf("got %d", got)
				}
			})
		}
	}
}
