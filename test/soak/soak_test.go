//go:build soak

// Package soak creates and deletes clusters while it kills the server and machines, and looks for what is left.
package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

var (
	cycles = flag.Int("cycles", 6, "how many clusters to create and delete")
	seed   = flag.Uint64("seed", 1, "chooses the kills")
)

// nodesEvery is how many cycles there are for each one with a node group.
const nodesEvery = 5

func TestMain(m *testing.M) { testenv.Main(m) }

// soak is one installation. Its clients keep no connection, as the server would have a goroutine for each.
type soak struct {
	*harness.Server
	t        *testing.T
	web      *http.Client
	eks      *eks.Client
	input    *eks.CreateClusterInput
	nodeRole string
	random   *rand.Rand
	took     map[string]time.Duration // by each step, when it last ran undisturbed
	kills    map[victim]int
	group    string // the name of the cgroup that holds the machines
}

func TestSoak(t *testing.T) {
	s := start(t)
	// The first cycle makes what is made once. The second shows that each check can see something.
	s.cycle("first", true, nil, s.findGroup)
	clean := s.settled()
	s.cycle("second", true, nil, func() {
		found := s.census().beyond(clean)
		for _, kind := range kinds {
			if len(found[kind]) == 0 {
				t.Fatalf("a running cluster shows no %s, so that check cannot fail", kind)
			}
		}
	})
	s.requireNoLeak("the second cycle", clean)
	s.requireOneConnectionToShow(clean)

	for i := range *cycles {
		// A new server forgets leaked goroutines and descriptors, so the last third of the cycles has one server.
		victims := []victim{theServer, theServer, aMachine, aProgram}
		if i >= *cycles*2/3 {
			victims = victims[2:]
		}
		began := time.Now()
		story := s.cycle(fmt.Sprint("soak-", i%3), i%nodesEvery == 1, victims, func() {})
		s.requireNoLeak(fmt.Sprintf("cycle %d (%s)", i+1, story), clean)
		t.Logf("%3d  %4.1f s  %s", i+1, time.Since(began).Seconds(), story)
	}
	t.Logf("%d cycles and no leak; killed: %v; at rest, %d goroutines and %d descriptors", *cycles, s.kills, len(clean[goroutine]), len(clean[descriptor]))
}

func start(t *testing.T) *soak {
	s := &soak{
		Server: harness.Start(t), t: t, web: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
		random: rand.New(rand.NewPCG(*seed, 0)), took: map[string]time.Duration{}, kills: map[victim]int{},
	}
	s.input, s.nodeRole = s.ClusterInput(""), s.NodeRole()
	s.Restart() // ends the connections of the harness's own clients
	s.eks = eks.NewFromConfig(s.Config(s.Keys()), func(o *eks.Options) { o.HTTPClient = s.web })
	return s
}

// step is one call, and the wait for what it began.
type step struct {
	name  string
	begin func() error
	done  func() error
}

// cycle makes a cluster and deletes it. With victims, it kills one in about half of the steps, and at least one.
func (s *soak) cycle(name string, withNodes bool, victims []victim, whileUp func()) (story string) {
	steps := s.clusterSteps(name)
	if withNodes {
		group := s.nodegroupSteps(name)
		steps = []step{steps[0], group[0], group[1], steps[1]}
	}
	var kills []string
	surely := s.random.IntN(len(steps))
	for i, step := range steps {
		if i == len(steps)/2 {
			whileUp()
		}
		began := time.Now()
		harness.Check(s.t, step.begin())
		strikes := len(victims) > 0 && (s.random.IntN(3) == 0 || i == surely)
		if strikes {
			v, when, which := victims[s.random.IntN(len(victims))], s.random.Float64(), s.random.Float64()
			// Early moments are likelier, as most changes of state come soon after the call.
			time.Sleep(time.Duration(when * when * float64(s.took[step.name])))
			kills = append(kills, fmt.Sprintf("%s %s into %s", s.kill(v, which), time.Since(began).Round(time.Millisecond), step.name))
		}
		harness.Eventually(s.t, fmt.Sprintf("%s of %s, after killing %q", step.name, name, kills), step.done)
		if !strikes {
			s.took[step.name] = time.Since(began)
		}
	}
	return strings.Join(kills, ", ")
}

func (s *soak) clusterSteps(name string) []step {
	ctx, input := s.t.Context(), *s.input
	input.Name = &name
	status := func() string {
		out, err := s.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		if err != nil {
			return harness.ErrorCode(err)
		}
		return string(out.Cluster.Status)
	}
	return []step{
		{"CreateCluster", func() error { return errOf(s.eks.CreateCluster(ctx, &input)) }, func() error { return harness.Equal(status(), "ACTIVE") }},
		{"DeleteCluster", func() error { return errOf(s.eks.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: &name})) }, func() error { return harness.Equal(status(), gone) }},
	}
}

func (s *soak) nodegroupSteps(cluster string) []step {
	ctx, name := s.t.Context(), aws.String("nodes")
	status := func() string {
		out, err := s.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: name})
		if err != nil {
			return harness.ErrorCode(err)
		}
		return string(out.Nodegroup.Status)
	}
	create := func() error {
		return errOf(s.eks.CreateNodegroup(ctx, &eks.CreateNodegroupInput{
			ClusterName: &cluster, NodegroupName: name, NodeRole: &s.nodeRole, Subnets: s.input.ResourcesVpcConfig.SubnetIds,
			ScalingConfig: &types.NodegroupScalingConfig{MinSize: aws.Int32(1), DesiredSize: aws.Int32(1), MaxSize: aws.Int32(1)},
		}))
	}
	remove := func() error {
		return errOf(s.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &cluster, NodegroupName: name}))
	}
	return []step{
		{"CreateNodegroup", create, func() error { return harness.Equal(status(), "ACTIVE") }},
		{"DeleteNodegroup", remove, func() error { return harness.Equal(status(), gone) }},
	}
}

const gone = "ResourceNotFoundException"

func errOf[T any](_ T, err error) error { return err }
