package main

import (
	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["up"] = benchUp }

// benchUp takes turns with its baseline, so that a busy spell on the host slows both.
func benchUp(t harness.T) {
	var bare, ready, running samples
	// The first run assembles this binary's base layer and system images.
	for run := range *runs + 1 {
		if run > 0 {
			harness.Check(t, scoped(func(t harness.T) { timeBareCluster(t, &bare) }))
		}
		harness.Check(t, scoped(func(t harness.T) {
			s := harness.New(t)
			archive := s.AppArchive(harness.AppImage)
			running.time(func() {
				ready.time(func() { s.Up("demo", "--nodes", "1") })
				s.Slipway("image", "load", archive)
				runPod(s, s.Getenv("KUBECONFIG"))
			})
		}))
	}
	compare("up with one node, image load, and a Running pod", running[1:], "the same programs started by hand", bare)
	report("  of which up", ready[1:])
}

func runPod(s *harness.Server, kubeconfig string) {
	s.Command("kubectl", "--kubeconfig", kubeconfig, "run", "app", "--image", harness.AppImage).Must()
	s.Command("kubectl", "--kubeconfig", kubeconfig, "wait", "pod/app", "--for=jsonpath={.status.phase}=Running", "--timeout=3m").Must()
}
