//go:build conformance

package conformance

import (
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

// knownFailure is the case that Slipway fails: a pod cannot reach its cluster's issuer, which is at the
// server's own address. It still runs, so that the manual is corrected when it passes.
const knownFailure = "ServiceAccountIssuerDiscovery should support OIDC discovery of service account issuer"

// report is Ginkgo's JUnit file. It lists the suite's own set-up steps among the cases.
type report struct {
	Cases []struct {
		Name   string `xml:"name,attr"`
		Status string `xml:"status,attr"`
	} `xml:"testsuite>testcase"`
}

// judge fails the test for each result that differs from the manual's. It reports whether
// the known failure occurred, which explains Ginkgo's exit status.
func judge(t *testing.T, path string) (failedAsKnown bool) {
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	var r report
	harness.Check(t, xml.Unmarshal(content, &r))
	passed := 0
	for _, c := range r.Cases {
		switch known := strings.Contains(c.Name, knownFailure); {
		case c.Status == "skipped":
		case known && c.Status == "failed":
			failedAsKnown = true
			t.Logf("failed, as docs/conformance.md explains: %s", c.Name)
		case known || c.Status != "passed":
			t.Errorf("%s, which docs/conformance.md does not expect: %s", c.Status, c.Name)
		case strings.HasPrefix(c.Name, "[It]"):
			passed++
		}
	}
	t.Logf("%d cases passed; the report is %s", passed, path)
	return failedAsKnown
}
