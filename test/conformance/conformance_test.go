//go:build conformance

// Package conformance runs upstream's conformance tests, unchanged, on a cluster of the built binary.
package conformance

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

var (
	minor  = flag.String("kubernetes", "", "the version of the cluster and of the tests")
	focus  = flag.String("focus", "", "run only the cases whose names match this regular expression")
	labels = flag.String("labels", "", "run only the cases that pass this Ginkgo label filter, such as !Serial")
	procs  = flag.Int("procs", 8, "how many cases run at once")
)

const (
	// needsAlpine is the case that no stand-in can serve: it reads the name of the distribution from its image.
	needsAlpine = "ImageVolume should succeed with pod and pull policy of Always"
	// needsPublicIssuer is the case in which a pod calls its cluster's issuer, which by default is on the host's loopback.
	needsPublicIssuer = "ServiceAccountIssuerDiscovery should support OIDC discovery of service account issuer"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// suite is what the two build-conformance scripts made.
type suite struct {
	kubernetes pinned.Kubernetes
	roots      string // the directory of the images' file systems
	programs   string // that of e2e.test and the images' programs
}

func (s suite) program(name string) string { return filepath.Join(s.programs, name) }

func built(t *testing.T) suite {
	k, ok := pinned.Minor(*minor)
	tools := filepath.Join(harness.Repository(t), ".tools", "conformance")
	s := suite{k, tools, filepath.Join(tools, k.Patch)}
	if _, err := os.Stat(s.program("e2e.test")); !ok || err != nil {
		t.Fatalf("the tests of Kubernetes %q are not built; `make conformance` builds and runs them", *minor)
	}
	return s
}

// On EKS the issuer is public, and images trust its certificate. Here the server stands on the outside address for that.
func TestIssuerDiscovery(t *testing.T) {
	harness.HoldOutsideAddress(t)
	suite, server := built(t), harness.New(t)
	server.Listen = harness.OutsideAddress + ":4566"
	server.Serve("--offline=false")
	suite.loadImages(t, server, layer(t, file{"etc/ssl/certs/ca-certificates.crt", server.Getenv("AWS_CA_BUNDLE"), 0o644}))
	suite.run(t, server, "--focus="+needsPublicIssuer)
}

func TestConformance(t *testing.T) {
	suite, server := built(t), harness.Start(t)
	suite.loadImages(t, server)
	filter := "Conformance"
	if *labels != "" {
		filter += " && (" + *labels + ")"
	}
	// Ginkgo holds the [Serial] cases back until the others have ended.
	args := []string{fmt.Sprint("--procs=", *procs), "--label-filter=" + filter, "--skip=" + needsAlpine, "--skip=" + needsPublicIssuer}
	if *focus != "" {
		args = append(args, "--focus="+*focus)
	}
	suite.run(t, server, args...)
}

// run makes a cluster, and runs on it the cases that Ginkgo's arguments choose.
func (s suite) run(t *testing.T, server *harness.Server, args ...string) {
	c := server.CreateCluster("conformance", harness.AtVersion(s.kubernetes.Minor))
	// Some cases start dozens of pods, and this type takes 110.
	c.CreateNodegroup("nodes", 2, func(in *eks.CreateNodegroupInput) { in.InstanceTypes = []string{"m5.4xlarge"} })
	c.AwaitPods("kube-system", "", 6)

	reports := filepath.Join(s.roots, "reports", time.Now().Format("20060102-150405"))
	ginkgo := c.Command(s.program("ginkgo"), append(args, "--no-color", "--silence-skips", "--fail-on-empty", "--timeout=4h",
		s.program("e2e.test"), "--", "--provider=skeleton", "--kubeconfig="+c.Kubeconfig(),
		"--kubectl-path="+harness.ComponentProgram(t, s.kubernetes.Client(), "kubectl"), "--report-dir="+reports, "--disable-log-dump")...)
	ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
	if err := ginkgo.Run(); err != nil {
		t.Errorf("ginkgo: %v; its report is in %s", err, reports)
	}
}
