package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/test/harness"
)

func init() { benchmarks["load-balancer"] = benchBalancer }

// benchBalancer times from the start of `kubectl apply` to the first answer on the host. It then downloads from the pod
// through a balancer, and from another machine of the VPC straight through the same node port.
func benchBalancer(t harness.T) {
	s := harness.New(t)
	c := s.Up("demo", "--nodes", "1")
	s.LoadApp()
	c.Apply(harness.AppManifest("app", 1))
	pod := c.AwaitPods("default", "app=app", 1)[0]

	port := 8200
	expose := func(into *samples, annotations ...string) {
		port++
		into.time(func() {
			c.Apply(harness.BalancerManifest("lb-"+strconv.Itoa(port), "app", port, "", annotations...))
			poll(t, "the balancer to answer", func() bool { return download("127.0.0.1:"+strconv.Itoa(port), "/") == nil })
		})
	}
	var first, classic, network samples
	expose(&first)
	for range *runs {
		expose(&network, "type=nlb")
		expose(&classic)
	}
	report("A cluster's first LoadBalancer Service, until it answers", first)
	report("A later one, with a Classic Load Balancer", classic)
	report("A later one, with a Network Load Balancer", network)

	downloads := func(address string) (s samples) {
		for range *runs {
			s.time(func() { harness.Check(t, download(address, "/gibibyte")) })
		}
		return s
	}
	balanced := downloads("127.0.0.1:" + strconv.Itoa(port))
	var service corev1.Service
	harness.Check(t, c.Get(&service, "service", "lb-"+strconv.Itoa(port)))
	for _, m := range c.Machines() {
		if m.Kind == "controller" {
			enterMachine(t, c, m.ID)
		}
	}
	compare("1 GiB through a balancer", balanced, "a direct connection", downloads(fmt.Sprintf("%s:%d", pod.Status.HostIP, service.Spec.Ports[0].NodePort)))
}

// download dials on the calling thread, which may be in a machine's network.
func download(address, path string) error {
	conn, err := net.DialTimeout("tcp4", address, time.Second)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // it has been read
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", path); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // closing the connection does
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, make([]byte, 256<<10))
	return err
}
