package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/slipway-k8s/slipway/test/harness"
)

const idleClusters = 10

func init() {
	benchmarks["help"] = benchHelp
	benchmarks["start"] = benchStart
	benchmarks["idle"] = benchIdle
	benchmarks["memory"] = benchMemory
}

func benchHelp(t harness.T) {
	s := harness.New(t)
	var own, kubectl samples
	for range 10 * *runs {
		own.time(func() { s.Slipway("--help") })
		kubectl.time(func() { s.Command("kubectl", "--help").Must() })
	}
	compare("slipway --help", own, "kubectl --help", kubectl)
}

func benchStart(t harness.T) {
	var first, again, baseline samples
	for range 2 * *runs {
		harness.Check(t, scoped(func(t harness.T) {
			s := harness.New(t)
			timeStart(t, s, &first, func() {})
			timeStart(t, s, &again, func() {})
			baseline.time(func() { s.Slipway("--help") })
		}))
	}
	compare("The first start, to /healthz", first, "slipway --help", baseline)
	compare("A later start, to /healthz", again, "slipway --help", baseline)
}

// timeStart starts a server, calls then once it answers, and stops it.
func timeStart(t harness.T, s *harness.Server, into *samples, then func()) {
	var server *harness.Process
	command := s.ServeCommand()
	into.time(func() {
		server = command.Background()
		awaitOK(t, "http://"+s.Listen+"/healthz", "")
	})
	then()
	server.Signal(syscall.SIGTERM)
	harness.Check(t, server.Wait().Err())
}

// awaitOK asks on a new connection each time.
func awaitOK(t harness.T, url, token string) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	request, err := http.NewRequest(http.MethodGet, url, nil)
	harness.Check(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if response, err := client.Do(request); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return
		}
	}
	t.Fatalf("waited %s for %s", harness.Patience, url)
}

// createClusters adds clusters one after another, each in a VPC of its own, until there are that many.
func createClusters(s *harness.Server, clusters []*harness.Cluster, count int) []*harness.Cluster {
	for _, quota := range []string{"ec2.vpcs", "ec2.internet-gateways"} {
		s.Slipway("quota", "set", quota, strconv.Itoa(count+2)) // with the default VPC, and one of a deleted cluster
	}
	for len(clusters) < count {
		clusters = append(clusters, s.CreateCluster(fmt.Sprint("c", len(clusters))))
	}
	return clusters
}

func benchIdle(t harness.T) {
	s := harness.Start(t)
	clusters, pid := createClusters(s, nil, idleClusters), s.Process().PID()
	time.Sleep(5 * time.Second)
	// The server reads each cluster's metrics once a minute, so any whole minute has the same work.
	before := cpuTime(t, pid)
	time.Sleep(time.Minute)
	report(fmt.Sprintf("The server, idle for a minute with %d clusters: share of a core", idleClusters), fmt.Sprintf("%.2f%%", 100*(cpuTime(t, pid)-before).Minutes()))
	reportMemory(t, "  memory", pid)
	timeReattaching(t, s, clusters)
}

// timeReattaching ends with a request to each cluster that the server must pass on and authorize.
func timeReattaching(t harness.T, s *harness.Server, clusters []*harness.Cluster) {
	tokens := map[string]string{}
	for _, c := range clusters {
		var credential struct{ Status struct{ Token string } }
		harness.Check(t, json.Unmarshal([]byte(s.Slipway("token", "--cluster", c.Name)), &credential))
		tokens[*c.Describe().Endpoint+"/api/v1/namespaces/default"] = credential.Status.Token
	}
	s.Stop()
	var healthy, serving samples
	for range *runs {
		began := time.Now()
		timeStart(t, s, &healthy, func() {
			for url, token := range tokens {
				awaitOK(t, url, token)
			}
			serving = append(serving, time.Since(began))
		})
	}
	report(fmt.Sprintf("A start with %d clusters to reattach, to /healthz", len(clusters)), healthy)
	report("  until each has answered an IAM user's request", serving)
}

func benchMemory(t harness.T) {
	s := harness.Start(t)
	pid := s.Process().PID()
	reportMemory(t, "The server, just started", pid)
	s.Up("demo", "--nodes", "1")
	time.Sleep(30 * time.Second)
	reportMemory(t, "The server, idle, with one cluster and one node", pid)
	machines := family(t, pid)
	reportLargest(t, "A machine's supervisor", machines, "machine-init")
	reportLargest(t, "A pod's pause process", machines, "pause")
}

func reportMemory(t harness.T, what string, pid int) {
	report(what, fmt.Sprintf("%.0f MB resident, %.0f MB of it its own", memoryMB(t, pid, "VmRSS"), memoryMB(t, pid, "RssAnon")))
}
