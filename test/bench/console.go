package main

import (
	"errors"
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

// benchConsole pauses all control planes but one as they boot. The list reads the same rows whether or
// not they run, and twenty running ones take minutes to start on two cores.
func benchConsole(t harness.T) {
	s := harness.Start(t)
	for _, quota := range []string{"ec2.vpcs", "ec2.internet-gateways"} {
		s.Slipway("quota", "set", quota, "100") // the harness makes one for each cluster
	}
	s.CreateCluster("a").CreateNodegroup("web", 2)
	for i := 1; i < consoleClusters; i++ {
		c := s.BeginCluster(fmt.Sprint("c", i))
		harness.Eventually(t, "a member to pause", func() error {
			for _, m := range s.Machines() {
				if m.Cluster == c.Name {
					return s.Command("slipway", "machine", "pause", m.ID).Try().Err()
				}
			}
			return errors.New("the cluster has no machine")
		})
	}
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
	harness.Check(t, harness.Equal(strings.Count(list, `aria-label="Member `), consoleClusters))
	report("Signing in and the first page, which parses the templates", rounded(first[0]))

	for _, page := range []struct{ what, path, shows string }{
		{fmt.Sprintf("The page of %d clusters", consoleClusters), "/console/", "2 nodes"},
		{"The picture of one with two nodes, asked live", regexp.MustCompile(`/console/clusters/\w+`).FindString(list), "kube-proxy"},
		{"The latest 100 calls", "/console/calls", "eks:CreateCluster"},
	} {
		var times samples
		for range 30 {
			times.time(func() {
				harness.Check(t, harness.Equal(strings.Contains(get("http://"+s.Listen+page.path), page.shows), true))
			})
		}
		report(page.what, times)
	}
}
