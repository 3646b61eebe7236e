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

// needsAlpine is the case that no stand-in can serve: it reads the name of the distribution from its image.
const needsAlpine = "ImageVolume should succeed with pod and pull policy of Always"

func TestMain(m *testing.M) { testenv.Main(m) }

// suite is what the two build-conformance scripts made.
type suite struct {
	roots    string // the directory of the images' file systems
	programs string // that of e2e.test and the images' programs
}

func (s suite) program(name string) string { return filepath.Join(s.programs, name) }

func TestConformance(t *testing.T) {
	k, ok := pinned.Minor(*minor)
	tools := filepath.Join(harness.Repository(t), ".tools", "conformance")
	built := suite{tools, filepath.Join(tools, k.Patch)}
	if _, err := os.Stat(built.program("e2e.test")); !ok || err != nil {
		t.Fatalf("the tests of Kubernetes %q are not built; `make conformance` builds and runs them", *minor)
	}

	s := harness.Start(t)
	built.loadImages(t, s)
	c := s.CreateCluster("conformance", harness.AtVersion(k.Minor))
	// Some cases start dozens of pods, and this type takes 110.
	c.CreateNodegroup("nodes", 2, func(in *eks.CreateNodegroupInput) { in.InstanceTypes = []string{"m5.4xlarge"} })
	c.AwaitPods("kube-system", "", 6)

	filter := "Conformance"
	if *labels != "" {
		filter += " && (" + *labels + ")"
	}
	reports := filepath.Join(tools, "reports", time.Now().Format("20060102-150405"))
	// Ginkgo holds the [Serial] cases back until the others have ended.
	args := []string{"--no-color", "--silence-skips", "--fail-on-empty", "--timeout=4h", fmt.Sprint("--procs=", *procs), "--label-filter=" + filter}
	args = append(args, "--skip="+needsAlpine)
	if *focus != "" {
		args = append(args, "--focus="+*focus)
	}
	ginkgo := c.Command(built.program("ginkgo"), append(args, built.program("e2e.test"), "--",
		"--provider=skeleton", "--kubeconfig="+c.Kubeconfig(), "--kubectl-path="+harness.ComponentProgram(t, k.Client(), "kubectl"),
		"--report-dir="+reports, "--disable-log-dump")...)
	ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
	err := ginkgo.Run()
	if failedAsKnown := judge(t, filepath.Join(reports, "junit_01.xml")); err != nil && !failedAsKnown {
		t.Errorf("ginkgo: %v", err)
	}
}
