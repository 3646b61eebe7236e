package idtoken

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

var errReached = errors.New("the request was passed on")

type deadEnd struct{}

func (deadEnd) RoundTrip(*http.Request) (*http.Response, error) { return nil, errReached }

func TestOfflineReachesOnlyLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost:8443": true, "127.0.0.1": true, "[::1]:8443": true,
		"idp.test": false, "localhost.idp.test": false, "127.0.0.1.idp.test": false, "192.0.2.1": false,
	} {
		_, err := LoopbackOnly{Next: deadEnd{}}.RoundTrip(httptest.NewRequest(http.MethodGet, "https://"+host, nil)) //nolint:bodyclose // there is never a response
		if reached := errors.Is(err, errReached); reached != want || !reached && !strings.Contains(err.Error(), "--offline") {
			t.Errorf("%s: %v", host, err)
		}
	}
}
