package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/test/harness"
)

const consoleClusters = 20

func init() { benchmarks["console"] = benchConsole }

// benchConsole runs every control plane for real, so the pages compete with them for the cores.
func benchConsole(t harness.T) {
	s := harness.Start(t)
	withNodes := s.CreateCluster("a")
	withNodes.BeginNodegroup("web", 2)
	createClusters(s, []*harness.Cluster{withNodes}, consoleClusters)
	withNodes.AwaitNodegroup("web")
	jar, err := cookiejar.New(nil)
	harness.Check(t, err)
	get := func(address string) string {
		response, err := (&http.Client{Jar: jar}).Get(address)
		harness.Check(t, err)
		defer response.Body.Close() //nolint:errcheck // only read
		harness.Check(t, harness.Equal(response.StatusCode, http.StatusOK))
		body, err := io.ReadAll(response.Body)
		harness.Check(t, err)
		return string(body)
	}
	link := s.Slipway("console", "--url")
	var list string
	var first samples
	first.time(func() { list = get(link) })
	harness.Check(t, harness.Equal(strings.Count(list, "Active</span>"), consoleClusters))
	report("Signing in and the first page, which parses the templates", rounded(first[0]))

	for _, page := range []struct{ what, path, shows string }{
		{fmt.Sprintf("The page of %d ACTIVE clusters", consoleClusters), "/console/", "2 nodes"},
		{"The picture of one with two nodes, asked live", regexp.MustCompile(`/console/clusters/\w+`).FindString(list), "kube-proxy"},
		{"The latest 100 calls", "/console/calls", "eks:DescribeCluster"},
	} {
		var times samples
		for range 50 {
			times.time(func() {
				harness.Check(t, harness.Equal(strings.Contains(get("http://"+s.Listen+page.path), page.shows), true))
			})
		}
		report(page.what, times)
	}
}
