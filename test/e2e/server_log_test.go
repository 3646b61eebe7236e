package e2e

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestTheServersLogNamesEachRequest(t *testing.T) {
	s := harness.Start(t, "--log-format", "json", "--log-level", "debug")
	out, err := s.EKS().ListClusters(t.Context(), nil)
	harness.Check(t, err)
	id, _ := middleware.GetRequestIDMetadata(out.ResultMetadata)
	harness.Eventually(t, "the request to be logged", func() error {
		return harness.Equal(strings.Contains(s.Process().Stderr(), `"request":"`+id+`","service":"eks","operation":"ListClusters","code":"OK"`), true)
	})
}
