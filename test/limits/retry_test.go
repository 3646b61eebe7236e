//go:build slow

package limits

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestAClientThatWasCutOffTriesAgain(t *testing.T) {
	s := harness.Start(t)
	cli := func(args ...string) func(*testing.T, string) {
		return func(t *testing.T, endpoint string) { s.With(t).AWS(append(args, "--endpoint-url", endpoint)...) }
	}
	for name, call := range map[string]func(t *testing.T, endpoint string){
		"the CLI and STS":  cli("sts", "get-caller-identity"),
		"the CLI and EC2":  cli("ec2", "describe-vpcs"),
		"the CLI and Logs": cli("logs", "describe-log-groups"),
		"the Go SDK": func(t *testing.T, endpoint string) {
			_, err := s.STS().GetCallerIdentity(t.Context(), nil, func(o *sts.Options) {
				o.BaseEndpoint, o.Retryer, o.RetryMaxAttempts = &endpoint, retry.NewStandard(), retry.DefaultMaxAttempts
			})
			harness.Check(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint, refused := loseFirstBody(t, s)
			call(t, endpoint)
			harness.Check(t, harness.Equal(refused.Load(), 1))
		})
	}
}

// loseFirstBody returns the URL of a relay that never delivers the body of its first request, and a count of the 408s.
func loseFirstBody(t *testing.T, s *harness.Server) (string, *atomic.Int32) {
	var requests, refused atomic.Int32
	silence, end := io.Pipe()
	relay := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", s.Listen
			if requests.Add(1) == 1 {
				r.Out.Body = silence
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode == http.StatusRequestTimeout {
				refused.Add(1)
			}
			return nil
		},
	})
	t.Cleanup(func() {
		_ = end.Close()
		relay.Close()
	})
	return relay.URL, &refused
}
