package main

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

func init() {
	benchmarks["create"] = benchCreate
	benchmarks["up"] = benchUp
}

// benchCreate takes turns with its baseline, so that a busy spell on the host slows both.
func benchCreate(t harness.T) {
	s := harness.Start(t)
	s.CreateCluster("warm").Delete()
	input := s.ClusterInput("timed")
	var bare, created samples
	for range *runs {
		harness.Check(t, scoped(func(t harness.T) { timeBareControlPlane(t, &bare) }))
		c := s.Cluster("timed")
		created.time(func() {
			request := *input
			_, err := s.EKS().CreateCluster(context.Background(), &request)
			harness.Check(t, err)
			poll(t, "ACTIVE", func() bool { return c.Describe().Status == types.ClusterStatusActive })
		})
		c.Delete()
	}
	compare("CreateCluster to ACTIVE", created, "bare etcd and kube-apiserver to /readyz", bare)
}

// timeBareControlPlane starts the same two programs with their keys made beforehand, and etcd without TLS.
func timeBareControlPlane(t harness.T, into *samples) {
	dir, err := os.MkdirTemp("/var/tmp", "slipway-bare-")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	identity, err1 := pki.NewAuthority("bare")
	signingKey, err2 := pki.NewSigningKey()
	cache, err3 := component.Open(component.Options{})
	harness.Check(t, errors.Join(err1, err2, err3))
	for name, content := range map[string][]byte{"tls.crt": identity.Cert, "tls.key": identity.Key, "sa.key": signingKey} {
		harness.Check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	start := func(c pinned.Component, program string, args ...string) {
		cmd := exec.Command(cache.Program(c, program), args...)
		cmd.Dir = dir
		harness.Check(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	k, _ := pinned.Minor(pinned.DefaultMinor)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	into.time(func() {
		start(pinned.EtcdRelease, "etcd", "--data-dir=etcd", "--heartbeat-interval=10", "--election-timeout=100",
			"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379")
		start(k.Server(), "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
			"--advertise-address=10.0.0.4", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.100.0.0/16", "--authorization-mode=Node,RBAC",
			"--service-account-issuer=https://bare", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key")
		poll(t, "the bare API server", func() bool {
			response, err := client.Get("https://127.0.0.1:6443/readyz")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	})
}

func benchUp(t harness.T) {
	var times samples
	for range *runs + 1 {
		harness.Check(t, scoped(func(t harness.T) {
			s := harness.New(t)
			archive := s.AppArchive(harness.AppImage)
			times.time(func() {
				c := s.Up("demo", "--nodes", "1")
				s.Slipway("image", "load", archive)
				c.Kubectl("run", "app", "--image", harness.AppImage)
				c.Kubectl("wait", "pod/app", "--for=jsonpath={.status.phase}=Running", "--timeout=3m")
			})
		}))
	}
	// The first run assembles this binary's base layer and system images.
	report("up with one node, image load, and a Running pod", times[1:])
}
