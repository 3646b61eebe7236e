//go:build soak

package soak

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/test/harness"
)

// kind is a kind of thing that could leak.
type kind string

const (
	aProcess   kind = "process"
	mount      kind = "mount"
	cgroup     kind = "cgroup"
	file       kind = "file"
	address    kind = "address"
	descriptor kind = "descriptor"
	goroutine  kind = "goroutine"
)

var kinds = []kind{aProcess, mount, cgroup, file, address, descriptor, goroutine}

// census is all that the installation has. Things without a lasting name are listed once each under the same one.
type census map[kind][]string

func (c census) add(k kind, things ...string) { c[k] = append(c[k], things...) }

// beyond returns what c has and clean has not.
func (c census) beyond(clean census) census {
	more := census{}
	for k, things := range c {
		allowed := slices.Clone(clean[k])
		for _, thing := range things {
			if i := slices.Index(allowed, thing); i >= 0 {
				allowed = slices.Delete(allowed, i, i+1)
			} else {
				more.add(k, thing)
			}
		}
	}
	return more
}

func (s *soak) census() census {
	c := census{}
	s.countDescriptors(c) // before the server has the connections of the other counts
	s.countGoroutines(c)
	s.countProcesses(c)
	s.countFiles(c)
	s.countAddresses(c)
	return c
}

// settled is the census of a server at rest: what is there at every look for some seconds.
func (s *soak) settled() census {
	clean := s.census()
	for range 20 {
		time.Sleep(250 * time.Millisecond)
		clean = clean.beyond(clean.beyond(s.census()))
	}
	ofMachines := func(path string) bool { return strings.HasPrefix(path, "/machines/") && path != "/machines/.staging" }
	ofVPC := func(name string) bool { return !strings.HasPrefix(name, "interface ") }
	if len(clean[aProcess])+len(clean[mount])+len(clean[cgroup]) > 0 || slices.ContainsFunc(clean[file], ofMachines) || slices.ContainsFunc(clean[address], ofVPC) {
		s.t.Fatalf("the first cycle left %v", clean)
	}
	return clean
}

func (s *soak) requireNoLeak(after string, clean census) {
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(100 * time.Millisecond) {
		left := s.census().beyond(clean)
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			if len(left[goroutine]) > 0 {
				s.Process().Signal(syscall.SIGQUIT)
				_, stacks, _ := strings.Cut(s.Process().Wait().Stderr, "SIGQUIT")
				s.t.Log(stacks)
			}
			s.t.Fatalf("%s left %v", after, left)
		}
	}
}

// requireOneConnectionToShow proves that the counts have no slack in which a slow leak could hide.
func (s *soak) requireOneConnectionToShow(clean census) {
	conn, err := net.Dial("tcp", s.Listen)
	harness.Check(s.t, err)
	defer conn.Close()
	harness.Eventually(s.t, "one open connection to show as one descriptor and one goroutine", func() error {
		return harness.Equal(fmt.Sprint(s.census().beyond(clean)), fmt.Sprint(census{descriptor: {"socket"}, goroutine: {"1"}}))
	})
}

// countProcesses finds those in the installation's cgroup, the server's children, and those that write to its directory.
func (s *soak) countProcesses(c census) {
	server := s.Process().PID()
	for _, p := range processes() {
		output, _ := os.Readlink(filepath.Join(string(p), "fd/1"))
		if s.inMachine(p) || strings.HasPrefix(output, s.DataDir) || strings.Contains(p.read("status"), fmt.Sprintf("PPid:\t%d\n", server)) {
			c.add(aProcess, string(p)+" "+p.name())
		}
		if strings.Contains(p.read("mountinfo"), s.DataDir) {
			c.add(mount, "in the namespace of "+string(p))
		}
	}
	harness.Check(s.t, filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !strings.HasPrefix(entry.Name(), "slipway-") {
			return nil //nolint:nilerr // a cgroup of somebody else's may vanish under the walk
		}
		if entry.Name() == s.group {
			c.add(cgroup, path)
		}
		return fs.SkipDir
	}))
}

// SQLite's connections come from a bounded pool, and its own files come and go.
var database = regexp.MustCompile(`\.db(-wal|-shm)?$`)

func (s *soak) countFiles(c census) {
	harness.Check(s.t, filepath.WalkDir(s.DataDir, func(path string, _ fs.DirEntry, _ error) error {
		if !database.MatchString(path) {
			c.add(file, strings.TrimPrefix(path, s.DataDir))
		}
		return nil
	}))
}

func (s *soak) countDescriptors(c census) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.Process().PID()))
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && !database.MatchString(target) {
			c.add(descriptor, inode.ReplaceAllString(target, ""))
		}
	}
}

var (
	inode      = regexp.MustCompile(`:\[\d+\]$`)
	goroutines = regexp.MustCompile(`(?m)^slipway_goroutines (\d+)$`)
)

func (s *soak) countGoroutines(c census) {
	response, err := s.web.Get("http://" + s.Listen + "/metrics")
	harness.Check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(s.t, err)
	m := goroutines.FindSubmatch(text)
	if response.StatusCode != http.StatusOK || m == nil {
		s.t.Fatalf("/metrics has no count of goroutines: %s", text)
	}
	n, _ := strconv.Atoi(string(m[1]))
	c.add(goroutine, slices.Repeat([]string{"1"}, n)...)
}

// countAddresses covers the VPC's addresses, and the interfaces of what the server takes for the host.
func (s *soak) countAddresses(c census) {
	var vpc struct {
		Interfaces []string `xml:"networkInterfaceSet>item>privateIpAddress"`
		Subnets    []struct {
			ID   string `xml:"subnetId"`
			Free int    `xml:"availableIpAddressCount"`
		} `xml:"subnetSet>item"`
	}
	client := s.Query()
	client.HTTP = s.web
	for _, action := range []string{"DescribeNetworkInterfaces", "DescribeSubnets"} {
		harness.Check(s.t, client.Query(s.t.Context(), "ec2", awsclient.EC2Version, action, nil, &vpc))
	}
	const usable = 251 // in each of the harness's subnets
	c.add(address, vpc.Interfaces...)
	for _, subnet := range vpc.Subnets {
		if slices.Contains(s.input.ResourcesVpcConfig.SubnetIds, subnet.ID) && subnet.Free != usable {
			c.add(address, fmt.Sprintf("%d taken in %s", usable-subnet.Free, subnet.ID))
		}
	}
	links, err := netlink.LinkList()
	harness.Check(s.t, err)
	for _, link := range links {
		c.add(address, "interface "+link.Attrs().Name)
	}
}
