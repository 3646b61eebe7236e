package main

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

func init() {
	benchmarks["create"] = func(t harness.T) {
		benchCreate(t, harness.Start(t), "CreateCluster to ACTIVE and a first kubectl answer", func() {})
	}
	benchmarks["spare"] = func(t harness.T) {
		s := harness.Start(t, "--spare", "1")
		benchCreate(t, s, "The same with a spare", func() {
			s.AwaitSpares(1)
			time.Sleep(time.Second) // its controllers are starting, which would slow the baseline
		})
	}
}

// benchCreate takes turns with its baseline, so that a busy spell on the host slows both.
func benchCreate(t harness.T, s *harness.Server, what string, settle func()) {
	input := s.ClusterInput("timed")
	var bare, active, answered samples
	// The first run assembles this binary's base layer.
	for run := range *runs + 1 {
		settle()
		if run > 0 {
			harness.Check(t, scoped(func(t harness.T) { timeBareControlPlane(t, &bare) }))
		}
		timeCreate(t, s.Cluster("timed"), *input, &active, &answered)
	}
	compare(what, answered[1:], "bare etcd and kube-apiserver to /readyz", bare)
	report("  of which to ACTIVE", active[1:])
}

// timeCreate's kubectl has a new endpoint, and so no cached discovery.
func timeCreate(t harness.T, c *harness.Cluster, request eks.CreateClusterInput, active, answered *samples) {
	client := c.EKS()
	answered.time(func() {
		active.time(func() {
			_, err := client.CreateCluster(context.Background(), &request)
			harness.Check(t, err)
			poll(t, "ACTIVE", func() bool {
				out, err := client.DescribeCluster(context.Background(), &eks.DescribeClusterInput{Name: &c.Name})
				harness.Check(t, err)
				return out.Cluster.Status == types.ClusterStatusActive
			})
		})
		harness.Check(t, harness.Equal(c.Kubectl("get", "serviceaccounts", "-o", "name"), "serviceaccount/default"))
	})
	c.Delete()
}

// byHand starts upstream's programs as plain processes, with their keys made beforehand and etcd without TLS.
type byHand struct {
	t          harness.T
	dir        string
	cache      *component.Cache
	kubernetes pinned.Kubernetes
	client     http.Client
}

func newByHand(t harness.T, serving pki.Pair) *byHand {
	dir, err := os.MkdirTemp("/var/tmp", "slipway-bare-")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	signingKey, err1 := pki.NewSigningKey()
	cache, err2 := component.Open(component.Options{})
	harness.Check(t, errors.Join(err1, err2))
	h := &byHand{t: t, dir: dir, cache: cache, client: http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}}
	h.kubernetes, _ = pinned.Minor(pinned.DefaultMinor)
	h.write(map[string][]byte{"tls.crt": serving.Cert, "tls.key": serving.Key, "sa.key": signingKey})
	return h
}

func (h *byHand) write(files map[string][]byte) {
	for name, content := range files {
		harness.Check(h.t, os.WriteFile(filepath.Join(h.dir, name), content, 0o600))
	}
}

func (h *byHand) start(c pinned.Component, program string, args ...string) {
	cmd := exec.Command(h.cache.Program(c, program), args...)
	cmd.Dir = h.dir
	harness.Check(h.t, cmd.Start())
	h.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func (h *byHand) startAPIServer(args ...string) {
	h.start(pinned.EtcdRelease, "etcd", "--data-dir=etcd", "--heartbeat-interval=10", "--election-timeout=100",
		"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379")
	h.start(h.kubernetes.Server(), "kube-apiserver", append(args,
		"--etcd-servers=http://127.0.0.1:2379", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--service-cluster-ip-range=10.100.0.0/16", "--authorization-mode=Node,RBAC",
		"--service-account-issuer=https://bare", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key")...)
}

func (h *byHand) awaitAPIServer() {
	poll(h.t, "the bare API server", func() bool {
		response, err := h.client.Get("https://127.0.0.1:6443/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func timeBareControlPlane(t harness.T, into *samples) {
	identity, err := pki.NewAuthority("bare")
	harness.Check(t, err)
	h := newByHand(t, pki.Pair(identity))
	into.time(func() {
		h.startAPIServer("--advertise-address=10.0.0.4", "--endpoint-reconciler-type=none")
		h.awaitAPIServer()
	})
}
