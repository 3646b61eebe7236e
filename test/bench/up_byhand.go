package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	bareNodeName = "node"
	// bareSocket is on the node's disk, where a ctr outside can reach it.
	bareSocket = "/var/containerd.sock"

	bareKubeconfig = `apiVersion: v1
kind: Config
current-context: bare
contexts: [{name: bare, context: {cluster: bare, user: bare}}]
clusters: [{name: bare, cluster: {server: "https://127.0.0.1:6443", certificate-authority: ca.crt}}]
users: [{name: bare, user: {client-certificate: admin.crt, client-key: admin.key}}]
`
)

var (
	bareAPIAddress = netip.MustParseAddr("10.255.0.1")
	bareDNSAddress = netip.MustParseAddr("10.100.0.10")
)

// serveAsMachineInit does not return in the PID 1 of the baseline's node.
func serveAsMachineInit() {
	if slices.Equal(os.Args[1:], []string{"internal", "machine-init"}) {
		if err := guest.Main(); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

// timeBareCluster does what `up`, `image load` and `kubectl run` do, in that order: it too waits for CoreDNS first.
// Certificates, configuration, image archives, the CNI plugins and an empty node are there before the clock starts.
func timeBareCluster(t harness.T, into *samples) {
	s := harness.New(t) // only for its shell
	ca, err := pki.NewAuthority("bare")
	harness.Check(t, err)
	h := newByHand(t, issue(t, ca, pki.Request{
		CommonName: "kube-apiserver", Server: true,
		Addresses: []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("10.100.0.1"), bareAPIAddress},
	}))
	h.trust(ca)
	kubeconfig, coredns := filepath.Join(h.dir, "kubeconfig"), corednsManifest(t, bareDNSAddress)
	pause := s.Archive(pinned.PauseImage().Reference(), harness.Program(t, "testapp"), "sleep")
	dns := s.Archive(pinned.CoreDNSImage(pinned.CoreDNSRelease).Reference(), h.cache.Program(pinned.CoreDNSRelease, "coredns"))
	app := s.AppArchive(harness.AppImage)
	node := h.emptyNode(ca)
	socket := filepath.Join(h.dir, "machines", bareNodeName, bareSocket)
	load := func(archive string) {
		s.Command(h.cache.Program(pinned.ContainerdRelease, "ctr"), "--address", socket, "--namespace", "k8s.io", "images", "import", archive).Must()
	}
	into.time(func() {
		h.startAPIServer("--advertise-address="+bareAPIAddress.String(), "--client-ca-file=ca.crt")
		node(worker.Containerd)
		poll(t, "containerd", func() bool { _, err := os.Stat(socket); return err == nil })
		load(pause)
		load(dns)
		h.awaitAPIServer()
		common := []string{"--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400"}
		h.start(h.kubernetes.Server(), "kube-controller-manager", append(common, "--root-ca-file=ca.crt", "--service-account-private-key-file=sa.key")...)
		h.start(h.kubernetes.Server(), "kube-scheduler", common...)
		node(worker.Containerd, worker.Kubelet, "kube-proxy")
		s.Command("kubectl", "--kubeconfig", kubeconfig, "create", "--validate=false", "-f", "-").WithStdin(coredns).Must()
		poll(t, "a ready CoreDNS", h.hasReadyPod)
		load(app)
		runPod(s, kubeconfig)
	})
}

func issue(t harness.T, ca pki.Authority, r pki.Request) pki.Pair {
	pair, err := ca.Issue(r)
	harness.Check(t, err)
	return pair
}

// trust makes the administrator as whom the controllers, kubectl and the client call.
func (h *byHand) trust(ca pki.Authority) {
	admin := issue(h.t, ca, pki.Request{CommonName: "admin", Organizations: []string{"system:masters"}, Client: true})
	h.write(map[string][]byte{"ca.crt": ca.Cert, "admin.crt": admin.Cert, "admin.key": admin.Key, "kubeconfig": []byte(bareKubeconfig)})
	certificate, err := tls.X509KeyPair(admin.Cert, admin.Key)
	harness.Check(h.t, err)
	h.client.Transport.(*http.Transport).TLSClientConfig.Certificates = []tls.Certificate{certificate}
}

func (h *byHand) hasReadyPod() bool {
	response, err := h.client.Get("https://127.0.0.1:6443/api/v1/pods?resourceVersion=0")
	harness.Check(h.t, err)
	var pods corev1.PodList
	harness.Check(h.t, errors.Join(json.NewDecoder(response.Body).Decode(&pods), response.Body.Close()))
	return slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool {
		return len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].Ready
	})
}

// emptyNode boots a machine with no programs, since a kubelet would take over the host's cgroups and network.
// The function that it returns has the named programs run there.
func (h *byHand) emptyNode(ca pki.Authority) (run func(programs ...string)) {
	ctx := context.Background()
	node := fleet.Machine{ID: bareNodeName, Kind: fleet.Worker, Address: netip.MustParseAddr("10.0.0.4")}
	for i := range byte(8) {
		node.PodAddresses = append(node.PodAddresses, netip.AddrFrom4([4]byte{10, 0, 0, 8 + i}))
	}
	spec, router := h.nodeSpec(ca, node), h.ownRouter()
	all := spec.Programs
	spec.Programs = nil
	boot := machine.Boot{Spec: spec, Router: router.Namespace(), Connect: func(namespace *os.File) error { return router.Connect(node, namespace) }}
	var err error
	boot.Base, err = h.cache.Base(ctx)
	harness.Check(h.t, err)
	for _, c := range spec.Components {
		layer, err := h.cache.Ensure(ctx, c)
		harness.Check(h.t, err)
		boot.Layers = append(boot.Layers, layer)
	}
	driver := machine.NewDriver(h.dir, "by-hand")
	instance, err := driver.Boot(ctx, node.ID, boot)
	harness.Check(h.t, err)
	instance.Close()
	h.t.Cleanup(func() { harness.Check(h.t, errors.Join(driver.Destroy(ctx, node.ID), router.Disconnect(node.ID))) })
	return func(programs ...string) {
		spec.Programs = slices.DeleteFunc(slices.Clone(all), func(p fleet.Program) bool { return !slices.Contains(programs, p.Name) })
		harness.Check(h.t, driver.Apply(ctx, node.ID, spec))
	}
}

func (h *byHand) nodeSpec(ca pki.Authority, node fleet.Machine) fleet.Spec {
	client := func(user string, groups ...string) *worker.Identity {
		return new(worker.Identity(issue(h.t, ca, pki.Request{CommonName: user, Organizations: groups, Client: true})))
	}
	host, err := worker.MeasureHost()
	harness.Check(h.t, err)
	spec, err := worker.Spec(worker.Config{
		Kubernetes: h.kubernetes, NodeName: node.ID, Address: node.Address, PodAddresses: node.PodAddresses, MaxPods: len(node.PodAddresses),
		Cluster: worker.Cluster{Host: fmt.Sprintf("%s:6443", bareAPIAddress), CA: ca.Cert, DNS: bareDNSAddress}, Size: host, Host: host,
		Identity: client("system:node:"+node.ID, "system:nodes"), ProxyIdentity: client("system:kube-proxy"), Trust: ca.Cert,
	})
	harness.Check(h.t, err)
	for i := range spec.Programs {
		p := &spec.Programs[i]
		p.WaitForPath = ""
		switch p.Name {
		case worker.Containerd:
			p.Args = append(p.Args, "--address="+bareSocket)
		case worker.Kubelet:
			p.Args = append(p.Args, "--container-runtime-endpoint=unix://"+bareSocket)
		}
	}
	return spec
}

// ownRouter makes the benchmark's own network namespace the node's router, with the API server's address.
func (h *byHand) ownRouter() *network.Router {
	lo, err := netlink.LinkByName("lo")
	harness.Check(h.t, err)
	for _, a := range []netip.Addr{fleet.Gateway, bareAPIAddress} {
		address := &netlink.Addr{IPNet: &net.IPNet{IP: a.AsSlice(), Mask: net.CIDRMask(32, 32)}}
		harness.Check(h.t, netlink.AddrAdd(lo, address))
		h.t.Cleanup(func() { harness.Check(h.t, netlink.AddrDel(lo, address)) })
	}
	own, err := os.Open("/proc/thread-self/ns/net")
	harness.Check(h.t, err)
	router, err := network.Adopt(own)
	harness.Check(h.t, errors.Join(err, own.Close()))
	h.t.Cleanup(router.Close)
	return router
}
