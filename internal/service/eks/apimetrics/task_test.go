package apimetrics

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// member answers without a network, with its own status.
type member int

func (m member) Member(context.Context, string, netip.AddrPort) (*client.Client, func(), error) {
	kube, err := client.New(&rest.Config{Host: "https://kubernetes", Transport: m})
	return kube, func() {}, err
}

func (m member) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path != "/metrics" {
		m = http.StatusNotFound
	}
	body := io.NopCloser(strings.NewReader(`apiserver_request_total{code="404"} 3` + "\n"))
	return &http.Response{StatusCode: int(m), Header: http.Header{"Content-Type": {"text/plain; version=0.0.4"}}, Body: body}, nil
}

func TestOnlyAnAnswerIsAReading(t *testing.T) {
	got, err := Scraper{Members: member(http.StatusOK)}.scrape(t.Context(), "c", netip.AddrPort{})
	if err != nil || got.sums[series{name: "apiserver_request_total_4XX"}] != 3 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := (Scraper{Members: member(http.StatusForbidden)}).scrape(t.Context(), "c", netip.AddrPort{}); err == nil {
		t.Error("a refusal was read as metrics")
	}
}
